#include "xla_dev/hlo/parser.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>

#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/hlo/limits.h"
#include "xla_dev/hlo/parser_parts.h"
#include "xla_dev/hlo/verifier.h"

namespace xla_dev {
namespace hlo {
namespace {

// What a module uses and the reader lacks, each with the offset of its first use.
using Unsupported = std::map<std::string_view, size_t>;

class Parser {
 public:
  Parser(std::string_view text, std::string_view file_name) : scanner_(text, file_name) {}

  absl::StatusOr<std::shared_ptr<const HloModule>> Parse() && {
    const absl::Status status = ParseModule();
    // What is unsupported may have a syntax of its own, so it explains any error after it.
    if (!unknown_opcodes_.empty() || !unknown_types_.empty()) return ListUnsupported();
    XLA_DEV_RETURN_IF_ERROR(status);
    return std::move(module_);
  }

 private:
  struct Scope {
    HloComputation& computation;
    absl::flat_hash_map<std::string_view, const HloInstruction*> by_name;
    std::map<int64_t, const HloInstruction*> parameters;
    std::vector<std::string_view> shape_texts;  // By position.
  };

  absl::Status ParseModule() {
    std::vector<DonationText> donations;
    if (scanner_.AcceptWord("HloModule")) {
      XLA_DEV_ASSIGN_OR_RETURN(module_->name, scanner_.ExpectWord("the module's name"));
      XLA_DEV_ASSIGN_OR_RETURN(donations, ParseModuleAttributes(scanner_));
    }
    do {
      XLA_DEV_RETURN_IF_ERROR(SkipSourceTables());
      XLA_DEV_RETURN_IF_ERROR(ParseComputation());
    } while (!scanner_.AtEnd());
    if (module_->entry == nullptr) module_->entry = &module_->computations.back();
    if (module_->name.empty()) module_->name = module_->entry->name;
    module_->donations = ResolveDonations(donations, *module_->entry);
    return CheckExpandedSize();
  }

  // A few lines in which each computation calls the next twice would run for years.
  absl::Status CheckExpandedSize() const {
    absl::flat_hash_map<const HloComputation*, double> sizes;
    for (const HloComputation& computation : module_->computations) {
      auto size = static_cast<double>(computation.instructions.size());
      for (const HloInstruction& instruction : computation.instructions) {
        for (const HloComputation* callee : instruction.attributes().called) size += sizes[callee];
      }
      sizes[&computation] = std::min(size, 1e30);
    }
    if (sizes[module_->entry] <= kMostExpandedInstructions) return absl::OkStatus();
    return scanner_.ErrorAt(
        0, fmt::format("with its calls written out it has {:.0f} instructions, and the limit is {}",
                       sizes[module_->entry], kMostExpandedInstructions));
  }

  // An optimised dump says in these where each instruction came from.
  absl::Status SkipSourceTables() {
    for (const char* table : {"FileNames", "FunctionNames", "FileLocations", "StackFrames"}) {
      if (!scanner_.AcceptWord(table)) continue;
      while (absl::ascii_isdigit(scanner_.Peek())) {
        XLA_DEV_RETURN_IF_ERROR(scanner_.Integer().status());
        XLA_DEV_RETURN_IF_ERROR(scanner_.SkipValue());
      }
    }
    return absl::OkStatus();
  }

  absl::Status ParseComputation() {
    const size_t start = scanner_.offset();
    const bool is_entry = scanner_.AcceptWord("ENTRY");
    if (is_entry && module_->entry != nullptr) return scanner_.ErrorAt(start, "a second ENTRY");
    if (scanner_.AcceptWord("HloModule")) {
      return scanner_.ErrorAt(start, "a second module; a file holds only one");
    }
    XLA_DEV_ASSIGN_OR_RETURN(const std::string_view name, scanner_.ExpectWord("a computation"));
    if (scanner_.Peek() == '(') {  // A signature, which only repeats the instructions' shapes.
      XLA_DEV_RETURN_IF_ERROR(scanner_.SkipGroup());
      XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("->"));
      XLA_DEV_RETURN_IF_ERROR(NextShape().status());
    }
    XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("{"));

    Scope scope{module_->computations.emplace_back()};
    HloComputation& computation = scope.computation;
    computation.name = name;
    do {
      XLA_DEV_RETURN_IF_ERROR(ParseInstruction(scope));
    } while (!scanner_.Accept("}"));
    XLA_DEV_RETURN_IF_ERROR(SkipAttributes(scanner_));

    if (computation.root == nullptr) computation.root = &computation.instructions.back();
    for (const auto& [number, parameter] : scope.parameters) {
      if (number != std::ssize(computation.parameters)) {
        return scanner_.ErrorAt(
            start, fmt::format("{} has a parameter {}, but no parameter {}", Quote(name), number,
                               computation.parameters.size()));
      }
      computation.parameters.push_back(parameter);
    }
    if (!computations_.emplace(name, &computation).second) return Repeated(start, name);
    if (is_entry) module_->entry = &computation;
    return absl::OkStatus();
  }

  absl::Status ParseInstruction(Scope& scope) {
    const size_t start = scanner_.offset();
    if (++instructions_ > kMostInstructions) {
      return scanner_.ErrorAt(start,
                              fmt::format("the limit is {} instructions", kMostInstructions));
    }
    HloComputation& computation = scope.computation;
    HloInstruction& instruction = computation.instructions.emplace_back();
    instruction.position = computation.instructions.size() - 1;
    if (scanner_.AcceptWord("ROOT")) {
      if (computation.root != nullptr) return scanner_.ErrorAt(start, "a second ROOT");
      computation.root = &instruction;
    }
    XLA_DEV_ASSIGN_OR_RETURN(const std::string_view name, scanner_.ExpectWord("an instruction"));
    XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("="));
    const size_t shape_start = scanner_.offset();
    XLA_DEV_ASSIGN_OR_RETURN(instruction.shape, NextShape());
    scope.shape_texts.push_back(scanner_.Since(shape_start));
    XLA_DEV_RETURN_IF_ERROR(ParseOperation(scope, instruction));
    return scope.by_name.emplace(name, &instruction).second ? absl::OkStatus()
                                                            : Repeated(start, name);
  }

  // From the opcode onwards.
  absl::Status ParseOperation(Scope& scope, HloInstruction& instruction) {
    const size_t start = scanner_.offset();
    XLA_DEV_ASSIGN_OR_RETURN(const std::string_view name, scanner_.ExpectWord("an opcode"));
    if (scanner_.Peek() != '(') return scanner_.Unexpected("'('");
    const std::optional<HloOpcode> opcode = OpcodeNamed(name);
    if (!opcode) unknown_opcodes_.emplace(name, start);
    if (!unknown_opcodes_.empty() || !unknown_types_.empty()) {
      XLA_DEV_RETURN_IF_ERROR(scanner_.SkipGroup());
      return SkipAttributes(scanner_);
    }

    instruction.opcode = *opcode;
    HloAttributes attributes;
    XLA_DEV_RETURN_IF_ERROR(ParseOperands(scope, instruction, attributes));
    XLA_DEV_ASSIGN_OR_RETURN(const bool has_more,
                             ParseAttributes(scanner_, *opcode, start, computations_, attributes));
    if (has_more || instruction.operands.empty()) {
      instruction.own_attributes = std::make_unique<HloAttributes>(std::move(attributes));
    }
    if (const absl::Status status = Verify(instruction); !status.ok()) {
      return scanner_.ErrorAt(start, fmt::format("{}: {}", name, Message(status)));
    }
    if (instruction.opcode == HloOpcode::kBitcast &&
        !BitcastIgnoresTiles(
            {instruction.operand_shape(0), scope.shape_texts[instruction.operands[0]->position]},
            {instruction.shape, scope.shape_texts.back()})) {
      return scanner_.ErrorAt(
          start,
          "this bitcast depends on the tiles in its layouts, which only the device that it was "
          "compiled for has; use the module from before optimisation");
    }
    int& depth = scope.computation.call_depth;
    for (const HloComputation* callee : instruction.attributes().called) {
      depth = std::max(depth, callee->call_depth + 1);
    }
    if (depth <= kDeepestCall) return absl::OkStatus();
    return scanner_.ErrorAt(start, fmt::format("the limit is {} nested calls", kDeepestCall));
  }

  absl::Status ParseOperands(Scope& scope, HloInstruction& instruction, HloAttributes& attributes) {
    XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("("));
    const size_t start = scanner_.offset();
    if (instruction.opcode == HloOpcode::kConstant) {
      XLA_DEV_ASSIGN_OR_RETURN(attributes.constant, ParseConstant(scanner_, instruction.shape));
    } else if (instruction.opcode == HloOpcode::kParameter) {
      XLA_DEV_ASSIGN_OR_RETURN(attributes.number, scanner_.Integer());
      if (!scope.parameters.emplace(attributes.number, &instruction).second) {
        return scanner_.ErrorAt(start, fmt::format("a second parameter {}", attributes.number));
      }
    } else {
      return scanner_.List(")", [&]() -> absl::Status {
        XLA_DEV_ASSIGN_OR_RETURN(instruction.operands.emplace_back(), ParseOperand(scope));
        return absl::OkStatus();
      });
    }
    return scanner_.Expect(")");
  }

  // A name, which older dumps put after the operand's shape.
  absl::StatusOr<const HloInstruction*> ParseOperand(const Scope& scope) {
    const size_t start = scanner_.offset();
    const bool has_shape = scanner_.Word().empty() ? scanner_.Touches('(') : scanner_.Touches('[');
    scanner_.Rewind(start);
    std::optional<Shape> shape;
    if (has_shape) {
      XLA_DEV_ASSIGN_OR_RETURN(shape, NextShape());
    }
    const size_t at = scanner_.offset();
    XLA_DEV_ASSIGN_OR_RETURN(const std::string_view name, scanner_.ExpectWord("an operand"));
    const auto found = scope.by_name.find(name);
    if (found == scope.by_name.end()) {
      return scanner_.ErrorAt(at, fmt::format("no instruction above is named {}", Quote(name)));
    }
    if (shape && !shape->IsCompatibleWith(found->second->shape)) {
      return scanner_.ErrorAt(start,
                              fmt::format("{} is {}", Quote(name), Brief(found->second->shape)));
    }
    return found->second;
  }

  absl::StatusOr<Shape> NextShape() {
    const size_t start = scanner_.offset();
    XLA_DEV_ASSIGN_OR_RETURN(Shape shape,
                             ParseShape(scanner_, [&](std::string_view what, size_t at) {
                               unknown_types_.emplace(what, at);
                             }));
    if (shape.is_array()) return shape;
    // Copies of one tuple compare equal at once, however large it is and however often it is
    // passed.
    return tuples_.try_emplace(scanner_.Since(start), std::move(shape)).first->second;
  }

  absl::Status Repeated(size_t offset, std::string_view name) const {
    return scanner_.ErrorAt(offset, fmt::format("the name {} is taken", Quote(name)));
  }

  absl::Status ListUnsupported() const {
    constexpr size_t kMostNamed = 200;  // More than XLA has.
    std::vector<std::string> parts;
    size_t first = std::string_view::npos;
    for (const auto& [kind, all] :
         {std::pair("opcode", &unknown_opcodes_), std::pair("type", &unknown_types_)}) {
      std::vector<std::string> names;
      for (const auto& [name, offset] : *all) {
        first = std::min(first, offset);
        if (names.size() < kMostNamed) names.emplace_back(name.substr(0, kMostNamed));
      }
      if (names.empty()) continue;
      parts.push_back(fmt::format("unsupported {}{}: {}", kind, names.size() > 1 ? "s" : "",
                                  Join(names, ", ")));
    }
    return Unimplemented("{}", Message(scanner_.ErrorAt(first, Join(parts, "; "))));
  }

  Scanner scanner_;
  std::shared_ptr<HloModule> module_ = std::make_shared<HloModule>();
  ComputationsByName computations_;
  absl::flat_hash_map<std::string_view, Shape> tuples_;  // By their text.
  Unsupported unknown_opcodes_;
  Unsupported unknown_types_;
  int64_t instructions_ = 0;
};

}  // namespace
}  // namespace hlo

absl::StatusOr<std::shared_ptr<const HloModule>> ParseHlo(std::string_view text,
                                                          std::string_view file_name) {
  const absl::StatusOr<std::optional<std::string>> graph = hlo::FindTorchXlaGraph(text);
  XLA_DEV_RETURN_IF_ERROR(Annotate(graph.status(), Printable(file_name)));
  auto module = hlo::Parser(*graph ? **graph : text, file_name).Parse();
  if (module.ok()) return module;
  if (const std::optional<std::string> other = hlo::DescribeOtherFormat(text)) {
    return InvalidArgument("{}: {}", Printable(file_name), *other);
  }
  return module;
}

absl::StatusOr<std::string> ReadHloFile(const std::string& path) {
  XLA_DEV_ASSIGN_OR_RETURN(std::string bytes, ReadFile(path, hlo::kLargestFile));
  return DecodeText(std::move(bytes));
}

}  // namespace xla_dev
