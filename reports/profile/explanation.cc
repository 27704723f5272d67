#include "reports/profile/explanation.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "reports/formats/json_fields.h"
#include "reports/model/lists.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {
namespace {

// One run's costs of one cause, on one line or on all.
struct Spent {
  void Add(const Cost& cost) {
    seconds += cost.seconds;
    count += cost.count;
    overlapped += cost.overlapped;
    costs.push_back(&cost);
  }

  double seconds = 0;
  double count = 0;
  double overlapped = 0;
  std::vector<const Cost*> costs;
};

struct Growth {
  double seconds() const { return after.seconds - before.seconds; }
  bool HappensMoreOften() const { return after.count > 1.2 * before.count + 0.5; }

  LossCause cause = LossCause::kHostCode;
  Spent before;
  Spent after;
};

std::string FileNameOf(const Cost& cost) {
  return std::filesystem::path(cost.source.file).filename();
}

// The two runs may have their files in different folders, and a line may have moved or been edited.
std::vector<Growth> MatchLines(const Ledger& before, const Ledger& after) {
  std::map<std::pair<std::string, uint32_t>, int> sides_with_text;
  for (const Ledger* ledger : {&before, &after}) {
    for (const Cost& cost : ledger->costs)
      sides_with_text[{FileNameOf(cost), cost.line_id}] |= ledger == &before ? 1 : 2;
  }
  std::map<std::tuple<LossCause, std::string, uint32_t, int>, Growth> lines;
  for (const Ledger* ledger : {&before, &after}) {
    for (const Cost& cost : ledger->costs) {
      const bool by_text =
          cost.line_id != 0 && sides_with_text[{FileNameOf(cost), cost.line_id}] == 3;
      Growth& line = lines[{cost.cause, FileNameOf(cost), by_text ? cost.line_id : 0,
                            by_text ? 0 : cost.source.line}];
      line.cause = cost.cause;
      (ledger == &before ? line.before : line.after).Add(cost);
    }
  }
  std::vector<Growth> all;
  for (auto& [key, line] : lines) all.push_back(std::move(line));
  std::ranges::stable_sort(all, std::greater(), &Growth::seconds);
  return all;
}

// A new read keeps the host's lines from overlapping the device, so their growth is the read's.
void BlameNewReads(std::vector<Growth>& lines) {
  const auto read = std::ranges::find_if(lines, [](const Growth& one) {
    return one.cause == LossCause::kHostWait && one.HappensMoreOften();
  });
  if (read == lines.end()) return;
  for (Growth& line : lines) {
    // A call that finds the device idle must wake it.
    const bool follows_read = line.cause == LossCause::kCallOverhead && !line.HappensMoreOften() &&
                              2 * (read->after.count - read->before.count) >= line.after.count;
    if (line.cause != LossCause::kHostCode && !follows_read) continue;
    const double hidden =
        follows_read ? line.seconds() : line.before.overlapped - line.after.overlapped;
    const double exposed = std::max(std::min(line.seconds(), hidden), 0.0);
    line.after.seconds -= exposed;
    read->after.seconds += exposed;
  }
  std::ranges::stable_sort(lines, std::greater(), &Growth::seconds);
}

// The cost of the later run whose name has gained most on this line.
const Cost& LeadingCost(const Growth& line) {
  std::map<std::string, double> gains;
  for (const Cost* cost : line.before.costs) gains[cost->name] -= cost->seconds;
  for (const Cost* cost : line.after.costs) gains[cost->name] += cost->seconds;
  return *std::ranges::max(line.after.costs, {}, [&](const Cost* cost) {
    return std::pair(gains[cost->name], cost->seconds);
  });
}

std::string DescribeOperations(const Growth& line, const std::string& where) {
  const std::string& kind = LeadingCost(line).name;
  const auto count_in = [&](const Spent& spent) {
    return std::ranges::count_if(spent.costs, [&](const Cost* cost) { return cost->name == kind; });
  };
  if (kind.empty()) return "the device's work" + where + " takes longer";
  const std::string subject = FormatCount(count_in(line.after), kind + " operation") + where;
  const bool is_one = count_in(line.after) == 1;
  if (count_in(line.before) > 0) return subject + (is_one ? " takes longer" : " take longer");
  // XLA gives these an operation of their own only where it fails to fuse them into their readers.
  static const std::set<std::string> kFusible = {"slice",       "pad",     "broadcast", "transpose",
                                                 "concatenate", "convert", "reverse"};
  return subject + (is_one ? " is " : " are ") +
         (kFusible.contains(kind) ? "new, or no longer fused" : "new");
}

// `all` is `line` together with the other lines that are counted with it.
Reason DescribeGrowth(const Growth& line, const Growth& all) {
  using enum LossCause;
  const Cost& lead = LeadingCost(line);
  const std::string where = lead.source.file.empty() ? "" : " at " + lead.source.Short();
  const bool is_more_often = all.HappensMoreOften();
  const auto counted = [&](const char* what, const std::string& slower) {
    return is_more_often ? fmt::format("{}, most of them{}, went from {:g} to {:g}", what, where,
                                       std::round(10 * all.before.count) / 10,
                                       std::round(10 * all.after.count) / 10)
                         : slower + where + " takes longer";
  };
  Reason reason{all.cause, all.seconds(), lead.source};
  if (all.cause == kCompile && is_more_often) reason.cause = kRecompile;
  switch (all.cause) {
    case kCompile:
    case kRecompile:
      reason.text = counted("compilations", "tracing or compiling " + lead.name);
      break;
    case kEager:
      reason.text = counted("operations outside jit", "the work outside jit");
      break;
    case kCallOverhead:
      reason.text = counted("calls of jitted functions", "entering " + lead.name);
      break;
    case kHostWait:
      reason.text = counted("reads that wait for the device", "reading a result");
      break;
    case kTransfer:
      reason.text = counted("uploads", "uploading");
      break;
    case kNoDonation:
      reason.text = "state that is not donated is copied" + where;
      break;
    case kHostCode:
      reason.text = "the host's code" + where + " takes longer";
      break;
    case kSlowOp:
      reason.text = DescribeOperations(line, where);
      break;
    case kImporting:
    case kMemory:
      reason.text = "importing takes longer";
      break;
  }
  return reason;
}

}  // namespace

const char* NameOf(LossCause cause) {
  constexpr std::array kNames = {"recompile", "compile",   "eager",       "call_overhead",
                                 "host_wait", "transfer",  "no_donation", "host_code",
                                 "slow_op",   "importing", "memory"};
  return kNames[static_cast<size_t>(cause)];
}

std::string SourceLine::Short() const {
  return file.empty() ? ""
                      : fmt::format("{}:{}", std::filesystem::path(file).filename().string(), line);
}

std::string FormatSeconds(double seconds) { return FormatDuration(seconds * kSecond); }

double Ledger::Total() const {
  double total = 0;
  for (const Cost& cost : costs) total += cost.seconds;
  return total;
}

double Ledger::Total(LossCause cause) const {
  double total = 0;
  for (const Cost& cost : costs) total += cost.cause == cause ? cost.seconds : 0;
  return total;
}

Ledger Ledger::ScaledTo(double seconds) const {
  Ledger scaled = *this;
  const double factor = Total() > 0 ? seconds / Total() : 0;
  for (Cost& cost : scaled.costs) {
    cost.seconds *= factor;
    cost.overlapped *= factor;
  }
  return scaled;
}

std::string RenderLedgers(const std::map<std::string, Ledger>& ledgers) {
  Json json = Json::object();
  for (const auto& [label, ledger] : ledgers) json[label] = JsonFields::Write(ledger);
  return DumpJson(json);
}

std::map<std::string, Ledger> ParseLedgers(const std::string& text) {
  std::map<std::string, Ledger> ledgers;
  try {
    const Json json = Json::parse(text);
    for (const auto& one : json.items())
      ledgers[one.key()] = JsonFields::Read<Ledger>(one.value()).value_or(Ledger());
  } catch (const Json::exception&) {
    ledgers.clear();
  }
  return ledgers;
}

Explanation Explain(const Ledger& before, const Ledger& after, bool is_confirmed) {
  const double lost = after.Total() - before.Total();
  const double least = std::max(0.15 * lost, is_confirmed ? 0 : 0.1 * before.Total());
  if (lost <= least) return {};
  std::vector<Growth> lines = MatchLines(before, after);
  BlameNewReads(lines);

  Explanation explanation;
  const auto add = [&](const Growth& line, const Growth& all, double seconds) {
    // A part that has only kept its share of the time has not caused the difference.
    const double least_factor = is_confirmed ? 1.1 : all.HappensMoreOften() ? 1.25 : 1.75;
    if (seconds < least || all.after.seconds < least_factor * all.before.seconds) return false;
    Reason& reason = explanation.emplace_back(DescribeGrowth(line, all));
    reason.seconds = std::min(seconds, lost);
    reason.text += fmt::format(": +{} of +{}.", FormatSeconds(reason.seconds), FormatSeconds(lost));
    if (const std::string& evidence = LeadingCost(line).evidence; !evidence.empty())
      reason.text += " " + evidence;
    return true;
  };
  for (const auto& of_cause : GroupBy(lines, [](const Growth& one) { return one.cause; })) {
    Growth all{of_cause.front()->cause};
    double gained = 0;
    for (const Growth* line : of_cause) {
      for (const Cost* cost : line->before.costs) all.before.Add(*cost);
      for (const Cost* cost : line->after.costs) all.after.Add(*cost);
      gained += std::max(line->seconds(), 0.0);
    }
    // The lines' seconds may have been moved to a read, which their costs do not show.
    all.after.seconds = all.before.seconds;
    for (const Growth* line : of_cause) all.after.seconds += line->seconds();
    bool has_named_a_line = false;
    if (all.cause == LossCause::kSlowOp || all.cause == LossCause::kHostCode) {
      // What one line has gained from another, as by a new fusion, is no loss.
      for (const Growth* line : of_cause)
        has_named_a_line |=
            line->seconds() > 0 && add(*line, *line, line->seconds() * all.seconds() / gained);
    }
    if (!has_named_a_line) add(*of_cause.front(), all, all.seconds());
  }
  std::ranges::stable_sort(explanation, std::greater(), &Reason::seconds);
  if (!explanation.empty() && after.temporary_bytes > 1.5 * before.temporary_bytes + kMiB) {
    explanation.push_back({LossCause::kMemory, 0, explanation.front().source,
                           fmt::format("the largest program's own memory went from {} to {}.",
                                       FormatQuantity(Quantity::kBytes, before.temporary_bytes),
                                       FormatQuantity(Quantity::kBytes, after.temporary_bytes))});
  }
  return explanation;
}

std::vector<std::string> DescribeReasons(const Explanation& explanation) {
  if (explanation.empty())
    return {"No single part of the two profiles accounts for the difference."};
  std::vector<std::string> texts;
  for (const Reason& reason : explanation)
    texts.push_back(fmt::format("{}: {}", NameOf(reason.cause), reason.text));
  return texts;
}

void DeclareFields(JsonFields& fields, SourceLine& source) {
  fields.Required("file", source.file);
  fields.Required("line", source.line);
}

void DeclareFields(JsonFields& fields, Cost& cost) {
  fields.Enum("cause", cost.cause, LossCause::kMemory);
  fields.Required("seconds", cost.seconds);
  DeclareFields(fields, cost.source);
  fields.IfSet("name", cost.name);
  fields.IfSet("count", cost.count);
  fields.IfSet("overlapped", cost.overlapped);
  fields.IfSet("line_id", cost.line_id);
  fields.IfSet("evidence", cost.evidence);
}

void DeclareFields(JsonFields& fields, Ledger& ledger) {
  fields.Required("temporary_bytes", ledger.temporary_bytes);
  fields.Required("costs", ledger.costs);
}

void DeclareFields(JsonFields& fields, Reason& reason) {
  fields.Enum("cause", reason.cause, LossCause::kMemory);
  fields.Required("seconds", reason.seconds);
  DeclareFields(fields, reason.source);
  fields.Required("text", reason.text);
}

}  // namespace xla_dev::profile
