#include "scenarios/plugin/explain.h"

#include <optional>

#include <re2/re2.h>

#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::plugin {
namespace {

// XLA may quote the whole module.
std::string Shortened(const absl::Status& error) {
  constexpr size_t kMostLetters = 400;
  std::string text = Message(error);
  RE2::GlobalReplace(&text, RE2(R"(\s+)", RE2::Latin1), " ");
  text = Trim(text);
  while (text.ends_with('.')) text.pop_back();
  return Printable(text.size() > kMostLetters ? text.substr(0, kMostLetters) + "..." : text);
}

std::optional<absl::Status> MissingHandler(const absl::Status& error) {
  std::string target;
  if (!RE2::PartialMatch(Message(error),
                         R"((?:handler registered|No registered impl.* call) (?:for|to) (\w+))",
                         &target)) {
    return std::nullopt;
  }
  return InvalidArgument(
      "it calls {}, which is in jaxlib and not in the plug-in. Only JAX itself can run a program "
      "that calls LAPACK, another library of jaxlib's, or Python",
      target);
}

}  // namespace

absl::Status ExplainRefusal(const absl::Status& error, const pjrt::PluginDescription& plugin) {
  if (const std::optional<absl::Status> missing = MissingHandler(error)) return *missing;
  const std::string message = Message(error);
  const auto says = [&](const char* pattern) {
    return RE2::PartialMatch(message, RE2(pattern, RE2::Latin1));
  };
  std::string advice;
  if (says(R"(tensor<[\dx]*\?|[Uu]nbounded dynami|dynamic shape|shape_assertion)")) {
    advice = ". Its shapes seem to be symbolic: save it for fixed ones";
  } else if (says("(?i)pars(e|ing)|deserializ|bytecode|vhlo|unregistered")) {
    advice = fmt::format(
        ". The file is damaged, or newer than the plug-in{}. If it is newer, save it in another "
        "form, such as text or an HLO proto, or use a later plug-in",
        plugin.stablehlo_version.empty() ? ""
                                         : ", which has StableHLO " + plugin.stablehlo_version);
  }
  return InvalidArgument("the plug-in does not compile it: {}{}", Shortened(error), advice);
}

absl::Status ExplainFailedRun(const absl::Status& error) {
  return MissingHandler(error).value_or(Internal("the run failed: {}", Shortened(error)));
}

std::string ListArrays(std::span<const pjrt::Placement> arrays) {
  std::vector<std::string> types;
  for (const pjrt::Placement& array : arrays) types.push_back(array.whole.ToString());
  return ListBriefly(types);
}

}  // namespace xla_dev::plugin
