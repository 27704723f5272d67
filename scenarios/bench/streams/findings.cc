#include <algorithm>
#include <cmath>

#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/streams/streams.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench::streams {
namespace {

// A gain counts when its whole interval is above this.
constexpr double kWorthwhile = 1.02;

bool Pays(const CaseResult* multi) { return multi->speed->low > kWorthwhile; }

bool DoesNotPay(const CaseResult* multi) { return multi->speed->high <= kWorthwhile; }

// The smallest size that pays, with no larger one that clearly does not. Null if there is none.
const CaseResult* PaysFrom(const Measured& series) {
  const auto past_losses = std::find_if(series.rbegin(), series.rend(), DoesNotPay).base();
  const auto first = std::find_if(past_losses, series.end(), Pays);
  return first == series.end() ? nullptr : *first;
}

std::string Size(const CaseResult& result) { return FormatBytes(result.params.integer("upload")); }

double StageTime(const CaseResult& result, const char* note) { return Median(result.Notes(note)); }

// "With a kernel of 4× the upload's time".
std::string Setting(const Measured& series, bool names_download) {
  const Params& params = series.front()->params;
  if (const Param* const module = params.Find("module")) {
    const int64_t resident = params.integer("resident");
    return fmt::format(
        "With {} as the kernel{}", module->word,
        resident == 0 ? "" : fmt::format(" and {} of its inputs resident", resident));
  }
  std::string kernel = params.FindNamed("compute") != nullptr ? params.Find("compute")->Display()
                       : params.Find("compute_ratio") != nullptr
                           ? params.Find("compute_ratio")->Display() + " the upload's time"
                           : fmt::format("{} multiply-adds", params.integer("multiply_adds"));
  if (names_download) kernel += " and a download of " + FormatBytes(params.integer("download"));
  return "With a kernel of " + kernel;
}

// `series` are multi-stream cases by ascending size, and `best` is the one to quote.
std::string Verdict(const Measured& series, const CaseResult& best) {
  if (const CaseResult* const from = PaysFrom(series)) {
    if (series.size() == 1) return "several streams pay:";
    std::vector<std::string> unclear;
    for (auto larger = std::ranges::find(series, from); larger != series.end(); ++larger) {
      if (!Pays(*larger)) unclear.push_back(Size(**larger));
    }
    return fmt::format("several streams pay from {}{}{}:", Size(*from),
                       from == series.front() ? ", the smallest size tried" : "",
                       unclear.empty() ? "" : " (unclear at " + Join(unclear, ", ") + ")");
  }
  if (Pays(&best)) {
    return fmt::format("several streams pay at some sizes, but not at {}:",
                       Size(**std::find_if(series.rbegin(), series.rend(), DoesNotPay)));
  }
  return fmt::format("several streams {} on this machine:{}",
                     std::ranges::all_of(series, DoesNotPay) ? "do not pay" : "show no clear gain",
                     series.size() > 1 ? " at best" : "");
}

Facts::value_type KernelFact(const Params& params) {
  if (const Param* const module = params.Find("module")) return {"module", module->word};
  return {"multiply_adds", params.integer("multiply_adds")};
}

Finding Compare(const Measured& series, bool names_download) {
  const CaseResult& best = **std::ranges::max_element(
      series, {}, [](const CaseResult* multi) { return multi->speed->low; });
  std::string text =
      fmt::format("{}, {} {} the throughput of one stream at {}", Setting(series, names_download),
                  Verdict(series, best), FormatTimes(*best.speed), Size(best));
  Facts values = {{"upload", best.params.integer("upload")},
                  {"download", best.params.integer("download")},
                  KernelFact(best.params),
                  {"pays", Pays(&best)}};
  if (const CaseResult* const from = PaysFrom(series)) {
    values.emplace_back("pays_from", from->params.integer("upload"));
  }

  const std::vector<double> shares = best.Notes(kIdealNote);
  if (const std::optional<Ratio> ideal = PairedRatio(shares, std::vector(shares.size(), 1.0))) {
    text += fmt::format(", which is {} of the ideal set by the slowest stage", FormatShare(*ideal));
    values.emplace_back(kIdealNote, ideal->estimate);
  }
  return {text + ".", best.speed, values};
}

// For a step that the user described: what was really run, and how to run it again.
Finding DescribeStep(const CaseResult& result) {
  const double kernel = StageTime(result, kComputeNote);
  const auto target = static_cast<double>(result.params.integer("compute"));
  const int64_t multiply_adds = result.params.integer("multiply_adds");
  if (const Param* const module = result.params.Find("module")) {
    const double upload = StageTime(result, kUploadNote);
    const double download = StageTime(result, kDownloadNote);
    return {fmt::format(
        "Alone, the upload of {} takes {}, {} takes {} and the download of {} takes {}. Perfect "
        "overlap would be {}× as fast as their sum.",
        Size(result), FormatDuration(upload), module->word, FormatDuration(kernel),
        FormatBytes(result.params.integer("download")), FormatDuration(download),
        FormatNumber((upload + kernel + download) / std::max({upload, kernel, download})))};
  }
  std::string text = fmt::format(
      "Alone, the upload of {} takes {}, the kernel {} and the download {}. To repeat this "
      "arithmetic, use --set multiply_adds={} in place of compute or compute_ratio.",
      Size(result), FormatDuration(StageTime(result, kUploadNote)), FormatDuration(kernel),
      FormatDuration(StageTime(result, kDownloadNote)), multiply_adds);
  if (result.params.FindNamed("compute") != nullptr && std::abs(kernel - target) > 0.2 * target) {
    text +=
        fmt::format(" The kernel missed the {} asked for{}.", FormatDuration(target),
                    multiply_adds == 0 ? ": just reading and writing the data takes longer" : "");
  }
  return {text};
}

}  // namespace

std::vector<Finding> Conclude(const Measured& cases, const DeviceDescription& device) {
  const Measured multi = SortedBy(Compared(cases), "upload");
  const bool names_download = std::ranges::any_of(cases, [](const CaseResult* one) {
    return one->params.integer("download") != one->params.integer("upload");
  });
  std::vector<std::string> setting = {"module", "resident", "compute", "compute_ratio",
                                      "multiply_adds"};
  if (names_download) setting.emplace_back("download");

  std::vector<Finding> findings;
  for (const Measured& series : GroupedBy(multi, setting)) {
    findings.push_back(Compare(series, names_download));
  }
  if (findings.empty()) findings.push_back(NothingCompared("both modes"));

  if (cases.front()->params.Find("compute_ratio") == nullptr) {
    for (const Measured& step : GroupedBy(
             cases, {"module", "resident", "upload", "download", "compute", "multiply_adds"})) {
      findings.push_back(DescribeStep(*step.back()));
    }
  }
  if (device.runs_on_host && device.multiprocessors < 3 && !multi.empty()) {
    findings.push_back({fmt::format(
        "The three stages share {0} core{1} here, so several streams can give {0}× at most.",
        device.multiprocessors, device.multiprocessors == 1 ? "" : "s")});
  }
  return findings;
}

}  // namespace xla_dev::bench::streams
