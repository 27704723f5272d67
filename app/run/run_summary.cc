#include "app/run/run_summary.h"

#include "app/cli/console.h"
#include "reports/formats/text.h"
#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::run {
namespace {

std::string RenderOutputs(const RunSummary& summary) {
  const RunReply& reply = summary.reply;
  std::vector<TableRow> rows = {{"wrote", "shape", "values"}};
  for (size_t i = 0; i < summary.paths.size(); ++i) {
    const std::string& type = reply.result_types[i];
    rows.push_back({Printable(summary.paths[i]), type + (type.starts_with("bf16") ? " as f32" : ""),
                    reply.previews[i]});
  }
  if (summary.trace) {
    rows.push_back({Printable(*summary.trace), "trace",
                    FormatCount(reply.timeline.spans.size(), "operation")});
  }
  return rows.size() == 1 ? "" : RenderTable(rows, rows[0].size());
}

}  // namespace

int RunSummary::Conclude() const {
  std::string text = fmt::format("{}: {}\n", Printable(reply.name), reply.how);
  // JAX flattens a tree of weights into many, and `bench --set resident` needs their count.
  if (const std::vector<std::string>& types = reply.input_types; !types.empty()) {
    text += Wrap("", fmt::format("It takes {}: {}.", FormatCount(types.size(), "input"),
                                 ListBriefly(types)));
    if (inputs.are_random)
      text += fmt::format("The inputs were random, from seed {}.\n", inputs.seed);
  }
  if (reply.share_not_finite > 0)
    text += fmt::format("{} of the outputs are infinite or NaN.\n",
                        FormatPercent(reply.share_not_finite));
  const bool was_checked = !reply.check.reference.empty();
  if (was_checked && !reply.check.doubts.any())
    text += "The results agree with those in its folder.\n";
  if (!reply.names_operations)
    text += "The plug-in has no profiler, so the trace cannot name its operations.\n";

  const int printed = PrintResult(text + "\n" + RenderOutputs(*this));
  if (!reply.mismatch.empty()) return Complain(reply.mismatch, kExitFinding);
  if (printed != kExitOk) return printed;
  if (was_checked && reply.check.doubts.any())
    return Complain("against the results in its folder, " + reply.check.doubts.reason,
                    kExitInconclusive);
  if (reply.missing_constants.empty()) return kExitOk;
  return Complain(
      fmt::format("the file lacks the constants that the function closed over, so {} got "
                  "random values, and these are not that function's results. {}",
                  reply.missing_constants, engine::kHowToSaveInputs),
      kExitInconclusive);
}

}  // namespace xla_dev::run
