#include <algorithm>
#include <cmath>

#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/streams/streams.h"
#include "scenarios/worker/device_list.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench::streams {
namespace {

bool Pays(const CaseResult* multi) { return IsClearlyAbove(*multi->speed); }

bool DoesNotPay(const CaseResult* multi) { return multi->speed->high <= kWorthwhile; }

// The smallest size that pays, with no larger one that clearly does not. Null if there is none.
const CaseResult* PaysFrom(const Measured& series) {
  const auto past_losses = std::find_if(series.rbegin(), series.rend(), DoesNotPay).base();
  const auto first = std::find_if(past_losses, series.end(), Pays);
  return first == series.end() ? nullptr : *first;
}

std::string Size(const CaseResult& result) { return FormatBytes(result.params.integer("upload")); }

double KernelRatio(const CaseResult& result) {
  return result.TypicalNote(kComputeNote) / result.TypicalNote(kUploadNote);
}

// Even a kernel without arithmetic can take longer than a short upload, and so miss the ratio.
bool MissesItsRatio(const CaseResult* result) {
  constexpr double kTolerated = 2;
  const Param* const asked = result->params.Find("compute_ratio");
  return asked != nullptr && result->params.integer("multiply_adds") == 0 &&
         KernelRatio(*result) > kTolerated * asked->number;
}

// "With a kernel of 4.1× the upload's time", by what ran and not by what was asked.
std::string Setting(const CaseResult& result, bool names_download) {
  const Params& params = result.params;
  std::vector<std::string> parts;
  if (const Param* const module = params.Find("module")) {
    parts.push_back(module->word + " as the kernel");
    if (const int64_t resident = params.integer("resident_inputs"); resident > 0) {
      parts.push_back(fmt::format("{} of its inputs resident", resident));
    }
  } else {
    parts.push_back("a kernel of " +
                    (params.Find("compute_ratio") != nullptr
                         ? FormatNumber(KernelRatio(result)) + "× the upload's time"
                         : FormatDuration(result.TypicalNote(kComputeNote))));
    if (names_download) parts.push_back("a download of " + FormatBytes(params.integer("download")));
  }
  if (const Param* const loader = params.Find("loader"))
    parts.push_back("a loader of " + loader->Display());
  if (const Param* const chunks = params.Find("in_flight"))
    parts.push_back(chunks->Display() + " in flight");
  return "With " + Join(parts, " and ");
}

// What may have kept the streams from overlapping, if anything.
std::string Hindrance(const DeviceDescription& device) {
  if (!device.overlap_limits.empty()) return " under " + device.overlap_limits;
  return DescribeSharing(device).empty() ? "" : " on this shared GPU";
}

// `series` are multi-stream cases by ascending size, and `best` is the one to quote.
std::string Verdict(const Measured& series, const CaseResult& best,
                    const DeviceDescription& device) {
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
  return fmt::format(
      "several streams {}{}:{}",
      std::ranges::all_of(series, DoesNotPay) ? "do not pay" : "make no clear difference",
      Hindrance(device), series.size() > 1 ? " at best" : "");
}

std::string Advice(const Measured& series, const CaseResult& best,
                   const DeviceDescription& device) {
  if (Pays(&best)) return "At such sizes, upload the next batch before you wait for this one.";
  if (!device.overlap_limits.empty())
    return "That setting keeps streams from overlapping. Unset it, and measure again.";
  if (!Hindrance(device).empty()) return "Measure again with the GPU to yourself.";
  if (ChunksInFlight(best.params) == 1) return "Nothing can overlap with one chunk in flight.";
  return std::ranges::all_of(series, DoesNotPay)
             ? "One stream will do. Shorten the slowest stage, or make the chunks larger."
             : "Keep one stream, unless a quieter machine or more --repetitions show a gain.";
}

Facts::value_type KernelFact(const Params& params) {
  if (const Param* const module = params.Find("module")) return {"module", module->word};
  return {"multiply_adds", params.integer("multiply_adds")};
}

Finding Compare(const Measured& series, bool names_download, const DeviceDescription& device) {
  const CaseResult& best = **std::ranges::max_element(
      series, {}, [](const CaseResult* multi) { return multi->speed->low; });
  const double ideal = best.TypicalNote(kIdealNote);
  Facts values = {{"upload", best.params.integer("upload")},
                  {"download", best.params.integer("download")},
                  KernelFact(best.params),
                  {"pays", Pays(&best)},
                  {kIdealNote, ideal}};
  if (const CaseResult* const from = PaysFrom(series)) {
    values.emplace_back("pays_from", from->params.integer("upload"));
  }
  // Stages that find each other's data in a cache can be faster than each is alone.
  const std::string share =
      ideal < 1 ? FormatPercent(ideal) + " of the ideal" : "no slower than its slowest stage";
  return AsAnswer({fmt::format("{}, {} {} the throughput of one at {}, which is {}.",
                               Setting(best, names_download), Verdict(series, best, device),
                               FormatTimes(*best.speed), Size(best), share),
                   best.speed, values},
                  Advice(series, best, device));
}

// For a step that the user described, says what was really run, and how to run it again.
Finding DescribeStep(const CaseResult& result) {
  const Params& params = result.params;
  const double upload = result.TypicalNote(kUploadNote);
  const double kernel = result.TypicalNote(kComputeNote);
  const double download = result.TypicalNote(kDownloadNote);
  if (const Param* const module = params.Find("module")) {
    const int64_t inputs = params.integer("resident_inputs");
    return {.text = fmt::format(
                "Alone, the upload of {} takes {}, {} takes {} and the download of {} takes {}.{}",
                Size(result), FormatDuration(upload), module->word, FormatDuration(kernel),
                FormatBytes(params.integer("download")), FormatDuration(download),
                inputs == 0
                    ? ""
                    : fmt::format(" {} and {} stay on the device.", FormatCount(inputs, "input"),
                                  FormatCount(params.integer("resident_outputs"), "output"))),
            .is_answer = true};
  }
  const auto target = static_cast<double>(params.integer("compute"));
  const int64_t multiply_adds = params.integer("multiply_adds");
  std::string text = fmt::format(
      "Alone, the upload of {} takes {}, the kernel {} and the download {}. To repeat this "
      "arithmetic, use --set multiply_adds={} in place of compute or compute_ratio.",
      Size(result), FormatDuration(upload), FormatDuration(kernel), FormatDuration(download),
      multiply_adds);
  if (params.FindNamed("compute") != nullptr && std::abs(kernel - target) > 0.2 * target) {
    text +=
        fmt::format(" The kernel missed the {} asked for{}.", FormatDuration(target),
                    multiply_adds == 0 ? ": just reading and writing the data takes longer" : "");
  }
  return {text};
}

// Takes the sizes that missed their ratio out of `series`, unless all did, and says so.
std::optional<Finding> LeaveOutMisses(Measured& series) {
  std::vector<std::string> sizes;
  for (const CaseResult* one : series) {
    if (MissesItsRatio(one)) sizes.push_back(Size(*one));
  }
  if (sizes.empty() || sizes.size() == series.size()) return std::nullopt;
  std::erase_if(series, MissesItsRatio);
  return Finding{fmt::format(
      "At {}, no kernel is as short as {} the upload's time. The finding leaves that out.",
      Join(sizes, ", "), series.front()->params.Find("compute_ratio")->Display())};
}

}  // namespace

std::vector<Finding> Conclude(const Measured& cases, const DeviceDescription& device) {
  const Measured multi = SortedBy(Compared(cases), "upload");
  const bool names_download = std::ranges::any_of(cases, [](const CaseResult* one) {
    return one->params.integer("download") != one->params.integer("upload");
  });
  std::vector<std::string> setting = {"module",    "resident", "donated",       "loader",
                                      "in_flight", "compute",  "compute_ratio", "multiply_adds"};
  if (names_download) setting.emplace_back("download");

  std::vector<Finding> findings;
  std::vector<Finding> notes;
  const bool has_even_kernel = std::ranges::any_of(multi, [](const CaseResult* one) {
    const Param* const ratio = one->params.Find("compute_ratio");
    return ratio != nullptr && ratio->number == 1;
  });
  for (Measured& series : GroupedBy(multi, setting)) {
    if (std::optional<Finding> note = LeaveOutMisses(series)) notes.push_back(*std::move(note));
    findings.push_back(Compare(series, names_download, device));
    // Of the default kernels, the one that is as long as the upload gives the answer.
    const Param* const ratio = series.front()->params.Find("compute_ratio");
    if (ratio != nullptr && (ratio->number == 0.25 || ratio->number == 4) && has_even_kernel) {
      findings.back().is_answer = false;
      findings.back().advice.clear();
    }
  }
  if (findings.empty()) findings.push_back(NothingCompared("both modes"));
  std::ranges::move(notes, std::back_inserter(findings));

  if (cases.front()->params.Find("compute_ratio") == nullptr) {
    for (const Measured& step : GroupedBy(cases, {"module", "resident", "donated", "upload",
                                                  "download", "compute", "multiply_adds"})) {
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
