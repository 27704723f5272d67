#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "xla_dev/base/status.h"
#include "xla_dev/hlo/parser_parts.h"
#include "xla_dev/hlo/scanner.h"

namespace xla_dev::hlo {
namespace {

bool IsBinary(std::string_view contents) {
  return std::ranges::any_of(contents.substr(0, 1024), [](char c) {
    return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c) && c != '\033';
  });
}

std::optional<std::string_view> Recognise(std::string_view contents) {
  Scanner scanner(contents, "");
  if (scanner.AtEnd()) return "empty";
  if (scanner.AcceptWord("HloModule")) return std::nullopt;
  if (contents.starts_with("ML\xefR")) return "StableHLO in MLIR's bytecode, not HLO text";
  if (contents.starts_with("\x93NUMPY")) return "a NumPy array, not HLO text";
  if (contents.starts_with("\x1f\x8b") || contents.starts_with("PK\x03\x04")) {
    return "compressed, not HLO text";
  }
  if (IsBinary(contents)) return "binary, such as a serialised HloModuleProto, not HLO text";
  if (scanner.Accept("#") || scanner.Accept("\"builtin.module\"")) return "StableHLO, not HLO text";
  if (scanner.Accept("{") && scanner.AcceptWord("lambda")) return "a jaxpr, not HLO text";

  const std::string_view first = scanner.Word();
  const bool is_mlir =
      first == "func.func" ||
      (first == "module" && (scanner.Peek() == '@' || scanner.AcceptWord("attributes") ||
                             contents.find("func.func") != std::string_view::npos));
  if (is_mlir) return "StableHLO, not HLO text";
  if ((first == "name" && scanner.Peek() == ':') || first == "hlo_module") {
    return "a protocol buffer in text form, not HLO text";
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::optional<std::string>> FindTorchXlaGraph(std::string_view contents) {
  constexpr std::string_view kBegin = "## BEGIN_GRAPH";
  const size_t mark = contents.find(kBegin);
  if (mark == std::string_view::npos || (mark > 0 && contents[mark - 1] != '\n'))
    return std::nullopt;
  std::string_view graph = contents.substr(mark + kBegin.size());
  if (graph.find(kBegin) != std::string_view::npos) {
    return InvalidArgument(
        "this file of PyTorch/XLA holds several graphs. Copy the one that you want, from its ## "
        "BEGIN_GRAPH to its ## END_GRAPH, into a file of its own");
  }
  graph = graph.substr(0, std::min(graph.find("\nGraph Hash:"), graph.find("\n## END_GRAPH")));
  return std::string(std::ranges::count(contents.substr(0, mark), '\n'), '\n').append(graph);
}

std::optional<std::string> DescribeOtherFormat(std::string_view contents) {
  const std::optional<std::string_view> kind = Recognise(contents);
  if (!kind) return std::nullopt;
  return fmt::format(
      "this is {}. From JAX, save jax.jit(f).lower(*args).as_text('hlo'). From anything that uses "
      "XLA, set XLA_FLAGS='--xla_dump_to=DIR --xla_dump_hlo_as_text' and take a file named "
      "*.before_optimizations.txt",
      *kind);
}

}  // namespace xla_dev::hlo
