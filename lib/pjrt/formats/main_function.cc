// Reads and changes the parameters of `main` in StableHLO text. XLA has no call for either.

#include <re2/re2.h>

#include "pjrt/formats/formats.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

// A parameter is `%name: type {attributes} loc(location)`, of which the last two are optional.
struct ParameterText {
  std::string_view attributes;  // With their braces.
  std::string_view location;
  size_t attributes_at = 0;  // Where they are in the text, or would be.
};

// The position after the string or the brackets that open at `at`, or else after that letter.
size_t SkipNested(std::string_view text, size_t at) {
  int depth = 0;
  do {
    const char letter = text[at++];
    if (letter == '"') {
      while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
      ++at;
    } else if (letter == '-' && text.substr(at).starts_with('>')) {
      ++at;
    } else if (std::string_view("([{<").find(letter) != std::string_view::npos) {
      ++depth;
    } else if (std::string_view(")]}>").find(letter) != std::string_view::npos) {
      --depth;
    }
  } while (depth > 0 && at < text.size());
  return std::min(at, text.size());
}

std::vector<ParameterText> SplitParameters(std::string_view text) {
  static const RE2 kOpening(R"(func\.func\s+(?:public\s+)?@main\s*\(\s*)", RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  if (!RE2::FindAndConsume(&rest, kOpening) || !rest.starts_with("%")) return {};
  std::vector<ParameterText> parameters(1);
  for (size_t at = text.size() - rest.size(), end = 0; at < text.size(); at = end) {
    ParameterText& parameter = parameters.back();
    const bool is_location = text.substr(at).starts_with("loc(");
    end = SkipNested(text, is_location ? at + 3 : at);
    const bool ends_type = text[at] == '{' || is_location || text[at] == ',' || text[at] == ')';
    if (ends_type && parameter.attributes_at == 0) parameter.attributes_at = at;
    if (text[at] == '{') parameter.attributes = text.substr(at, end - at);
    if (is_location) parameter.location = text.substr(at, end - at);
    if (text[at] == ')') return parameters;
    if (text[at] == ',') parameters.emplace_back();
  }
  return {};
}

}  // namespace

std::vector<MainParameter> ReadMainParameters(std::string_view text) {
  static const RE2 kName(R"re(loc\("([^"]*)"\))re", RE2::Latin1);
  std::vector<MainParameter> parameters;
  for (const ParameterText& one : SplitParameters(text)) {
    MainParameter& parameter = parameters.emplace_back();
    parameter.is_constant = one.attributes.find("jax.const = true") != std::string_view::npos;
    RE2::FullMatch({one.location.data(), one.location.size()}, kName, &parameter.name);
  }
  return parameters;
}

absl::StatusOr<std::string> WithDonations(
    std::string_view text, const std::map<size_t, std::optional<size_t>>& donations) {
  const std::vector<ParameterText> parameters = SplitParameters(text);
  std::string changed;
  size_t copied = 0;
  for (const auto& [number, result] : donations) {
    if (number >= parameters.size())
      return Unimplemented("its function main is not written as JAX writes it");
    const ParameterText& parameter = parameters[number];
    if (parameter.attributes.find("jax.buffer_donor") != std::string_view::npos) continue;
    const std::string attribute =
        result ? fmt::format("tf.aliasing_output = {} : i32", *result) : "jax.buffer_donor = true";
    changed += text.substr(copied, parameter.attributes_at - copied);
    copied = parameter.attributes_at + parameter.attributes.size();
    changed += parameter.attributes.size() <= 2
                   ? fmt::format(" {{{}}} ", attribute)
                   : fmt::format("{{{}, {}", attribute, parameter.attributes.substr(1));
  }
  return changed += text.substr(copied);
}

}  // namespace xla_dev::pjrt
