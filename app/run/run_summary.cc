#include "app/run/run_summary.h"

#include "app/cli/console.h"
#include "app/cli/outputs.h"
#include "reports/formats/chrome_trace.h"
#include "reports/formats/text.h"
#include "scenarios/run/device_run.h"
#include "system/output_file.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::run {

absl::StatusOr<std::vector<std::string>> ChooseOutputPaths(const RunOptions& options,
                                                           size_t count) {
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<std::string> paths,
                           PrepareOutputs(options.output_folder, count));
  if (options.trace == "-") return InvalidArgument("--trace needs a file");
  if (options.trace.value_or("").ends_with(".npy")) {
    return InvalidArgument("a trace is JSON, and {} could be one of the outputs",
                           Quote(*options.trace));
  }
  Outputs outputs("run");
  for (const std::string& path : paths) outputs.Add(path, Format::kArray);
  if (options.trace) outputs.Add(*options.trace, Format::kTrace);
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(options.file.Paths()));
  return paths;
}

int Conclude(const RunOptions& options, const RunSummary& summary) {
  std::vector<TableRow> rows = {{"wrote", "shape", "values"}};
  for (size_t i = 0; i < summary.paths.size(); ++i) {
    const std::string& type = summary.output_types[i];
    rows.push_back({Printable(summary.paths[i]), type + (type.starts_with("bf16") ? " as f32" : ""),
                    summary.previews[i]});
  }
  if (options.trace) {
    const absl::Status status =
        ReplaceFile(*options.trace, RenderChromeTrace({&summary.timeline, 1}));
    if (!status.ok()) return Complain(status, kExitUsage);
    rows.push_back({Printable(*options.trace), "trace",
                    FormatCount(summary.timeline.spans.size(), "operation")});
  }
  std::string text = summary.headline + "\n";
  // JAX flattens a tree of weights into many, and `bench --set resident` needs their count.
  if (const std::vector<std::string>& inputs = summary.input_types; !inputs.empty()) {
    text += Wrap("", fmt::format("It takes {}: {}.", FormatCount(inputs.size(), "input"),
                                 ListBriefly(inputs)));
    if (options.file.input_files.empty())
      text += fmt::format("The inputs were random, from seed {}.\n", options.seed);
  }
  return PrintResult(fmt::format("{}{}\n{}", text, summary.remarks,
                                 rows.size() == 1 ? "" : RenderTable(rows, rows[0].size())));
}

}  // namespace xla_dev::run
