#include "scenarios/plugin/small_programs.h"

#include <absl/strings/str_replace.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::plugin {
namespace {

constexpr uint32_t kPassFactor = 1'664'525;
constexpr uint32_t kPassAddend = 1'013'904'223;

std::string Words(int64_t count) { return fmt::format("tensor<{}xui32>", count); }

}  // namespace

pjrt::Program FromTemplate(std::string_view text,
                           const std::vector<std::pair<std::string, std::string>>& values) {
  return {.code = absl::StrReplaceAll({text.data(), text.size()}, values)};
}

pjrt::Program AddOne(int64_t words, int64_t arrays, bool donates) {
  std::vector<std::string> parameters;
  std::vector<std::string> results;
  std::string sums;
  for (int64_t i = 0; i < arrays; ++i) {
    parameters.push_back(
        fmt::format("%x{}: {}{}", i, Words(words),
                    donates ? fmt::format(" {{tf.aliasing_output = {} : i32}}", i) : ""));
    results.push_back(fmt::format("%y{}", i));
    sums += fmt::format("%y{0} = stablehlo.add %x{0}, %one : {1}\n", i, Words(words));
  }
  return FromTemplate(R"(
    func.func @main($parameters) -> ($types) {
      %one = stablehlo.constant dense<1> : $words
      $sums
      return $results : $types
    })",
                      {{"$parameters", Join(parameters, ", ")},
                       {"$types", Join(std::vector(arrays, Words(words)), ", ")},
                       {"$words", Words(words)},
                       {"$sums", sums},
                       {"$results", Join(results, ", ")}});
}

pjrt::Program MatrixProduct(int64_t size, const std::string& type) {
  return FromTemplate(R"(
    func.func @main(%a: $matrix, %b: $matrix) -> $matrix {
      %c = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : ($matrix, $matrix) -> $matrix
      return %c : $matrix
    })",
                      {{"$matrix", fmt::format("tensor<{0}x{0}x{1}>", size, type)}});
}

// The count is an argument, so that no compiler can fold the passes into one.
pjrt::Program MultiplyAdd(int64_t words, int64_t result_words) {
  return FromTemplate(R"(
    func.func @main(%passes: tensor<ui32>, %words: $input) -> $result {
      %zero = stablehlo.constant dense<0> : tensor<ui32>
      %done:2 = stablehlo.while(%left = %passes, %x = %words) : tensor<ui32>, $input
      cond {
        %more = stablehlo.compare GT, %left, %zero, UNSIGNED : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %one = stablehlo.constant dense<1> : tensor<ui32>
        %factor = stablehlo.constant dense<$factor> : $input
        %addend = stablehlo.constant dense<$addend> : $input
        %fewer = stablehlo.subtract %left, %one : tensor<ui32>
        %product = stablehlo.multiply %x, %factor : $input
        %sum = stablehlo.add %product, %addend : $input
        stablehlo.return %fewer, %sum : tensor<ui32>, $input
      }
      %sized = stablehlo.pad %done#1, %zero, low = [0], high = [$growth], interior = [0]
          : ($input, tensor<ui32>) -> $result
      return %sized : $result
    })",
                      {{"$input", Words(words)},
                       {"$result", Words(result_words)},
                       {"$factor", std::to_string(kPassFactor)},
                       {"$addend", std::to_string(kPassAddend)},
                       {"$growth", std::to_string(result_words - words)}});
}

void MultiplyAddOnHost(uint32_t passes, std::span<uint32_t> words) {
  uint32_t factor = 1;
  uint32_t addend = 0;
  for (uint32_t pass = 0; pass < passes; ++pass) {
    factor *= kPassFactor;
    addend = addend * kPassFactor + kPassAddend;
  }
  for (uint32_t& word : words) word = word * factor + addend;
}

}  // namespace xla_dev::plugin
