#include <cmath>
#include <cstdlib>

#include "tests/support/device_test.h"
#include "tests/support/modules.h"
#include "tests/support/random_program.h"
#include "xla_dev/hlo/evaluator.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/runtime/compile_program.h"

namespace xla_dev {
namespace {

using enum PrimitiveType;

constexpr const char* kReducers = R"(
sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] add(a, b) }
max { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] maximum(a, b) }
)";

class CompilerTest : public XlaDeviceTest {
 protected:
  bool on_host() { return executor().description().runs_on_host; }

  int Programs() {
    const char* const wanted = std::getenv("XLA_DEV_TEST_PROGRAMS");
    return wanted != nullptr ? std::atoi(wanted) : on_host() ? 300 : 12;
  }

  static std::vector<DeviceMemory> Regions(const std::vector<Tensor>& tensors) {
    std::vector<DeviceMemory> regions;
    for (const Tensor& tensor : tensors) regions.push_back(Must(DeviceMemoryFromTensor(tensor)));
    return regions;
  }
};

TEST_F(CompilerTest, GivesXlasResultsForTheCorpus) {
  const auto device = MakeDevice();
  for (const CorpusCase& one : LoadCorpus()) {
    const absl::StatusOr<Literals> results =
        RunCompiled(*device, MustParse(one.text), one.arguments);
    if (one.compiles()) {
      EXPECT_TRUE(AreClose(one.results, results)) << one.name;
    } else {
      EXPECT_ERROR(results, kUnimplemented, "the compiler lacks") << one.name;
    }
  }
}

TEST_F(CompilerTest, AgreesWithTheEvaluatorOnRandomPrograms) {
  const auto device = MakeDevice({.stream_mode = StreamMode::kMulti});
  for (int seed = 0; seed < Programs(); ++seed) {
    ASSERT_TRUE(CompiledMatchesEvaluated(*device,
                                         RandomProgram(seed, on_host() ? 5 + seed % 40 : 40), seed))
        << "seed " << seed;
  }
}

// The first result of each parameter's shape becomes that parameter's new value.
TEST_F(CompilerTest, AgreesWithTheEvaluatorWhenResultsOverwriteParameters) {
  const auto device = MakeDevice({.stream_mode = StreamMode::kMulti});
  const auto context = Must(device->GetDeviceContext());
  int left = Programs() / 2;
  for (int seed = 0; left > 0; ++seed) {
    ASSERT_LT(seed, 20 * Programs()) << "hardly any wish is granted";
    const auto module = MustParse(RandomProgram(seed, 3 + seed % 12));
    const Literals arguments = RandomArguments(*module, seed);
    const Literals expected = Must(Evaluate(*module, arguments));
    CompileOptions options;
    for (size_t pair = 0; pair < arguments.size() * expected.size(); ++pair) {
      options.aliases.push_back({pair / expected.size(), pair % expected.size()});
    }
    if (Must(MakeSchedule(*module, options)).aliases.empty()) continue;
    left -= 1;
    const auto executable = Must(Executable::Compile(backend(), 0, *module, options));

    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    for (const Literal& argument : arguments) {
      inputs.push_back(Must(context->ToDevice(Must(Tensor::FromLiteral(argument)))));
    }
    for (const Shape& shape : module->ResultArrays()) {
      outputs.push_back(
          Must(context->ToDevice(Must(Tensor::FromLiteral(PatternLiteral(shape, seed))))));
    }
    for (const Alias alias : executable->aliases()) outputs[alias.result] = inputs[alias.parameter];
    const RunOptions run{.stream = &context->compute_stream(),
                         .allocator = &allocator(),
                         .stream_borrower = backend().stream_borrower()};
    ASSERT_OK(executable->Enqueue(Regions(inputs), Regions(outputs), run).status);
    ASSERT_OK(device->Sync());

    Literals results;
    for (const Tensor& output : outputs) {
      results.push_back(Must(Must(context->ToHost(output)).AsLiteral(output.shape())));
    }
    ASSERT_TRUE(AreClose(expected, results)) << "seed " << seed;
  }
}

TEST_F(CompilerTest, CountsPastThirtyTwoBits) {
  const Literals results = Must(RunCompiled(*MakeDevice(), MustParse(R"(main {
    all = s64[6000000000] iota(), iota_dimension=0
    back = s64[6000000000] reverse(all), dimensions={0}
    few = s64[3] slice(back), slice={[0:6000000000:2500000000]}
  })"),
                                            {}));
  const std::span<int64_t> few = results[0].data<int64_t>();
  EXPECT_EQ(std::vector(few.begin(), few.end()),
            (std::vector<int64_t>{5'999'999'999, 3'499'999'999, 999'999'999}));
}

TEST_F(CompilerTest, AgreesWithTheEvaluatorOnAwkwardValuesOfEveryType) {
  const auto device = MakeDevice();
  for (int type = 0; type <= static_cast<int>(kF64); ++type) {
    EXPECT_TRUE(ElementwiseMatchesEvaluated(*device, static_cast<PrimitiveType>(type)));
  }
}

TEST_F(CompilerTest, ExpTanhAndErfAreRightToTheirLastBitsAndSaturateExactly) {
  const Literals results = Must(RunCompiled(*MakeDevice(), MustParse(R"(main {
    i = f32[160001] iota(), iota_dimension=0
    step = f32[] constant(0.001)
    steps = f32[160001] broadcast(step), dimensions={}
    from = f32[] constant(-80)
    froms = f32[160001] broadcast(from), dimensions={}
    way = f32[160001] multiply(i, steps)
    x = f32[160001] add(way, froms)
    e = f32[160001] exponential(x)
    t = f32[160001] tanh(x)
    r = f32[160001] erf(x)
    all = (f32[160001], f32[160001], f32[160001], f32[160001]) tuple(x, e, t, r)
  })"),
                                            {}));
  for (size_t i = 0; i < results[0].data<float>().size(); ++i) {
    const double x = results[0].data<float>()[i];
    for (const auto& [result, exact] :
         {std::pair(1, std::exp(x)), {2, std::tanh(x)}, {3, std::erf(x)}}) {
      const double error = std::abs(exact) == 1 ? 0 : 4e-7 * std::abs(exact);
      ASSERT_NEAR(results[result].data<float>()[i], exact, error)
          << "result " << result << " at " << x;
    }
  }
}

TEST_F(CompilerTest, NormalisesRowsOfEveryLength) {
  const auto device = MakeDevice();
  for (const auto& [rows, length] :
       {std::pair(700, 3), {37, 100}, {5, 129}, {300, 1025}, {3, 4096}, {2, 10'001}}) {
    EXPECT_TRUE(CompiledMatchesEvaluated(*device, kReducers + fmt::format(R"(main {{
      x = f32[{0},{1}] parameter(0)
      low = f32[] constant(-inf)
      zero = f32[] constant(0)
      top = f32[{0}] reduce(x, low), dimensions={{1}}, to_apply=max
      tops = f32[{0},{1}] broadcast(top), dimensions={{0}}
      shifted = f32[{0},{1}] subtract(x, tops)
      e = f32[{0},{1}] exponential(shifted)
      total = f32[{0}] reduce(e, zero), dimensions={{1}}, to_apply=sum
      totals = f32[{0},{1}] broadcast(total), dimensions={{0}}
      scaled = f32[{0},{1}] multiply(e, totals)
      columns = f32[{1}] reduce(e, zero), dimensions={{0}}, to_apply=sum
      all = (f32[{0},{1}], f32[{0}], f32[{1}]) tuple(scaled, total, columns)
    }})",
                                                                          rows, length)));
  }
}

TEST_F(CompilerTest, KeepsALongSumAccurate) {
  const auto module = MustParse(kReducers + std::string(R"(main {
    x = f32[] parameter(0)
    many = f32[3000001] broadcast(x), dimensions={}
    zero = f32[] constant(0)
    total = f32[] reduce(many, zero), dimensions={0}, to_apply=sum
  })"));
  const Literal scalar = Must(Literal::Create(ArrayShape(kF32, {})));
  scalar.data<float>()[0] = 0.1F;
  EXPECT_NEAR(Must(RunCompiled(*MakeDevice(), module, {scalar}))[0].data<float>()[0], 300000.1, 1);
}

TEST_F(CompilerTest, MultipliesMatricesPastEveryBlockEdgeInEveryOrientation) {
  const auto device = MakeDevice();
  for (const char* type : {"f32", "f64", "f16", "bf16"}) {
    EXPECT_TRUE(CompiledMatchesEvaluated(*device, fmt::format(R"(main {{
      a_whole = s8[2,295,259] parameter(0)
      b_whole = s8[2,259,133] parameter(1)
      a = {0}[2,295,259] convert(a_whole)
      b = {0}[2,259,133] convert(b_whole)
      plain = {0}[2,295,133] dot(a, b), lhs_batch_dims={{0}}, rhs_batch_dims={{0}}, lhs_contracting_dims={{2}}, rhs_contracting_dims={{1}}
      few = {0}[2,7,259] slice(a), slice={{[0:2], [3:10], [0:259]}}
      transposed = {0}[2,133,7] dot(b, few), lhs_batch_dims={{0}}, rhs_batch_dims={{0}}, lhs_contracting_dims={{1}}, rhs_contracting_dims={{2}}
      backwards = {0}[2,7,259] reverse(few), dimensions={{2}}
      strided = {0}[2,7,133] dot(backwards, b), lhs_batch_dims={{0}}, rhs_batch_dims={{0}}, lhs_contracting_dims={{2}}, rhs_contracting_dims={{1}}
      all = ({0}[2,295,133], {0}[2,133,7], {0}[2,7,133]) tuple(plain, transposed, strided)
    }})",
                                                              type)));
  }
}

TEST_F(CompilerTest, IndependentBranchesMeetAgainOnSeveralStreams) {
  const std::string text = R"(main {
    x = s32[600,500] parameter(0)
    y = s32[500,601] parameter(1)
    z = s32[300000] parameter(2)
    a = s32[600,500] multiply(x, x)
    b = s32[500,601] negate(y)
    c = s32[300000] abs(z)
    flat_a = s32[300000] reshape(a)
    flat_b = s32[300500] reshape(b)
    most_b = s32[300000] slice(flat_b), slice={[0:300000]}
    back_c = s32[300000] reverse(c), dimensions={0}
    ab = s32[300000] add(flat_a, most_b)
    cc = s32[300000] add(c, back_c)
    abc = s32[300000] subtract(ab, cc)
  })";
  ASSERT_GT(Must(MakeSchedule(*MustParse(text))).lanes, 1);
  const auto device = MakeDevice({.stream_mode = StreamMode::kMulti});
  for (int seed = 0; seed < 3; ++seed) EXPECT_TRUE(CompiledMatchesEvaluated(*device, text, seed));
}

TEST_F(CompilerTest, SplitsAChainThatIsTooLongForOneKernel) {
  std::string text = "main { v0 = u32[100] parameter(0)\n";
  for (int i = 1; i <= 600; ++i) {
    text +=
        fmt::format("v{} = u32[100] {}(v{}, v{})\n", i, i % 2 == 0 ? "xor" : "add", i - 1, i / 2);
  }
  EXPECT_TRUE(CompiledMatchesEvaluated(*MakeDevice(), text + "}"));
}

TEST_F(CompilerTest, HonoursHowTheDeviceStoresTensors) {
  const auto column_major = [](const Shape& logical) {
    return Shape::Array(logical.element_type(), logical.dimensions(),
                        Layout::ColumnMajor(logical.rank()));
  };
  const auto in_pairs = [](const Shape& logical) {
    const int64_t count = logical.element_count();
    return Shape::Array(logical.element_type(), {count % 2 == 0 ? count / 2 : count, 2 - count % 2},
                        Layout::ColumnMajor(2));
  };
  for (const ShapeRepresentationFn& store : {ShapeRepresentationFn(column_major), {in_pairs}}) {
    const auto device = MakeDevice({.shape_representation_fn = store});
    for (int seed = 0; seed < (on_host() ? 30 : 1); ++seed) {
      EXPECT_TRUE(CompiledMatchesEvaluated(*device, RandomProgram(seed, 15), seed));
    }
  }
}

TEST_F(CompilerTest, AModuleWithTuplesAndLayoutsRunsAsALocalExecutableOnEveryDevice) {
  const auto module = MustParse(R"(main {
    pair = (s32[2,3]{0,1}, (s32[3])) parameter(0)
    x = s32[2,3]{0,1} get-tuple-element(pair), index=0
    bias = s32[2,3] constant({{1, 2, 3}, {4, 5, 6}})
    sum = s32[2,3]{0,1} add(x, bias)
    rest = (s32[3]) get-tuple-element(pair), index=1
    out = ((s32[3]), s32[2,3]{0,1}) tuple(rest, sum)
  })");
  const LocalExecutable executable(backend(), 0, Must(CompileProgram(backend(), 0, module)));
  const Literal pair = PatternLiteral(module->entry->parameters[0]->shape, 1);
  const Literals expected =
      Must(Evaluate(*module, Literals{Must(pair.Element({0})), Must(pair.Element({1, 0}))}));
  const TransferManager& transfers = backend().transfer_manager();
  for (const int ordinal : backend().ordinals()) {
    if (!Must(backend().DevicesEquivalent(0, ordinal))) continue;
    Stream& stream = NewStream(ordinal);
    CachingAllocator* const memory = Must(backend().allocator(ordinal));
    const ScopedShapedBuffer argument =
        Must(transfers.AllocateScopedShapedBuffer(pair.shape(), *memory));
    ASSERT_OK(transfers.TransferLiteralToDevice(stream, pair, argument));
    const ScopedShapedBuffer result =
        Must(executable.Run(std::array{&argument}, {.stream = &stream, .allocator = memory}));
    const Literal got = Must(transfers.TransferLiteralFromDevice(stream, result));
    EXPECT_TRUE(SameBytes(Must(got.Element({0, 0})), expected[0]));
    EXPECT_TRUE(SameBytes(Must(Must(got.Element({1})).Relayout(expected[1].shape())), expected[1]));
  }
}

}  // namespace
}  // namespace xla_dev
