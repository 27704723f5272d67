#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace xla_dev {
class JsonFields;
}

// Why one run of a JAX program took longer than another. Every time is in seconds.
namespace xla_dev::profile {

enum class LossCause : uint8_t {
  kRecompile,
  kCompile,
  kEager,
  kCallOverhead,
  kHostWait,
  kTransfer,
  kNoDonation,
  kHostCode,
  kSlowOp,

  // These two can explain a difference, but are no loss of one run.
  kImporting,
  kMemory
};
inline constexpr LossCause kLastCause = LossCause::kSlowOp;

// "recompile", "call_overhead" and so on.
const char* NameOf(LossCause cause);

struct SourceLine {
  auto operator<=>(const SourceLine&) const = default;
  // "train.py:27", or empty if there is no file.
  std::string Short() const;

  std::string file;
  int line = 0;
};

// What one line spends on one thing.
struct Cost {
  LossCause cause = LossCause::kHostCode;
  SourceLine source;
  std::string name;  // The function that is called or compiled, or the kind of the operation.
  double seconds = 0;
  double count = 0;       // Of compilations, calls or operations.
  double overlapped = 0;  // Further seconds, which the device's work hid.
  uint32_t line_id = 0;   // A checksum of the line's text, which finds it after it has moved.
  std::string evidence;   // From the run's finding on this line, if it has one.
};

// A run's time, with each moment in one cost.
struct Ledger {
  double Total() const;
  double Total(LossCause cause) const;
  // Gives the same shares of a time that was measured more exactly, as by the gate's pairs.
  Ledger ScaledTo(double seconds) const;

  std::vector<Cost> costs;
  double temporary_bytes = 0;  // What XLA plans for the largest program, beside its arguments.
};

// Ledgers by the labels of their programs, as JSON. Text that is not such JSON gives none.
std::string RenderLedgers(const std::map<std::string, Ledger>& ledgers);
std::map<std::string, Ledger> ParseLedgers(const std::string& text);

struct Reason {
  bool operator==(const Reason&) const = default;

  LossCause cause = LossCause::kHostCode;
  double seconds = 0;
  SourceLine source;
  std::string text;
};
// The largest reason comes first. Empty if no part accounts for the difference.
using Explanation = std::vector<Reason>;

// With `is_confirmed`, repeated measurements have shown that `after` is slower. Otherwise a part
// must have grown by more than two runs of the same code differ.
Explanation Explain(const Ledger& before, const Ledger& after, bool is_confirmed);

// The reasons' texts, or a sentence that says that there is none.
std::vector<std::string> DescribeReasons(const Explanation& explanation);

std::string FormatSeconds(double seconds);

void DeclareFields(JsonFields& fields, SourceLine& source);
void DeclareFields(JsonFields& fields, Ledger& ledger);
void DeclareFields(JsonFields& fields, Reason& reason);

}  // namespace xla_dev::profile
