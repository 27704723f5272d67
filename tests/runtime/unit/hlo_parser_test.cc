#include <random>

#include "tests/support/modules.h"
#include "xla_dev/base/files.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/evaluator.h"
#include "xla_dev/hlo/parser.h"

namespace xla_dev {
namespace {

absl::Status Read(const std::string& instructions) {
  return ParseHlo(
             "sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] add(a, b) }\n"
             "main { x = f32[2,3] parameter(0)  i = s32[] parameter(1)  z = f32[] constant(0)\n" +
                 instructions + "\n}",
             "m.hlo")
      .status();
}

TEST(HloParserTest, AnErrorShowsItsFileLineColumnAndText) {
  EXPECT_EQ(Message(Read("  y = f32[2,3] add(x, w)")),
            "m.hlo:3:23: no instruction above is named 'w'\n"
            "    y = f32[2,3] add(x, w)\n"
            "                        ^");
}

TEST(HloParserTest, NamesTheCauseOfEverySortOfMistake) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"y = f33[2] abs(x)", "expected a shape such as f32[2,3], found 'f33'"},
      {"y = f32[2,3] abs(x", "expected ',' or ')'"},
      {"y f32[2,3] abs(x)", "expected '='"},
      {"x = f32[2,3] abs(x)", "the name 'x' is taken"},
      {"y = f32[2,3]{0,0} abs(x)", "3:13"},
      {"y = f32[-1] abs(x)", "negative"},
      {"y = f32[99999999999999999999] abs(x)", "at most 64 bits"},
      {"y = f32[] parameter(0)", "a second parameter 0"},
      {"y = f32[] parameter(3)", "no parameter 2"},
      {"y = f32[2,3] abs(f32[3] x)", "'x' is f32[2,3]"},
      {"y = f32[2,3] abs(x), metadata={a=\"b}", "string never ends"},
      {"/* y", "comment never ends"},
      {"ROOT y = f32[] abs(z)  ROOT w = f32[] abs(z)", "a second ROOT"},
      {"y = s8[] constant(128)", "a value of type s8, found '128'"},
      {"y = u8[] constant(-1)", "a value of type u8"},
      {"y = s32[] constant(1.5)", "a value of type s32"},
      {"y = f32[2] constant({1})", "has 2 entries, but here are 1"},
      {"y = f32[2] constant({1, 2, 3})", "here are more"},
      {"y = f32[1000000000] constant({1})", "too short"},
      {"y = f32[99] constant({...})", "as_text('hlo')"},
      {"y = f32[3,2] abs(x)", "give f32[2,3], but its shape is written as f32[3,2]"},
      {"y = f32[2,3] add(x)", "takes 2 operands, not 1"},
      {"y = f32[2,3] add(x, z)", "operand 1 must be f32[2,3], not f32[]"},
      {"y = f32[2,3] and(x, x)", "not defined for f32"},
      {"y = s32[] tanh(i)", "not defined for s32"},
      {"y = pred[] compare(z, z)", "needs the attribute direction"},
      {"y = pred[] compare(z, z), direction=UP", "EQ, NE"},
      {"y = f32[2,3] select(x, x, x)", "must be pred[2,3]"},
      {"y = f32[5] reshape(x)", "6 elements"},
      {"y = f32[5] bitcast(x)", "differ in size"},
      {"y = f64[2] bitcast-convert(x)", "last dimension"},
      {"y = f32[3,2] transpose(x), dimensions={1,1}", "distinct"},
      {"y = f32[3,2] broadcast(x), dimensions={0,1}", "must be f32[3,2]"},
      {"y = f32[2,3] reverse(x), dimensions={2}", "below 2"},
      {"y = s32[2] iota(), iota_dimension=-1", "below 1"},
      {"y = f32[2,4] slice(x), slice={[0:2], [0:4]}", "no range of dimension 1"},
      {"y = f32[2,3] slice(x), slice={[0:2], [0:3:0]}", "no range"},
      {"y = f32[2,3] pad(x, z), padding=0_0", "2 entries"},
      {"y = f32[2,3] pad(x, z), padding=0_0x0_0_-1", "out of range"},
      {"y = f32[3,3] concatenate(x, z), dimensions={0}", "operand 1 must be"},
      {"y = f32[2,3] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
       "are {3}, but those"},
      {"y = f32[2] reduce(x, z), dimensions={1}, to_apply=main", "no computation above"},
      {"y = f32[2] reduce(x, i), dimensions={1}, to_apply=sum", "operand 1 must be f32[]"},
      {"y = f32[1,1] reduce-window(x, z), window={size=2x0}, to_apply=sum", "out of range"},
      {"y = f32[1,1] reduce-window(x, z), window={size=2}, to_apply=sum", "2 entries"},
      {"y = f32[1,1] reduce-window(x, z), window={step=2}, to_apply=sum", "size, stride, pad"},
      {"y = f32[] call(z, i), to_apply=sum", "parameter 1 of 'sum' is f32[], not s32[]"},
      {"y = f32[] while(z), condition=sum, body=sum", "takes 2 arguments"},
      {"y = f32[] conditional(i, z), false_computation=sum", "for each branch"},
      {"y = f32[] get-tuple-element(x), index=0", "no element 0"},
      {"y = f32[1,1] dynamic-slice(x, i), dynamic_slice_sizes={1,1}", "one start index for each"},
      {"y = f32[3,3] dynamic-slice(x, i, i), dynamic_slice_sizes={3,3}", "does not fit"},
      {"y = f32[3] gather(x, i), offset_dims={0}, collapsed_slice_dims={0}, start_index_map={2}, "
       "index_vector_dim=0, slice_sizes={1,3}",
       "start_index_map"},
  };
  for (const auto& [text, cause] : mistakes) {
    EXPECT_ERROR(Read(text), kInvalidArgument, cause) << text;
    EXPECT_ERROR(Read(text), kInvalidArgument, "m.hlo:") << text;
  }
}

TEST(HloParserTest, NamesAllThatIsUnsupportedAtOnce) {
  EXPECT_ERROR(Read(R"(a = c64[2] fft(x), fft_type=FFT, fft_length={3}
                       b = f32[<=2] convolution(a, x), window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->b01f
                       c = f32[] abs(b)
                       d = token[] all-reduce(c), replica_groups=mesh['a'=2] {'a'}, to_apply=sum
                       e = f32[] sort(c))"),
               kUnimplemented,
               "m.hlo:3:5: unsupported opcodes: all-reduce, convolution, fft, sort; unsupported "
               "types: arrays of dynamic size, c64, token");
}

TEST(HloParserTest, RecognisesOtherFormatsAndSaysHowToGetTheRightOne) {
  using namespace std::string_literals;
  for (const auto& [contents, kind] : std::vector<std::pair<std::string, std::string>>{
           {"module @jit_f attributes {mhlo.num_replicas = 1} {\n func.func public @main() {}\n}",
            "StableHLO"},
           {"#loc1 = loc(\"x\")\nmodule @jit_f {}", "StableHLO"},
           {"// saved\nfunc.func @main() {}", "StableHLO"},
           {"ML\xefR\r\0"s, "StableHLO"},
           {"\n\x05jit_f\x12\x06main.3\x1a", "HloModuleProto"},
           {"name: \"jit_f\"\nentry_computation_name: \"main\"", "protocol buffer"},
           {"{ lambda ; a:f32[]. let  in (a,) }", "jaxpr"},
           {" \n", "empty"}}) {
    EXPECT_ERROR(ParseHlo(contents), kInvalidArgument, kind);
    EXPECT_ERROR(ParseHlo(contents), kInvalidArgument, "as_text('hlo')");
  }
}

TEST(HloParserTest, ReadsOldAndOptimisedSyntax) {
  const auto module = MustParse(
      "// A comment\r\nHloModule m, input_output_alias={ {}: (0, {}, may-alias) }\r\n"
      "ENTRY %main (p: f32[2]) -> (f32[2], (s32[], f16[])) {\r\n"
      "  %p = f32[2]{0:T(128)S(1)} parameter(0), sharding={devices=[2]<=[2]}, "
      "metadata={op_name=\"a}\\\"//\"}\r\n"
      "  %ROOT = (s32[], f16[]) constant((-7, -nan(0x1)))\r\n"
      "  %n = f32[2] {0} negate(f32[2]{0} %p), control-predecessors={%p}\r\n"
      "  ROOT %t = (f32[2], /*index=1*/(s32[], f16[])) tuple(%n, /*index=1*/(s32[], f16[]) "
      "%ROOT)\r\n"
      "  %dead = f32[] constant(1e+30)\r\n"
      "}, execution_thread=\"main\"\r\n");
  const Literals arguments = RandomArguments(*module);
  const Literals results = Must(Evaluate(*module, arguments));
  EXPECT_EQ(results[0].data<float>()[1], -arguments[0].data<float>()[1]);
  EXPECT_EQ(results[1].data<int32_t>()[0], -7);
}

TEST(HloParserTest, DecodesByteOrderMarksAndUtf16) {
  using namespace std::string_literals;
  EXPECT_EQ(DecodeText("\xef\xbb\xbfx"), "x");
  EXPECT_EQ(DecodeText("\xff\xfex\0\xb5\0\x3d\xd8\x00\xde"s), "xµ😀");
  EXPECT_EQ(DecodeText("\xfe\xff\0x\xd8\x3d"s), "x\uFFFD");
}

TEST(HloParserTest, RefusesWhatIsPastItsLimits) {
  EXPECT_ERROR(Read("y = " + std::string(100'000, '(')), kInvalidArgument, "64 nested tuples");
  EXPECT_ERROR(Read("y = f32[1073741824,1073741824] abs(x)"), kInvalidArgument,
               "limit on an array");
  std::string ones;
  for (int i = 0; i < 40; ++i) ones += "1,";
  EXPECT_ERROR(Read("y = f32[" + ones + "1] reshape(z)"), kInvalidArgument, "32 dimensions");

  std::string calls = "c0 { x = f32[] parameter(0) }\n";
  for (int i = 1; i < 300; ++i) {
    calls += fmt::format(
        "c{0} {{ x = f32[] parameter(0)  y = f32[] call(x), to_apply=c{1}  z = f32[] call(y), "
        "to_apply=c{1} }}\n",
        i, i - 1);
    if (i == 60) {
      EXPECT_ERROR(ParseHlo(calls), kInvalidArgument, "with its calls written out");
    }
    if (i != 21) continue;
    const auto doubling = MustParse(calls);
    EXPECT_ERROR(MakeSchedule(*doubling), kUnimplemented, "1000000 instructions");
    EXPECT_ERROR(Evaluate(*doubling, RandomArguments(*doubling), {.time = kMillisecond}),
                 kDeadlineExceeded);
  }
  EXPECT_ERROR(ParseHlo(calls), kInvalidArgument, "200 nested calls");
}

// Whatever the reader lets through must be safe to evaluate and to compile.
TEST(HloParserTest, SurvivesDamagedModules) {
  const std::vector<CorpusCase> corpus = LoadCorpus();
  const std::vector<std::string> pieces = {"0",    "1",  "2",  "3", "-1", "9223372036854775807",
                                           ",",    "{",  "}",  "(", ")",  "[",
                                           "]",    "\"", "/*", "%", "s8", "f64",
                                           "pred", " "};
  const char* const wanted = std::getenv("XLA_DEV_TEST_DAMAGE");
  std::mt19937_64 random(1);
  int accepted = 0;
  for (int trial = 0; trial < (wanted != nullptr ? std::atoi(wanted) : 6000); ++trial) {
    std::string text = corpus[trial % corpus.size()].text;
    for (size_t edits = 1 + random() % 2; edits > 0; --edits) {
      const size_t at = random() % text.size();
      const size_t digit = std::min(text.find_first_of("0123456789", at), text.size() - 1);
      const std::string& piece = pieces[random() % pieces.size()];
      switch (random() % 5) {
        case 0:
          text.insert(at, text.substr(random() % text.size(), random() % 30));
          break;
        case 1:
          text.replace(at, random() % 4, piece);
          break;
        case 2:
          text[at] = static_cast<char>(random());
          break;
        default:
          text.replace(digit, 1, pieces[random() % 6]);
      }
    }
    const auto module = ParseHlo(text);
    if (!module.ok()) {
      EXPECT_THAT(Message(module.status()), testing::StartsWith("<text>:"));
      continue;
    }
    accepted += 1;
    MakeSchedule(**module).IgnoreError();
    const auto is_small = [](const Shape& shape) { return shape.byte_size() < 1'000'000; };
    if (!std::ranges::all_of((*module)->ParameterArrays(), is_small)) continue;
    Evaluate(**module, RandomArguments(**module), {.time = 20 * kMillisecond, .memory = 10'000'000})
        .IgnoreError();
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace xla_dev
