#include "tests/support/modules.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "xla_dev/base/files.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/hlo/evaluator.h"
#include "xla_dev/hlo/parser.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/shape/closeness.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/shape/npy.h"
#include "xla_dev/shape/random_literal.h"

namespace xla_dev {
namespace {

namespace fs = std::filesystem;

Literals LoadArrays(const fs::path& folder, const char* stem) {
  Literals arrays;
  for (fs::path path; fs::exists(path = folder / fmt::format("{}{}.npy", stem, arrays.size()));) {
    arrays.push_back(Must(ParseNpy(Must(ReadFile(path, kGiB)))));
  }
  return arrays;
}

std::vector<Bits> AwkwardValues(PrimitiveType type) {
  std::vector<Bits> values = {LowestValue(type), HighestValue(type)};
  if (!IsFloat(type)) {
    for (const int64_t number :
         {0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 100, 16777217, -1, -2, -7}) {
      values.push_back(FromInteger(type, number));
    }
    return values;
  }
  values.insert(values.end(), {1, HighestValue(type) - 1});  // The least and the greatest.
  for (const double number :
       {0.0,  1e-20, 1e-5, 0.3,   0.5,   0.75,  1.0,   1.5, 2.5, 3.0,  19.0,
        79.0, 87.5,  88.5, 104.0, 200.0, 708.0, 999.0, 5e4, 3e9, 1e19, double{NAN}}) {
    values.insert(values.end(), {FromDouble(type, number), FromDouble(type, -number)});
  }
  return values;
}

testing::AssertionResult MatchesOn(XlaDevice& device, const std::string& text,
                                   const Literals& arguments) {
  const auto module = MustParse(text);
  return AreClose(Must(Evaluate(*module, arguments)), RunCompiled(device, module, arguments))
         << "\n"
         << text;
}

}  // namespace

std::shared_ptr<const HloModule> MustParse(const std::string& text) { return Must(ParseHlo(text)); }

fs::path TestData() {
  const char* const folder = std::getenv("XLA_DEV_TEST_DATA");
  return folder != nullptr ? folder : XLA_DEV_TEST_DATA;
}

std::vector<CorpusCase> LoadCorpus() {
  std::vector<CorpusCase> cases;
  for (const fs::path& folder : fs::directory_iterator(TestData() / "hlo/cases")) {
    cases.push_back({folder.filename(), Must(ReadHloFile(folder / "module.hlo")),
                     LoadArrays(folder, "arg"), LoadArrays(folder, "out")});
  }
  std::ranges::sort(cases, {}, &CorpusCase::name);
  EXPECT_GE(cases.size(), 40);
  return cases;
}

Literals RandomArguments(const HloModule& module, uint64_t seed) {
  Literals arguments;
  for (const Shape& shape : module.ParameterArrays()) {
    const Literal& argument =
        arguments.emplace_back(Must(RandomLiteral(shape, 1000 * seed + arguments.size())));
    const int width = ByteWidth(shape.element_type());
    for (int64_t i = 0; IsInteger(shape.element_type()) && i < shape.element_count(); ++i) {
      StoreElement(argument.bytes().data(), width, i,
                   LoadElement(argument.bytes().data(), width, i) - 2);
    }
  }
  return arguments;
}

testing::AssertionResult AreClose(const Literals& expected,
                                  const absl::StatusOr<Literals>& actual) {
  if (!actual.ok()) return testing::AssertionFailure() << actual.status();
  if (actual->size() != expected.size()) {
    return testing::AssertionFailure() << actual->size() << " results";
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    const Shape& shape = expected[i].shape();
    if (shape != (*actual)[i].shape()) {
      return testing::AssertionFailure()
             << "result " << i << " is " << (*actual)[i].shape().ToString();
    }
    const Deviation deviation =
        FindDeviation(shape.element_type(), expected[i].bytes(), (*actual)[i].bytes(),
                      Tolerance(shape.element_type()));
    if (deviation.count > 0) {
      return testing::AssertionFailure() << "result " << i << ": " << deviation.first;
    }
  }
  return testing::AssertionSuccess();
}

absl::StatusOr<Literals> RunCompiled(XlaDevice& device,
                                     const std::shared_ptr<const HloModule>& module,
                                     const Literals& arguments) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  OpValues inputs;
  for (const Literal& argument : arguments) {
    XLA_DEV_ASSIGN_OR_RETURN(inputs.emplace_back(),
                             context->ToDevice(Must(Tensor::FromLiteral(argument))));
  }
  CompilationCache cache(context->shared().backend);
  XLA_DEV_ASSIGN_OR_RETURN(
      const OpValues outputs,
      LocalLaunch(cache, Function::FromModule(module)).Compute(device, inputs));
  Literals results;
  for (const OpValue& output : outputs) {
    XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, context->ToHost(std::get<Tensor>(output)));
    results.push_back(Must(on_host.AsLiteral(on_host.shape())));
  }
  return results;
}

testing::AssertionResult CompiledMatchesEvaluated(XlaDevice& device, const std::string& text,
                                                  uint64_t seed) {
  return MatchesOn(device, text, RandomArguments(*MustParse(text), seed));
}

testing::AssertionResult ElementwiseMatchesEvaluated(XlaDevice& device, PrimitiveType type) {
  const std::vector<Bits> values = AwkwardValues(type);
  const int64_t count = std::ssize(values) * std::ssize(values);
  const Shape shape = Must(Shape::Array(type, {count}));
  const Literals arguments = {Must(Literal::Create(shape)), Must(Literal::Create(shape))};
  for (int64_t i = 0; i < count; ++i) {
    StoreElement(arguments[0].bytes().data(), ByteWidth(type), i, values[i % values.size()]);
    StoreElement(arguments[1].bytes().data(), ByteWidth(type), i, values[i / values.size()]);
  }

  std::string text =
      fmt::format("main {{\nx = {0} parameter(0)\ny = {0} parameter(1)\n", shape.ToString());
  std::vector<std::string> shapes;
  std::vector<std::string> names;
  const auto add = [&](PrimitiveType result, const std::string& operation) {
    shapes.push_back(fmt::format("{}[{}]", TypeName(result), count));
    names.push_back(fmt::format("result{}", names.size()));
    text += fmt::format("{} = {} {}\n", names.back(), shapes.back(), operation);
  };
  for (auto opcode = HloOpcode{}; IsElementwise(opcode);
       opcode = static_cast<HloOpcode>(static_cast<int>(opcode) + 1)) {
    if (!TakesType(opcode, type) || OperandCount(opcode) == 3 || opcode == HloOpcode::kCompare) {
      continue;
    }
    add(opcode == HloOpcode::kIsFinite ? PrimitiveType::kPred : type,
        fmt::format("{}({})", OpcodeName(opcode), OperandCount(opcode) == 1 ? "x" : "x, y"));
  }
  for (const char* direction :
       {"EQ", "NE", "LT", "LE", "GT", "GE", "LT, type=TOTALORDER", "EQ, type=TOTALORDER"}) {
    add(PrimitiveType::kPred, fmt::format("compare(x, y), direction={}", direction));
  }
  for (int to = 0; to <= static_cast<int>(PrimitiveType::kF64); ++to) {
    add(static_cast<PrimitiveType>(to), "convert(x)");
  }
  return MatchesOn(
      device, fmt::format("{}all = ({}) tuple({})\n}}", text, Join(shapes, ","), Join(names, ",")),
      arguments);
}

}  // namespace xla_dev
