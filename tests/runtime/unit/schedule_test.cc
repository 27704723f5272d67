#include "xla_dev/compiler/schedule.h"

#include "tests/support/modules.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/parser.h"

namespace xla_dev {
namespace {

compiler::Schedule Of(const std::string& instructions, const CompileOptions& options = {}) {
  return Must(MakeSchedule(*MustParse("main { " + instructions + " }"), options));
}

compiler::Schedule OfFile(const std::string& name) {
  return Must(
      MakeSchedule(*MustParse(Must(ReadHloFile(TestData() / "hlo" / name / "module.hlo")))));
}

TEST(ScheduleTest, ChainsAndRowNormalisationsAreOneStepWithoutScratch) {
  for (const char* name : {"speed/axpy", "speed/chain", "speed/softmax", "speed/layer_norm",
                           "cases/opt_softmax", "cases/t2_gelu"}) {
    EXPECT_EQ(OfFile(name).steps.size(), 1) << name;
    EXPECT_EQ(OfFile(name).scratch_bytes, 0) << name;
  }
}

TEST(ScheduleTest, ScratchIsReusedOnceItsValueIsDead) {
  std::string text = "v0 = f32[64,64] parameter(0)\n";
  for (int i = 1; i <= 10; ++i) {
    text += fmt::format(
        "v{} = f32[64,64] dot(v{}, v0), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}\n",
        i, i - 1);
  }
  EXPECT_EQ(Of(text).scratch_bytes, 2 * 64 * 64 * 4);
  EXPECT_EQ(Of(text).lanes, 1);
}

TEST(ScheduleTest, WorkIsWhatIsLeftAfterDeadAndRepeatedInstructions) {
  const compiler::Work work =
      CountWork(Of(R"(x = f32[100] parameter(0)  unused = f32[1000] parameter(1)
      dead = f32[1000] tanh(unused)  half = f32[50] slice(x), slice={[0:50]}
      a = f32[50] tanh(half)  again = f32[50] tanh(half)  sum = f32[50] add(a, again))"));
  EXPECT_EQ(work.bytes, 2 * 50 * 4);
  EXPECT_EQ(work.flops, 2 * 50);

  EXPECT_EQ(CountWork(OfFile("speed/axpy")).bytes, 4 + 3 * (4 << 24));
  EXPECT_EQ(CountWork(OfFile("speed/mlp")).flops, 256.0 * 1024 * (2 * 2 * 1024 + 3));
}

TEST(ScheduleTest, AnAliasIsOnlyGrantedWhereTheOldValueIsNoLongerNeeded) {
  const auto granted = [](const std::string& rest) {
    return Of("x = f32[8,8] parameter(0)\n" + rest, {.aliases = {{0, 0}}}).aliases.size() == 1;
  };
  EXPECT_TRUE(granted("y = f32[8,8] add(x, x)"));
  EXPECT_TRUE(
      granted("d = f32[8,8] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}  y = "
              "f32[8,8] add(x, d)"));
  EXPECT_FALSE(
      granted("d = f32[8,8] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}"));
  EXPECT_FALSE(granted("t = f32[8,8] transpose(x), dimensions={1,0}  y = f32[8,8] add(x, t)"));
  EXPECT_FALSE(
      granted("y = f32[8,8] negate(x)  row = f32[1,8] slice(x), slice={[0:1], [0:8]}  all = "
              "(f32[8,8], f32[1,8]) tuple(y, row)"));
  EXPECT_FALSE(granted("y = s32[8,8] convert(x)"));
}

TEST(ScheduleTest, NamesAllThatTheCompilersLack) {
  EXPECT_ERROR(
      MakeSchedule(*MustParse(Must(ReadHloFile(TestData() / "hlo/cases/t3_scan/module.hlo")))),
      kUnimplemented, "dynamic-slice, dynamic-update-slice, while");
}

TEST(ScheduleTest, RefusesOptionsThatDoNotSuitTheModule) {
  const auto module = MustParse("main { x = f32[4] parameter(0) }");
  const Shape other = Must(Shape::Array(PrimitiveType::kF32, {5}));
  EXPECT_ERROR(MakeSchedule(*module, {.constants = {{0, Must(Literal::Create(other))}}}),
               kInvalidArgument);
  EXPECT_ERROR(MakeSchedule(*module, {.stored_parameters = {{0, other}}}), kInvalidArgument);
  EXPECT_ERROR(MakeSchedule(*module, {.stored_results = {{1, other}}}), kInvalidArgument);
}

}  // namespace
}  // namespace xla_dev
