#include "xla_dev/hlo/evaluator.h"

#include <cmath>

#include "tests/support/modules.h"
#include "xla_dev/hlo/check_results.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/shape/float16.h"

namespace xla_dev {
namespace {

// The elements of the last instruction.
std::string Values(const std::string& instructions) {
  const Literal result = Must(Evaluate(*MustParse("main { " + instructions + " }"), {}))[0];
  const PrimitiveType type = result.shape().element_type();
  std::string text;
  for (int64_t i = 0; i < result.shape().element_count(); ++i) {
    text += (i > 0 ? " " : "") +
            FormatElement(type, LoadElement(result.bytes().data(), ByteWidth(type), i));
  }
  return text;
}

TEST(EvaluatorTest, GivesXlasResultsForTheCorpus) {
  for (const CorpusCase& one : LoadCorpus()) {
    EXPECT_TRUE(AreClose(one.results, Evaluate(*MustParse(one.text), one.arguments))) << one.name;
  }
}

TEST(EvaluatorTest, KnowsTheCornersOfRoundingAndSigns) {
  const std::string x = "x = f32[6] constant({-2.5, -0.5, -0, 1.5, inf, nan})  y = ";
  EXPECT_EQ(Values(x + "f32[6] round-nearest-even(x)"), "-2 -0 -0 2 inf nan");
  EXPECT_EQ(Values(x + "f32[6] round-nearest-afz(x)"), "-3 -1 -0 2 inf nan");
  EXPECT_EQ(Values(x + "f32[6] sign(x)"), "-1 -1 -0 1 1 nan");
  EXPECT_EQ(Values(x + "pred[6] is-finite(x)"), "true true true true false false");
  EXPECT_EQ(Values(x + "pred[6] convert(x)"), "true true false true true true");
}

TEST(EvaluatorTest, KnowsTheCornersOfIntegers) {
  const std::string operands =
      "x = s8[5] constant({-128, -1, -1, 3, 1})  n = s8[5] constant({1, 8, -3, 5, -1})  y = s8[5] ";
  EXPECT_EQ(Values(operands + "shift-right-arithmetic(x, n)"), "-64 -1 -1 0 0");
  EXPECT_EQ(Values(operands + "shift-right-logical(x, n)"), "64 0 0 0 0");
  EXPECT_EQ(Values(operands + "shift-left(x, n)"), "0 0 0 96 0");
  EXPECT_EQ(Values(operands + "power(x, n)"), "-128 1 -1 -13 1");
  EXPECT_EQ(Values("x = s64[] constant(-9223372036854775808)  m = s64[] constant(-1)  y = s64[] "
                   "divide(x, m)"),
            "-9223372036854775808");
  EXPECT_EQ(Values("x = f32[3] constant({-1, 1e30, nan})  y = u64[3] convert(x)"),
            "0 18446744073709551615 0");
}

TEST(EvaluatorTest, ABitcastGoesByLayoutAndAReshapeDoesNot) {
  const std::string x = "x = s32[2,3]{0,1} constant({{1, 2, 3}, {4, 5, 6}})  y = ";
  EXPECT_EQ(Values(x + "s32[6] reshape(x)"), "1 2 3 4 5 6");
  EXPECT_EQ(Values(x + "s32[6] bitcast(x)"), "1 4 2 5 3 6");
  EXPECT_EQ(Values("x = u16[1] constant({258})  y = u8[1,2] bitcast-convert(x)"), "2 1");
}

TEST(EvaluatorTest, EveryHalfFloatSurvivesARoundTripAndTiesGoToEven) {
  for (uint32_t bits = 0; bits < 0x7c00; ++bits) {
    const float value = F16ToFloat(bits);
    ASSERT_EQ(FloatToF16(-value), bits | 0x8000);
    const float middle = (value + (bits == 0x7bff ? 65536 : F16ToFloat(bits + 1))) / 2;
    ASSERT_EQ(FloatToF16(middle), bits + bits % 2);
    ASSERT_EQ(FloatToF16(std::nextafter(middle, 0.0F)), bits);
  }
  EXPECT_EQ(F16ToFloat(1), 0x1p-24);
  EXPECT_EQ(F16ToFloat(0x7bff), 65504);
  EXPECT_EQ(Bf16ToFloat(FloatToBf16(1 + 0x1p-8)), 1);
  EXPECT_TRUE(std::isnan(Bf16ToFloat(FloatToBf16(BitCast<float>(0x7f800001U)))));
  EXPECT_TRUE(std::isnan(F16ToFloat(FloatToF16(BitCast<float>(0x7f800001U)))));
}

TEST(EvaluatorTest, StopsAtItsLimits) {
  const auto endless = MustParse(R"(
    yes { x = s32[] parameter(0)  t = pred[] constant(true) }
    same { x = s32[] parameter(0) }
    main { x = s32[] constant(0)  w = s32[] while(x), condition=yes, body=same })");
  EXPECT_ERROR(Evaluate(*endless, {}, {.time = kMillisecond}), kDeadlineExceeded);

  // Two of these values are alive at a time.
  const auto chain = MustParse(
      "main { a = s32[1000] iota(), iota_dimension=0  b = s32[1000] abs(a)  c = s32[1000] abs(b) "
      "}");
  EXPECT_OK(Evaluate(*chain, {}, {.memory = 8000}));
  EXPECT_ERROR(Evaluate(*chain, {}, {.memory = 7999}), kResourceExhausted, "limit");
}

TEST(EvaluatorTest, UpdatesInPlaceOnlyWhatNothingElseNeeds) {
  const auto with_root = [](const std::string& root) {
    return MustParse(R"(main {
      x = s32[1000] iota(), iota_dimension=0
      at = s32[] constant(1)
      part = s32[1] constant({-5})
      y = s32[1000] dynamic-update-slice(x, part, at)
    )" + root + "}");
  };
  EXPECT_OK(Evaluate(*with_root("z = s32[2] slice(y), slice={[0:2]}"), {}, {.memory = 5000}));
  EXPECT_EQ(Must(Evaluate(*with_root("z = s32[1000] subtract(x, y)"), {}))[0].data<int32_t>()[1],
            6);
}

TEST(CheckResultsTest, RefusesZerosForResultsThatAreSmall) {
  const auto module = MustParse(R"(main {
    x = f32[100] parameter(0)
    k = f32[] constant(1e-9)
    ks = f32[100] broadcast(k), dimensions={}
    y = f32[100] multiply(x, ks)
  })");
  const Literals zeros = {Must(Literal::Create(module->ResultArrays()[0]))};
  EXPECT_ERROR(CheckResults(*module, RandomArguments(*module), zeros), kDataLoss, "result 0");
}

TEST(CheckResultsTest, AcceptsWhatRoundingExplainsAndNothingElse) {
  const auto module = MustParse(R"(main {
    x = f32[1000] parameter(0)
    k = f32[] constant(1000)
    ks = f32[1000] broadcast(k), dimensions={}
    kx = f32[1000] multiply(x, ks)
    wild = f32[1000] sine(kx)
    tame = f32[1000] sine(x)
    whole = s32[1000] convert(x)
    all = (f32[1000], f32[1000], s32[1000]) tuple(wild, tame, whole)
  })");
  const Literals arguments = RandomArguments(*module);
  const auto check_with = [&](size_t result, auto error) {
    const Literals results = Must(Evaluate(*module, arguments));
    results[result].template data<decltype(error)>()[7] += error;
    return CheckResults(*module, arguments, results);
  };
  EXPECT_OK(check_with(0, 1e-3F));
  EXPECT_OK(check_with(1, 1e-6F));
  EXPECT_ERROR(check_with(0, 0.5F), kDataLoss, "result 0");
  EXPECT_ERROR(check_with(0, NAN), kDataLoss, "is nan");
  EXPECT_ERROR(check_with(1, 1e-3F), kDataLoss, "1 of 1000 elements: element 7");
  EXPECT_ERROR(check_with(2, 1), kDataLoss, "result 2");
}

}  // namespace
}  // namespace xla_dev
