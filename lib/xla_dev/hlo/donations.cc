#include <map>

#include "xla_dev/base/status.h"
#include "xla_dev/hlo/parser_parts.h"

namespace xla_dev::hlo {
namespace {

// "(0, {1})", and in an alias "(0, {1}, may-alias)". Old dumps have the number alone.
absl::StatusOr<Dimensions> ParseDonor(Scanner& scanner) {
  const bool bracketed = scanner.Accept("(");
  XLA_DEV_ASSIGN_OR_RETURN(const int64_t number, scanner.Integer());
  if (!bracketed) return Dimensions{number};
  XLA_DEV_RETURN_IF_ERROR(scanner.Expect(","));
  XLA_DEV_ASSIGN_OR_RETURN(Dimensions index, scanner.IntegerList());
  index.insert(index.begin(), number);
  if (scanner.Accept(",")) XLA_DEV_RETURN_IF_ERROR(scanner.ExpectWord("a kind of alias").status());
  XLA_DEV_RETURN_IF_ERROR(scanner.Expect(")"));
  return index;
}

using ArrayNumbers = std::map<Dimensions, size_t>;

void NumberArrays(const Shape& shape, Dimensions index, ArrayNumbers& numbers) {
  if (shape.is_array()) return void(numbers.emplace(index, numbers.size()));
  index.push_back(0);
  for (const Shape& element : shape.elements()) {
    NumberArrays(element, index, numbers);
    index.back() += 1;
  }
}

}  // namespace

absl::StatusOr<std::vector<DonationText>> ParseModuleAttributes(Scanner& scanner) {
  std::vector<DonationText> texts;
  while (scanner.Accept(",")) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string_view name, scanner.ExpectWord("an attribute"));
    XLA_DEV_RETURN_IF_ERROR(scanner.Expect("="));
    const bool aliases = name == "input_output_alias";
    if (!aliases && name != "buffer_donor") {
      XLA_DEV_RETURN_IF_ERROR(scanner.SkipValue());
      continue;
    }
    XLA_DEV_RETURN_IF_ERROR(scanner.Expect("{"));
    XLA_DEV_RETURN_IF_ERROR(scanner.List("}", [&] {
      DonationText& text = texts.emplace_back();
      if (aliases) {
        XLA_DEV_ASSIGN_OR_RETURN(text.result, scanner.IntegerList());
        XLA_DEV_RETURN_IF_ERROR(scanner.Expect(":"));
      }
      XLA_DEV_ASSIGN_OR_RETURN(text.parameter, ParseDonor(scanner));
      return absl::OkStatus();
    }));
  }
  return texts;
}

std::vector<Donation> ResolveDonations(std::span<const DonationText> texts,
                                       const HloComputation& entry) {
  std::vector<Donation> donations;
  if (texts.empty()) return donations;
  ArrayNumbers parameters;
  ArrayNumbers results;
  for (int64_t i = 0; i < std::ssize(entry.parameters); ++i) {
    NumberArrays(entry.parameters[i]->shape, {i}, parameters);
  }
  NumberArrays(entry.root->shape, {}, results);
  for (const DonationText& text : texts) {
    if (!parameters.contains(text.parameter) || (text.result && !results.contains(*text.result))) {
      continue;
    }
    donations.push_back({parameters[text.parameter]});
    if (text.result) donations.back().result = results[*text.result];
  }
  return donations;
}

}  // namespace xla_dev::hlo
