#include "scenarios/bench/shared/module_findings.h"

#include "xla_dev/base/units.h"

namespace xla_dev::bench {

Finding DescribeModuleRun(const CaseResult& result, std::string_view more) {
  const std::string module(result.params.word("module"));
  const std::vector<double> compiles = result.NoteByRepetition(kCompileNote);
  const std::optional<Ratio> time = result.TimeInterval();
  const std::string_view reference = result.params.word(kCheckedAgainstParam);
  const int64_t devices = result.params.integer("devices");
  const std::string text = fmt::format(
      "{} runs in {}{}{}{}, and compiles in {}. {}{}.", module, FormatDuration(result.Time()),
      time ? fmt::format(" ({} to {})", FormatDuration(time->low), FormatDuration(time->high)) : "",
      devices > 1 ? fmt::format(" on {} devices", devices) : "",
      result.params.word("f32_products") == "tf32" ? " with TF32 products" : "",
      FormatDuration(Median(compiles)), more,
      reference == "evaluator" ? "Its results agree with the evaluator's"
      : reference == "files"   ? "Its results agree with those in its folder"
                               : "Its results were checked only against its first run");
  return {text,
          time ? PairedRatio(compiles, result.Times()) : std::nullopt,
          {{"module", module}},
          /*is_answer=*/true};
}

std::optional<Finding> WarnIfNotFinite(const CaseResult& result) {
  const double share = result.params.Find(kNotFiniteParam)->number;
  if (share == 0) return std::nullopt;
  return Finding{
      .text = fmt::format("On these inputs, {} of {}'s outputs are infinite or NaN. Those "
                          "check little, and other data may run at another speed.",
                          FormatPercent(share), result.params.word("module")),
      .is_answer = true,
      .advice = "Give real inputs with --input."};
}

}  // namespace xla_dev::bench
