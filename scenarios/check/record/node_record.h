#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reports/check/check_report.h"
#include "reports/check/limits.h"
#include "scenarios/check/findings.h"

namespace xla_dev::check {

// A part is what can be repaired: a PCI address, an adapter such as "mlx5_0", a memory controller
// such as "mc0", or one of these.
inline constexpr const char* kHostPart = "host";
inline constexpr const char* kNetworkPart = "network";
inline constexpr const char* kRecordPart = "record";

// How thorough a check was, which decides the faults that it could have found again.
struct Thoroughness {
  bool Covers(const Thoroughness& other) const {
    return platform == other.platform && level >= other.level && duration >= other.duration &&
           memory_share >= other.memory_share && devices >= other.devices &&
           (other.program.empty() || program == other.program);
  }

  std::string platform;
  int level = 0;
  int64_t duration = 0;  // The burn-in's length, in nanoseconds.
  double memory_share = 0;
  int devices = 0;
  std::string program;  // As in ReplayFacts. `duration` is then the program's.
};

// What shows that an event has happened. Anything else, or more of it, shows that it has recurred.
struct Evidence {
  std::string last_line;  // A checksum of the event's last line in the log.
  double count = 0;       // 0 where only one check can see the event.
};

struct Fault {
  std::string Id() const { return NameOf(check) + " " + part + " " + kind; }

  Check check = Check::kDriver;
  std::string part;
  std::string kind;                         // Tells apart the faults of one check and part.
  CheckStatus status = CheckStatus::kFail;  // Before the site's own severity.
  std::string message;
  Advice advice;
  int xid = 0;                  // The number of an Xid or an SXid.
  bool can_be_mended = false;   // Whether the driver can mend the fault, and log that it has.
  double uptime = -1;           // When the kernel logged it, in seconds, if that is known.
  std::optional<double> floor;  // The limit that it missed, if a retest might expect less.
  std::string digests;  // A program's results, if they were wrong in the same way in every round.
  Thoroughness retest;  // What a check needs to find the fault again.
  std::string serial;   // With `uuid`, follows a card that moves or is replaced.
  std::string uuid;
  double date = 0;         // When it was first found, in seconds since 1970.
  int64_t generation = 0;  // The record's generation when the fault was last found.
};

// What the node has had in this boot, and its open faults.
struct NodeRecord {
  struct Counter {
    double value = 0;
    double time = 0;  // In seconds since 1970.
  };
  struct CounterChange {
    double excess_rise = 0;  // 0 if it has not risen too far.
    bool was_reset = false;
  };
  // A card and a port each hold their best figures of this boot. One that was gone or worse at the
  // last check is degraded, and keeps its figures through a reboot.
  struct Card {
    std::string name;
    double link_width = 0;
    double nvlinks = 0;
    bool is_degraded = false;
  };
  struct Port {
    std::string adapter;
    std::string number;
    std::string address;  // The adapter's PCI address, if known. It survives a renaming.
    bool is_ethernet = false;
    double bits_per_second = 0;
    double link_width = 0;
    double link_speed = 0;  // The speed of the adapter's PCIe link, in GT/s.
    bool is_degraded = false;
  };

  // A reboot ends the faults that are events, and the next check reads the states again. An empty
  // id says nothing.
  void EnterBoot(const std::string& id);

  // Notes a counter's value. A rise is in excess if it is over `most` in `seconds`.
  CounterChange NoteCounter(const std::string& name, Counter now, double most = 0,
                            double seconds = 0);

  // Adds a fault, or renews the one of the same id.
  void Keep(Fault fault);

  // Forgets what the part has had, so that it is judged as it now is.
  void Accept(const std::string& part);

  std::string boot_id;
  int64_t generation = 0;  // Counts the checks that have written the record.
  double log_read_at = 0;  // The uptime at which a check last read the kernel's log.
  std::map<std::string, Counter> counters;
  std::set<std::string> refused_files;  // The kernel logs an error each time that one is read.
  std::map<std::string, Card> cards;    // By PCI address.
  std::vector<Port> ports;              // The ports that have been active.
  std::vector<Fault> faults;
  std::map<std::string, Evidence> repaired;  // Events from before a repair, by their faults' ids.
};

// What has happened to the node in this boot: the events that this check sees, and those that only
// the record still has. It keeps the record up to date with them.
class Events {
 public:
  // Ends the faults of `repaired` parts. The log's events from before `from`, an uptime, are left
  // out, unless they are on record.
  Events(NodeRecord& record, const std::set<std::string>& repaired, double from);

  // Passes over an event that a repair has dealt with, unless `evidence` shows that it recurred.
  void Add(Fault event, const Evidence& evidence = {});

  // Ends the faults on record that match, unless this check has seen them.
  void End(const std::function<bool(const Fault&)>& matches);

  // The parts that have an event of `check` which has not been taken yet.
  std::set<std::string> PartsOf(Check check) const;

  // Moves a part's events of `check` to `findings`, with the severities of `limits`.
  void Take(Check check, const std::string& part, const DeviceLimits& limits,
            CheckFindings& findings);
  void TakeAll(Check check, const DeviceLimits& limits, CheckFindings& findings);

 private:
  NodeRecord& record_;
  const std::set<std::string> repaired_parts_;
  std::set<std::string> repaired_faults_;  // By id.
  const double from_;
  std::map<std::string, Fault> seen_;  // By id.
  std::set<std::pair<Check, std::string>> taken_;
};

// The result that a fault of the record gives.
CheckResult Recall(const Fault& fault);

}  // namespace xla_dev::check
