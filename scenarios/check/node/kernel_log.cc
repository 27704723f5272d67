#include "scenarios/check/node/kernel_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <tuple>
#include <utility>

#include <re2/re2.h>

#include "system/checksum.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

constexpr int kFellOffTheBus = 79;
constexpr int kRecoveryActionChanged = 154;

class LogParser {
 public:
  void AddLine(std::string_view line) {
    // What comes before the text in /dev/kmsg, in dmesg's output, and in the journal's.
    static const RE2 kHead(
        R"((?:\xEF\xBB\xBF)?(?:\d+,\d+,\d+,[^;]*;|(?:<\d+>|\w+ *:\w+ *: )?(?:\[[^\]]+\]|[\d-]{10}T[\d:]{8},\S+) ?|[^\x00]{10,100}? kernel: (?:\[[^\]]+\] )?))",
        RE2::Latin1);
    ++lines_;
    re2::StringPiece rest(line.data(), line.size());
    const bool has_head = RE2::Consume(&rest, kHead);
    const std::string_view text = Trim({rest.data(), rest.size()});
    if (lines_ == 1) NoteBeginning(line);
    if (text.starts_with("NVRM") || text.starts_with("nvidia-nvswitch"))
      return AddDriverLine(line, text);
    AddHardwareLine(line, text);
    // A line that begins with a space goes on with a record, and "-- " begins the journal's
    // remarks.
    const bool is_record =
        has_head || text.empty() || line.starts_with(' ') || line.starts_with("-- ");
    // An Xid in the middle of a line may have lost the end of the line before it.
    if (text.find("Xid (") != std::string_view::npos) return AddDriverLine(line, text);
    if (!is_record || line.find('\0') != std::string_view::npos) NoteDamage(line);
  }

  void NoteDamage(std::string_view line) {
    if (log_.damage.empty())
      log_.damage = fmt::format("line {} is damaged: {}", lines_, Quote(line));
  }

  KernelLog Finish(std::string error) {
    log_.error = std::move(error);
    for (const auto& entry : events_) log_.events.push_back(entry.second);
    return log_;
  }

  int64_t lines() const { return lines_; }

 private:
  using Kind = LogEvent::Kind;
  using Key = std::tuple<Kind, std::string, int, bool>;

  static re2::StringPiece Piece(std::string_view text) { return {text.data(), text.size()}; }

  void NoteBeginning(std::string_view line) {
    int64_t sequence = 0;
    double microseconds = 0;
    if (RE2::PartialMatch(Piece(line), RE2(R"(^\d+,(\d+),(\d+),)", RE2::Latin1), &sequence,
                          &microseconds) &&
        sequence > 0)
      log_.begins = microseconds / 1e6;
  }

  static double TimeOf(std::string_view line) {
    static const RE2 kMicroseconds(R"(^\d+,\d+,(\d+),)", RE2::Latin1);
    static const RE2 kSeconds(R"(^\[ *(\d+\.\d+)\])", RE2::Latin1);
    double time = 0;
    if (RE2::PartialMatch(Piece(line), kMicroseconds, &time)) return time / 1e6;
    return RE2::PartialMatch(Piece(line), kSeconds, &time) ? time : -1;
  }

  // The first PCI address in `text`, or nothing.
  static std::string AddressIn(std::string_view text) {
    static const RE2 kAddress(
        R"(\b([[:xdigit:]]{4,8}):([[:xdigit:]]{2}):([[:xdigit:]]{2})(?:\.(\d))?)", RE2::Latin1);
    unsigned domain = 0;
    unsigned bus = 0;
    unsigned slot = 0;
    std::string function;
    if (!RE2::PartialMatch(Piece(text), kAddress, RE2::Hex(&domain), RE2::Hex(&bus),
                           RE2::Hex(&slot), &function))
      return "";
    return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, bus, slot,
                       function.empty() ? "0" : function);
  }

  void Note(std::string_view line, LogEvent event) {
    constexpr size_t kMostKinds = 10'000;
    const Key key{event.kind, event.address, event.number, event.non_fatal};
    const auto known = events_.find(key);
    if (known == events_.end() && events_.size() == kMostKinds) return NoteDamage(line);
    event.count = known == events_.end() ? 1 : known->second.count + 1;
    event.time = TimeOf(line);
    event.last_line = fmt::format("{:08x}", Checksum(line));
    events_[key] = std::move(event);
  }

  void NoteMended(std::string_view line, Kind kind, const std::string& address) {
    constexpr size_t kMostAddresses = 1000;
    if (log_.mended.size() < kMostAddresses || log_.mended.contains(address))
      log_.mended[address] = TimeOf(line);
    for (auto entry = events_.lower_bound({kind, address, 0, false});
         entry != events_.end() && entry->second.kind == kind && entry->second.address == address;
         ++entry)
      entry->second.mended = entry->second.CanBeMended();
  }

  void AddHardwareLine(std::string_view line, std::string_view text) {
    const auto has = [&](std::string_view words) {
      return text.find(words) != std::string_view::npos;
    };
    if (has("[Hardware Error]")) return AddHostError(line, text);
    if (text.starts_with("BERT: Error records from previous boot")) has_boot_records_ = true;
    if (text.starts_with("mlx5_core ")) {
      static const RE2 kFailed(
          R"(Fatal error \d* ?detected|health compromised|firmware internal error|Health issue observed.*severity\([0-3]\)|Firmware over \d+ MS in|mlx5_init_one failed|Will cause a leak of a command resource)",
          RE2::Latin1);
      if (has("igh temperature") || has("High Temperature"))
        return Note(line, {Kind::kAdapterHeat, AddressIn(text)});
      if (has("health recovery succeeded"))
        return NoteMended(line, Kind::kAdapterFirmware, AddressIn(text));
      if (RE2::PartialMatch(Piece(text), kFailed))
        return Note(line, {Kind::kAdapterFirmware, AddressIn(text)});
    }
    if (has("uvm encountered global fatal error")) Note(line, {Kind::kUnifiedMemory});
    if (text.starts_with("Memory failure: ") || has("Uncorrected hardware memory error"))
      Note(line, {.kind = Kind::kMachineCheck, .non_fatal = true});
    if ((has("PCIe Bus Error") && has("(Fatal)")) || has("DPC: unmasked uncorrectable error"))
      Note(line, {Kind::kPcieFatal, AddressIn(text)});
    // The device that cannot recover is named first, and then the bridge above it gives up.
    if (has("can't recover")) unrecovered_ = AddressIn(text);
    if (has("AER: device recovery failed") || has("AER: Device recovery failed")) {
      const std::string device = std::exchange(unrecovered_, "");
      Note(line, {Kind::kPcieRecovery, device.empty() ? AddressIn(text) : device});
    }
  }

  void AddHostError(std::string_view line, std::string_view text) {
    static const RE2 kFirmware(
        R"((\{\d+\})?\[Hardware Error\]: event severity: (fatal|recoverable))", RE2::Latin1);
    static const RE2 kMachineCheck(
        R"(Machine Check( Exception)?: \w+ Bank \d+: ([[:xdigit:]]{16}))", RE2::Latin1);
    static const RE2 kDecoded(R"(\]: (System Fatal error|Uncorrected, software \w+ error))",
                              RE2::Latin1);
    // As it boots, the kernel prints what the firmware and the CPUs kept from the boot before.
    const bool is_booting = TimeOf(line) >= 0 && TimeOf(line) < 60;
    constexpr uint64_t kUncorrected = uint64_t{1} << 61;
    std::string mark;
    std::string severity;
    if (RE2::PartialMatch(Piece(text), kFirmware, &mark, &severity)) {
      Note(line, {.kind = Kind::kHostFirmware,
                  .non_fatal = severity != "fatal" || (has_boot_records_ && mark.empty())});
    } else if (uint64_t status = 0;
               RE2::PartialMatch(Piece(text), kMachineCheck, &mark, RE2::Hex(&status))) {
      if ((status & kUncorrected) != 0)
        Note(line, {.kind = Kind::kMachineCheck, .non_fatal = mark.empty() && is_booting});
    } else if (RE2::PartialMatch(Piece(text), kDecoded)) {
      Note(line, {.kind = Kind::kMachineCheck, .non_fatal = is_booting});
    }
  }

  void AddDriverLine(std::string_view line, std::string_view text) {
    static const std::string kAddress =
        R"(([[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2})(?:\.\d)?)";
    static const RE2 kXid(R"(\b(S?)Xid \((?:PCI:)?)" + kAddress + R"((?: [\w: -]+)?\): (\d{1,6}),)",
                          RE2::Latin1);
    static const RE2 kFallen(R"(GPU (?:at )?(?:PCI:)?)" + kAddress + ".*fallen off the bus",
                             RE2::Latin1);
    static const RE2 kCause(R"(caused by previous Xid (\d{1,6}))", RE2::Latin1);
    static const RE2 kNonFatal(R"(\bNon-?fatal\b)", RE2::Latin1);
    static const RE2 kLooksLikeError(R"(\bS?Xid\b|fallen off)", RE2::Latin1);

    // dmesg and the journal break one message of the driver into three lines.
    if (text.starts_with("NVRM: The NVIDIA GPU")) named_gpu_ = text;
    const bool goes_on = text.starts_with("NVRM: fallen off the bus");
    const std::string message = (goes_on ? named_gpu_ : "") + std::string(text);
    text = message;

    const auto has = [&](std::string_view words) {
      return text.find(words) != std::string_view::npos;
    };
    if (has("RmInitAdapter failed")) return Note(line, {Kind::kDriverStart, AddressIn(text)});
    if (has("postRxDetLinkMask failed")) return Note(line, {Kind::kLinkDiscovery});

    std::string of_switch;
    std::string address;
    int number = kFellOffTheBus;
    if (!RE2::PartialMatch(Piece(text), kXid, &of_switch, &address, &number) &&
        !RE2::PartialMatch(Piece(text), kFallen, &address)) {
      if (RE2::PartialMatch(Piece(text), kLooksLikeError)) NoteDamage(line);
      return;
    }
    address = AddressIn(address);
    const bool non_fatal = RE2::PartialMatch(Piece(text), kNonFatal);
    if (!of_switch.empty()) {
      // After an SXid, the switch repeats its number on lines of details.
      if (!has(", Severity ") && !has(", Data {"))
        Note(line, {Kind::kSxid, address, number, non_fatal});
      return;
    }
    if (number == kRecoveryActionChanged && has("to 0x0 (None)"))
      return NoteMended(line, Kind::kXid, address);
    Note(line, {Kind::kXid, address, number, non_fatal});
    // A clean-up names its cause, whose own line the log may have lost.
    if (int cause = 0; RE2::PartialMatch(Piece(text), kCause, &cause) &&
                       !events_.contains({Kind::kXid, address, cause, true}) &&
                       !events_.contains({Kind::kXid, address, cause, false}))
      Note(line, {Kind::kXid, address, cause});
  }

  int64_t lines_ = 0;
  std::string named_gpu_;
  std::string unrecovered_;
  bool has_boot_records_ = false;
  std::map<Key, LogEvent> events_;
  KernelLog log_;
};

}  // namespace

bool LogEvent::CanBeMended() const {
  constexpr int kLacksPower = 54;
  return kind == Kind::kAdapterFirmware ||
         (kind == Kind::kXid && number != kFellOffTheBus && number != kLacksPower);
}

KernelLog ReadKernelLog(const std::string& path) {
  constexpr size_t kLongestLine = 64 * kKiB;  // The kernel's own limit is 8 KiB.
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat about{};
  if (!file.valid() || fstat(file.get(), &about) != 0) return {.error = ErrnoText(errno)};

  LogParser parser;
  std::string buffer(kLongestLine, '\0');
  std::string unfinished;
  while (true) {
    const ssize_t size = read(file.get(), buffer.data(), buffer.size());
    if (size < 0 && (errno == EINTR || errno == EPIPE))
      continue;  // EPIPE: records were overwritten.
    if (size < 0 && errno != EAGAIN) return parser.Finish(ErrnoText(errno));
    if (size <= 0) break;
    unfinished.append(buffer.data(), size);
    size_t start = 0;
    for (size_t end = 0; (end = unfinished.find('\n', start)) != std::string::npos; start = end + 1)
      parser.AddLine(std::string_view(unfinished).substr(start, end - start));
    unfinished.erase(0, start);
    if (unfinished.size() < kLongestLine) continue;
    parser.AddLine(unfinished);
    parser.NoteDamage(unfinished);
    unfinished.clear();
    if (!S_ISREG(about.st_mode)) break;  // Such a device may never end.
  }
  if (!unfinished.empty()) parser.AddLine(unfinished);
  // Containers put /dev/null in its place.
  return parser.Finish(parser.lines() == 0 && !S_ISREG(about.st_mode) ? "it gives no record" : "");
}

}  // namespace xla_dev::check
