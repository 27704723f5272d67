#include <algorithm>
#include <array>
#include <variant>
#include <vector>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/hlo/limits.h"
#include "xla_dev/hlo/parser_parts.h"

namespace xla_dev::hlo {
namespace {

// Where an attribute's value goes. The type says how it is written.
struct Callee {
  size_t position;
};
struct Branches {};
struct ComparisonType {};
struct Window {};
struct Precision {};
struct Algorithm {};
using Target = std::variant<int64_t*, Dimensions*, Comparison*, std::vector<SliceRange>*,
                            std::vector<Padding>*, Callee, Branches, ComparisonType, Window,
                            Precision, Algorithm>;

struct Field {
  std::string_view name;
  Target target;
  bool required = true;
  bool seen = false;
};

constexpr bool kOptional = false;

std::vector<Field> FieldsOf(HloOpcode opcode, HloAttributes& a) {
  using enum HloOpcode;
  switch (opcode) {
    case kBroadcast:
    case kConcatenate:
    case kReverse:
    case kTranspose:
      return {{"dimensions", &a.dimensions}};
    case kCall:
      return {{"to_apply", Callee{0}}};
    case kCompare:
      return {{"direction", &a.direction},
              {"type", ComparisonType{}, kOptional},
              {"order", ComparisonType{}, kOptional}};
    case kConditional:
      return {{"branch_computations", Branches{}, kOptional},
              {"true_computation", Callee{0}, kOptional},
              {"false_computation", Callee{1}, kOptional}};
    case kDot:
      return {{"lhs_batch_dims", &a.dot.lhs_batch, kOptional},
              {"lhs_contracting_dims", &a.dot.lhs_contracting, kOptional},
              {"rhs_batch_dims", &a.dot.rhs_batch, kOptional},
              {"rhs_contracting_dims", &a.dot.rhs_contracting, kOptional},
              {"operand_precision", Precision{}, kOptional},
              {"algorithm", Algorithm{}, kOptional}};
    case kDynamicSlice:
      return {{"dynamic_slice_sizes", &a.slice_sizes}};
    case kFusion:
      return {{"calls", Callee{0}}};
    case kGather:
      return {{"offset_dims", &a.gather.offset},
              {"collapsed_slice_dims", &a.gather.collapsed},
              {"start_index_map", &a.gather.start_index_map},
              {"operand_batching_dims", &a.gather.operand_batching, kOptional},
              {"start_indices_batching_dims", &a.gather.indices_batching, kOptional},
              {"index_vector_dim", &a.gather.index_vector},
              {"slice_sizes", &a.slice_sizes}};
    case kGetTupleElement:
      return {{"index", &a.number}};
    case kIota:
      return {{"iota_dimension", &a.number}};
    case kPad:
      return {{"padding", &a.padding}};
    case kReduce:
      return {{"dimensions", &a.dimensions}, {"to_apply", Callee{0}}};
    case kReduceWindow:
      return {{"window", Window{}, kOptional}, {"to_apply", Callee{0}}};
    case kSlice:
      return {{"slice", &a.slice}};
    case kWhile:
      return {{"condition", Callee{0}}, {"body", Callee{1}}};
    default:
      return {};
  }
}

class ValueReader {
 public:
  ValueReader(Scanner& scanner, const ComputationsByName& computations, HloAttributes& attributes)
      : scanner_(scanner), computations_(computations), attributes_(attributes) {}

  absl::Status operator()(int64_t* number) {
    XLA_DEV_ASSIGN_OR_RETURN(*number, scanner_.Integer());
    return absl::OkStatus();
  }

  absl::Status operator()(Dimensions* list) {
    const size_t start = scanner_.offset();
    XLA_DEV_ASSIGN_OR_RETURN(*list, scanner_.IntegerList());
    if (list->size() <= kHighestRank) return absl::OkStatus();
    return scanner_.ErrorAt(start, fmt::format("the limit is {} dimensions", kHighestRank));
  }

  absl::Status operator()(Comparison* direction) {
    constexpr std::array kNames = {"EQ", "NE", "LT", "LE", "GT", "GE"};
    for (size_t i = 0; i < kNames.size(); ++i) {
      *direction = static_cast<Comparison>(i);
      if (scanner_.AcceptWord(kNames[i])) return absl::OkStatus();
    }
    return scanner_.Unexpected("EQ, NE, LT, LE, GT or GE");
  }

  absl::Status operator()(ComparisonType /*type*/) {
    if (scanner_.AcceptWord("TOTALORDER") || scanner_.AcceptWord("TOTAL")) {
      attributes_.total_order = true;
      return absl::OkStatus();
    }
    // These only repeat what the operands' type says.
    for (const char* plain : {"FLOAT", "SIGNED", "UNSIGNED", "PARTIAL"}) {
      if (scanner_.AcceptWord(plain)) return absl::OkStatus();
    }
    return scanner_.Unexpected("FLOAT, TOTALORDER, SIGNED or UNSIGNED");
  }

  // "{highest,default}". The higher of the two counts.
  absl::Status operator()(Precision /*precision*/) {
    XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("{"));
    return scanner_.List("}", [&] {
      XLA_DEV_ASSIGN_OR_RETURN(const std::string_view word, scanner_.ExpectWord("a precision"));
      attributes_.full_precision |= Lowercase(word) == "highest";
      return absl::OkStatus();
    });
  }

  // Algorithms that the back ends lack run in f32, which is no less precise than any of them.
  absl::Status operator()(Algorithm /*algorithm*/) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string_view word, scanner_.ExpectWord("an algorithm"));
    attributes_.full_precision |= word != "unset" && word != "dot_tf32_tf32_f32";
    return absl::OkStatus();
  }

  // "{[0:4], [1:9:2]}".
  absl::Status operator()(std::vector<SliceRange>* ranges) {
    XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("{"));
    return scanner_.List("}", [&] {
      SliceRange& range = ranges->emplace_back();
      XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("["));
      XLA_DEV_RETURN_IF_ERROR((*this)(&range.start));
      XLA_DEV_RETURN_IF_ERROR(scanner_.Expect(":"));
      XLA_DEV_RETURN_IF_ERROR((*this)(&range.limit));
      if (scanner_.Accept(":")) XLA_DEV_RETURN_IF_ERROR((*this)(&range.stride));
      return scanner_.Expect("]");
    });
  }

  // "1_2x0_-1_3".
  absl::Status operator()(std::vector<Padding>* paddings) {
    do {
      Padding& padding = paddings->emplace_back();
      XLA_DEV_RETURN_IF_ERROR((*this)(&padding.low));
      XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("_"));
      XLA_DEV_RETURN_IF_ERROR((*this)(&padding.high));
      if (Continues("_")) XLA_DEV_RETURN_IF_ERROR((*this)(&padding.interior));
    } while (Continues("x"));
    return absl::OkStatus();
  }

  // "{size=2x3 stride=2x1 pad=0_0x1_1}".
  absl::Status operator()(Window /*window*/) {
    XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("{"));
    std::vector<WindowAxis>& window = attributes_.window;
    std::vector<Padding>& padding = attributes_.padding;
    const auto per_axis = [&](auto& axes, auto field, int64_t less = 0) {
      for (size_t axis = 0; axis == 0 || Continues("x"); ++axis) {
        axes.resize(std::max(axes.size(), axis + 1));
        XLA_DEV_RETURN_IF_ERROR((*this)(&(axes[axis].*field)));
        axes[axis].*field = std::max(axes[axis].*field, -less) - less;
      }
      return absl::OkStatus();
    };
    while (!scanner_.Accept("}")) {
      XLA_DEV_RETURN_IF_ERROR(
          scanner_.Accept("size=")         ? per_axis(window, &WindowAxis::size)
          : scanner_.Accept("stride=")     ? per_axis(window, &WindowAxis::stride)
          : scanner_.Accept("rhs_dilate=") ? per_axis(window, &WindowAxis::dilation)
          : scanner_.Accept("lhs_dilate=") ? per_axis(padding, &Padding::interior, 1)
          : scanner_.Accept("pad=")        ? (*this)(&padding)
                                    : scanner_.Unexpected("size, stride, pad or a dilation"));
    }
    if (padding.empty()) padding.resize(window.size());
    return absl::OkStatus();
  }

  absl::Status operator()(Callee callee) {
    const size_t start = scanner_.offset();
    XLA_DEV_ASSIGN_OR_RETURN(const std::string_view name,
                             scanner_.ExpectWord("a computation's name"));
    const auto found = computations_.find(name);
    if (found == computations_.end()) {
      return scanner_.ErrorAt(start, fmt::format("no computation above is named {}", Quote(name)));
    }
    attributes_.called.resize(std::max(attributes_.called.size(), callee.position + 1));
    attributes_.called[callee.position] = found->second;
    return absl::OkStatus();
  }

  absl::Status operator()(Branches /*branches*/) {
    XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("{"));
    return scanner_.List("}", [&] { return (*this)(Callee{attributes_.called.size()}); });
  }

 private:
  bool Continues(std::string_view mark) {
    return scanner_.Touches(mark[0]) && scanner_.Accept(mark);
  }

  Scanner& scanner_;
  const ComputationsByName& computations_;
  HloAttributes& attributes_;
};

absl::StatusOr<std::string_view> ParseName(Scanner& scanner) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::string_view name, scanner.ExpectWord("an attribute"));
  XLA_DEV_RETURN_IF_ERROR(scanner.Expect("="));
  return name;
}

}  // namespace

absl::StatusOr<bool> ParseAttributes(Scanner& scanner, HloOpcode opcode, size_t instruction_offset,
                                     const ComputationsByName& computations,
                                     HloAttributes& attributes) {
  std::vector<Field> fields = FieldsOf(opcode, attributes);
  while (scanner.Accept(",")) {
    const size_t start = scanner.offset();
    XLA_DEV_ASSIGN_OR_RETURN(const std::string_view name, ParseName(scanner));
    const auto field = std::ranges::find(fields, name, &Field::name);
    if (field == fields.end()) {
      XLA_DEV_RETURN_IF_ERROR(scanner.SkipValue());
      continue;
    }
    if (std::exchange(field->seen, true)) {
      return scanner.ErrorAt(start, fmt::format("{} is given twice", name));
    }
    XLA_DEV_RETURN_IF_ERROR(
        std::visit(ValueReader(scanner, computations, attributes), field->target));
  }
  for (const Field& field : fields) {
    if (field.seen || !field.required) continue;
    return scanner.ErrorAt(instruction_offset, fmt::format("{} needs the attribute {}",
                                                           OpcodeName(opcode), field.name));
  }
  return !fields.empty();
}

absl::Status SkipAttributes(Scanner& scanner) {
  while (scanner.Accept(",")) {
    XLA_DEV_RETURN_IF_ERROR(ParseName(scanner).status());
    XLA_DEV_RETURN_IF_ERROR(scanner.SkipValue());
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::hlo
