#include <algorithm>

#include <re2/re2.h>

#include "pjrt/formats/formats.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

// One parameter of `main` in StableHLO text, which is parsed here because XLA has no call for it.
// Its form is `%name: type {attributes} loc(location)`, of which the last two are optional.
struct ParameterText {
  std::string_view attributes;  // With their braces.
  std::string_view location;
  size_t attributes_at = 0;  // Where the attributes are in the text, or would be.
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

constexpr int64_t kMostDevices = 4096;

bool LooksLikeText(std::string_view text) {
  // Only the start is examined, so that the parser can point out a damaged byte further on.
  return std::ranges::none_of(text.substr(0, 256), [](unsigned char letter) {
    return letter < ' ' && (letter < '\t' || letter > '\r') && letter != '\033';
  });
}

bool IsMlirText(const std::string& text) {
  static const RE2 kFirstWords(R"(\A(?:\s|(?://|#|!).*\n)*"?(?:module\s+[@{a]|builtin\.|func\.))",
                               RE2::Latin1);
  return RE2::PartialMatch(text, kFirstWords);
}

int64_t CountIn(std::string_view text, const char* pattern) {
  int64_t count = 1;
  RE2::PartialMatch({text.data(), text.size()}, RE2(pattern, RE2::Latin1), &count);
  return count;
}

// The size of the largest mesh or sharding in `code`. Binary forms also keep those as text.
int64_t DevicesNamedIn(const std::string& code) {
  static const RE2 kSizes(R"((?:mesh(?: @\S+ = )?<|devices=)\[([^\]]*)\])", RE2::Latin1);
  static const RE2 kSize(R"((?:^|[=,])(\d+))", RE2::Latin1);
  int64_t most = 1;
  re2::StringPiece rest(code);
  for (re2::StringPiece sizes; RE2::FindAndConsume(&rest, kSizes, &sizes);) {
    int64_t product = 1;
    for (int size = 0; product <= kMostDevices && RE2::FindAndConsume(&sizes, kSize, &size);)
      product *= size;
    most = std::max(most, product);
  }
  return most;
}

// Compiled for too few devices, a sharded program would run unsharded without a word.
absl::StatusOr<Program> WithDevices(Program program, int64_t replicas, int64_t partitions) {
  replicas = std::max<int64_t>(replicas, program.replicas);
  partitions = std::max({partitions, int64_t{program.partitions}, DevicesNamedIn(program.code)});
  if (replicas > kMostDevices / partitions)
    return InvalidArgument("it is for more than {} devices, which is the limit", kMostDevices);
  program.replicas = static_cast<int>(replicas);
  program.partitions = static_cast<int>(partitions);
  return program;
}

absl::Status LeavesOutConstants() {
  return InvalidArgument("it leaves out the values of large constants");
}

absl::StatusOr<Program> ReadMlirText(const std::string& text) {
  if (text.find("dense_resource<__elided__>") != std::string::npos) return LeavesOutConstants();
  return WithDevices({.code = text}, CountIn(text, R"(mhlo\.num_replicas\s*=\s*(\d+))"),
                     CountIn(text, R"(mhlo\.num_partitions\s*=\s*(\d+))"));
}

absl::StatusOr<Program> ReadBinaryProgram(const std::string& file) {
  if (file.starts_with(kBytecodeMagic)) return ReadMlirBytecode(file);
  if (file.starts_with("\x93NUMPY")) return InvalidArgument("it is a NumPy array, not a program");
  if (file.starts_with("\x1f\x8b") || file.starts_with("PK\x03\x04"))
    return InvalidArgument("it is compressed; unpack it first");
  if (auto program = ReadJaxExport(file)) return *std::move(program);
  if (auto program = ReadHloProto(file)) return *std::move(program);
  if (file.find(kBytecodeMagic) != std::string::npos)
    return InvalidArgument("it looks like a jax.export file that is damaged or cut short");
  if (file.starts_with('\n'))
    return InvalidArgument("it looks like an HLO proto that is damaged or cut short");
  return InvalidArgument(
      "it is not StableHLO, HLO or a jax.export file, or else it is damaged or cut short");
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

bool IsHloText(const std::string& file) {
  const std::string text = DecodeText(file);
  return LooksLikeText(text) && !IsMlirText(text) && !file.starts_with(kBytecodeMagic);
}

absl::StatusOr<Program> ReadProgram(const std::string& file) {
  if (const std::string text = DecodeText(file); LooksLikeText(text) && IsMlirText(text))
    return ReadMlirText(text);
  XLA_DEV_ASSIGN_OR_RETURN(Program program, ReadBinaryProgram(file));
  return WithDevices(std::move(program), 1, 1);
}

size_t CountOperations(const std::string& file) {
  if (file.starts_with(kBytecodeMagic)) return SIZE_MAX;
  if (!LooksLikeText(file)) return CountInstructions(file);
  static const RE2 kDefinition(R"((?m)^\s+(?:ROOT )?%?[\w.:-]+ = (.*))", RE2::Latin1);
  size_t count = 0;
  re2::StringPiece rest(file);
  for (re2::StringPiece operation; RE2::FindAndConsume(&rest, kDefinition, &operation);)
    count += operation.find(" parameter(") == re2::StringPiece::npos ? 1 : 0;
  return count;
}

absl::Status CheckHloText(std::string_view text) {
  if (text.find("constant({...})") != std::string_view::npos) return LeavesOutConstants();
  if (text.find("is_scheduled=true") == std::string_view::npos) return absl::OkStatus();
  return InvalidArgument(kAlreadyOptimised);
}

absl::StatusOr<Program> ReadConvertedHlo(std::string_view text, const std::string& proto) {
  XLA_DEV_ASSIGN_OR_RETURN(Program program, ReadBinaryProgram(proto));
  // These counts are part of the text's header, and no part of a proto.
  return WithDevices(std::move(program), CountIn(text, R"(HloModule .*\breplica_count=(\d+))"),
                     CountIn(text, R"(HloModule .*\bnum_partitions=(\d+))"));
}

}  // namespace xla_dev::pjrt
