#include "scenarios/bench/shared/module_findings.h"

#include <algorithm>
#include <array>

#include "xla_dev/base/units.h"

namespace xla_dev::bench {

namespace {

constexpr std::array<std::string_view, 3> kReferences = {"", "files", "evaluator"};

std::string DescribeCheck(const Params& params) {
  const std::string_view reference = params.word(kCheckedAgainstParam);
  const char* const whose = reference == "files" ? "those in its folder" : "the evaluator's";
  const bool is_judged = params.Find(kUnjudgedParam) == nullptr;
  if (reference == kFirstRun)
    return is_judged ? "were checked only against its first run"
                     : "could not all be checked, since some are random or not finite";
  return is_judged ? fmt::format("agree with {}", whose)
                   : fmt::format("could not all be judged against {}", whose);
}

}  // namespace

void Remember(const engine::ResultCheck& check, const std::string& key, Memo& memo) {
  memo[key] = std::ranges::find(kReferences, check.reference) - kReferences.begin();
  memo[key + " doubts"] = check.doubts.substantial ? 2 : check.doubts.any() ? 1 : 0;
}

std::optional<engine::ResultCheck> Recall(const std::string& key, const Memo& memo) {
  if (!memo.contains(key)) return std::nullopt;
  const int64_t doubts = memo.at(key + " doubts");
  return engine::ResultCheck{std::string(kReferences.at(memo.at(key))),
                             {doubts > 0 ? "some results cannot be judged" : "", doubts > 1}};
}

Finding DescribeModuleRun(const CaseResult& result, std::string_view more) {
  const std::string module(result.params.word("module"));
  const std::vector<double> compiles = result.NoteByRepetition(kCompileNote);
  const std::optional<Ratio> time = result.TimeInterval();
  const std::string_view compiler = result.params.word("compiler");
  const int64_t devices = result.params.integer("devices");
  const std::string text = fmt::format(
      "{} runs in {}{}{}{}, and compiles in {}{}. {}Its inputs were {}, and its results {}.",
      module, FormatDuration(result.Time()),
      time ? fmt::format(" ({} to {})", FormatDuration(time->low), FormatDuration(time->high)) : "",
      devices > 1 ? fmt::format(" on {} devices", devices) : "",
      result.params.word("f32_products") == "tf32" ? " with TF32 products" : "",
      FormatDuration(Median(compiles)),
      compiler == "xla-dev"
          ? ""
          : fmt::format(" with {}{}", compiler.starts_with("jaxlib") ? "" : "the ", compiler),
      more, result.params.word(kInputsParam) == "random" ? "random" : "your files",
      DescribeCheck(result.params));
  return {text,
          time ? PairedRatio(compiles, result.Times()) : std::nullopt,
          {{"module", module}},
          /*is_answer=*/true};
}

std::optional<Finding> WarnIfNotFinite(const CaseResult& result) {
  const double share = result.params.Find(kNotFiniteParam)->number;
  if (share == 0) return std::nullopt;
  return Finding{.text = fmt::format(
                     "On these inputs, {} of {}'s outputs are infinite or NaN. A wrong result may "
                     "not show in those, and other data may run at another speed.",
                     FormatPercent(share), result.params.word("module")),
                 .is_answer = true,
                 .advice = "Give real inputs with --input."};
}

}  // namespace xla_dev::bench
