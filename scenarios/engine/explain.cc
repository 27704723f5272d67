#include "scenarios/engine/explain.h"

#include <optional>

#include <re2/re2.h>

#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::engine {
namespace {

// Cuts an error down to one short line, since XLA may quote the whole module.
std::string Shortened(const absl::Status& error) {
  constexpr size_t kMostLetters = 400;
  std::string text = Message(error);
  RE2::GlobalReplace(&text, RE2(R"(\s+)", RE2::Latin1), " ");
  text = Trim(text);
  while (text.ends_with('.')) text.pop_back();
  return Printable(text.size() > kMostLetters ? text.substr(0, kMostLetters) + "..." : text);
}

std::optional<absl::Status> MissingHandler(const absl::Status& error,
                                           const pjrt::XlaDescription& xla) {
  std::string target;
  if (!RE2::PartialMatch(Message(error),
                         R"((?:handler registered|No registered impl.* call) (?:for|to) (\w+))",
                         &target)) {
    return std::nullopt;
  }
  if (!xla.jaxlib_version.empty()) {
    return InvalidArgument(
        "it calls {}, which jaxlib {} does not have for {}. It was saved for another kind of "
        "device, by another release, or with a library that adds its own calls",
        target, xla.jaxlib_version, xla.platform);
  }
  return InvalidArgument(
      "it calls {}, which is in jaxlib and not in the plug-in. For a program that calls LAPACK or "
      "another library of jaxlib's, name a Python that has JAX with --python",
      target);
}

}  // namespace

absl::Status CheckNoCallbacks(const pjrt::Program& program) {
  static const RE2 kCallback(
      R"((xla_\w*python_\wpu_callback|CustomSPMDPartitioning|InspectSharding))", RE2::Latin1);
  std::string target;
  if (!RE2::PartialMatch(program.code, kCallback, &target)) return absl::OkStatus();
  return InvalidArgument(
      "it calls back into Python ({}), and a saved program has lost those functions. Save it "
      "without jax.debug.print, callbacks and run-time checks; for Equinox and Diffrax, set "
      "EQX_ON_ERROR=nan",
      target);
}

absl::Status ExplainRefusal(const absl::Status& error, const pjrt::XlaDescription& xla) {
  if (const std::optional<absl::Status> missing = MissingHandler(error, xla)) return *missing;
  const bool is_jax = !xla.jaxlib_version.empty();
  const std::string message = Message(error);
  const auto says = [&](const char* pattern) {
    return RE2::PartialMatch(message, RE2(pattern, RE2::Latin1));
  };
  std::string advice;
  if (says(
          R"(tensor<[\dx]*\?|[Uu]nbounded dynami|dynamic shape|shape_assertion|dynamic_(broadcast|reshape|iota))")) {
    advice = ". Its shapes seem to be symbolic: save it for fixed ones";
  } else if (says("(?i)pars(e|ing)|deserializ|bytecode|vhlo|unregistered|error: ")) {
    advice =
        is_jax
            ? ". The file is damaged, or from another release of JAX. Name the Python that "
              "saved it with --python. Text from an older release is read most widely"
            : fmt::format(
                  ". The file is damaged, or newer than the plug-in{}. If it is newer, name "
                  "the Python that saved it with --python, or save it with jax.export",
                  xla.stablehlo_version.empty() ? ""
                                                : ", which has StableHLO " + xla.stablehlo_version);
  }
  return InvalidArgument("{} does not compile it: {}{}",
                         is_jax ? "jaxlib " + xla.jaxlib_version : "the plug-in", Shortened(error),
                         advice);
}

absl::Status ExplainFailedRun(const absl::Status& error, const pjrt::XlaDescription& xla) {
  return MissingHandler(error, xla).value_or(Internal("the run failed: {}", Shortened(error)));
}

std::string ListArrays(std::span<const pjrt::Placement> arrays) {
  std::vector<std::string> types;
  for (const pjrt::Placement& array : arrays) types.push_back(array.whole.ToString());
  return ListBriefly(types);
}

}  // namespace xla_dev::engine
