#include <numeric>
#include <thread>

#include "tests/support/launch_test.h"
#include "xla_dev/jit/uncompiled.h"

namespace xla_dev {
namespace {

constexpr const char* kUncompilable =
    "x = T parameter(0)  at = s32[] constant(1)  one = u32[1] dynamic-slice(x, at), "
    "dynamic_slice_sizes={1}";

uint64_t AddressOf(const std::shared_ptr<Variable>& variable) {
  return Must(DeviceMemoryFromTensor(Must(variable->Read()))).address;
}

TEST_F(LaunchTest, TakesConstantsArgumentsAndResourcesInOrderOrByPosition) {
  const Function function =
      OfAnyLength(R"(a = T parameter(0)  b = T parameter(1)  c = T parameter(2)
      ab = T multiply(a, b)  abc = T subtract(ab, c))");
  const OpValues ordered = {HostTensor(device(), {2, 3}), OnDevice({10, 20}), NewVariable({1, 1})};
  EXPECT_EQ(WordsOf(Must(LocalLaunch(cache(), function, InputRoles::Ordered(1, 1, 1))
                             .Compute(device(), ordered))[0]),
            (Words{19, 59}));

  LocalLaunch by_position(cache(), function, {.constants = {2}, .resources = {0}});
  const OpValues reversed(ordered.rbegin(), ordered.rend());
  EXPECT_EQ(WordsOf(Must(by_position.Compute(device(), reversed))[0]), (Words{8, 17}));
}

TEST_F(LaunchTest, RefusesInputsThatDoNotSuitTheirRoles) {
  const Tensor on_host = HostTensor(device(), {1});
  const Tensor on_device = OnDevice({1});
  const auto variable = NewVariable({1});
  const auto launch = [&](const InputRoles& roles, const OpValues& inputs) {
    return LocalLaunch(cache(), Add(), roles).Compute(device(), inputs);
  };
  EXPECT_ERROR(launch({.constants = {0}}, {on_device, on_device}), kInvalidArgument, "on the host");
  EXPECT_ERROR(launch({}, {on_device, on_host}), kInvalidArgument, "input 1: the tensor is not on");
  EXPECT_ERROR(launch({}, {on_device, variable}), kInvalidArgument, "must be a tensor");
  EXPECT_ERROR(launch({.resources = {1}}, {on_device, on_device}), kInvalidArgument,
               "must be a variable");
  EXPECT_ERROR(launch({.resources = {2}}, {on_device, on_device}), kInvalidArgument, "only 2");
  EXPECT_ERROR(launch({{0}, {0}}, {on_host, on_device}), kInvalidArgument, "two roles");
  EXPECT_ERROR(launch({}, {on_device, OnDevice({1, 2})}), kInvalidArgument,
               "must be u32[1], not u32[2]");
  EXPECT_ERROR(launch({}, {on_device, DeviceTensor(device(), 1)}), kFailedPrecondition,
               "not been given a value");
  EXPECT_ERROR(launch({.resources = {0, 1}}, {variable, variable}), kUnimplemented, "twice");
}

TEST_F(LaunchTest, EmptyArgumentsMayBeAnywhere) {
  const OpValues outputs =
      Must(LocalLaunch(cache(), Add())
               .Compute(device(), OpValues{HostTensor(device(), {}), DeviceTensor(device(), 0)}));
  EXPECT_TRUE(std::get<Tensor>(outputs[0]).empty());
}

TEST_F(LaunchTest, OnlyEnqueuesAndItsOutputsShareOneEvent) {
  LocalLaunch launch(
      cache(), OfAnyLength(R"(x = T parameter(0)  seven = T constant({7, 7})  twice = T add(x, x)
      all = (T, T, T) tuple(twice, seven, x))"));
  OpValues inputs = {OnDevice({1, 2})};
  ASSERT_OK(launch.Compute(device(), inputs));

  // Freeing pinned memory may wait for the whole device, so this outlives the gate.
  const Tensor zeros = HostTensor(device(), {0, 0});
  Gate gate(compute_stream());
  const OpValues outputs = Must(launch.Compute(device(), inputs));
  inputs.clear();
  const Tensor in_freed_memory = DeviceTensor(device(), 2);
  ASSERT_OK(Upload(device(), zeros, in_freed_memory));
  const Event first = std::get<Tensor>(outputs[0]).xla_tensor()->definition_event();
  const Event last = std::get<Tensor>(outputs[2]).xla_tensor()->definition_event();
  EXPECT_TRUE(first.Covers(last) && last.Covers(first));
  EXPECT_FALSE(first.IsFinished());
  gate.Open();
  EXPECT_EQ(WordsOf(outputs[0]), (Words{2, 4}));
  EXPECT_EQ(WordsOf(outputs[1]), (Words{7, 7}));
  EXPECT_EQ(WordsOf(outputs[2]), (Words{1, 2}));
}

TEST_F(LaunchTest, WaitsForAnUploadThatIsStillOnItsWay) {
  LocalLaunch add(cache(), Add());
  const Tensor x = OnDevice({1, 1});
  ASSERT_OK(add.Compute(device(), OpValues(2, x)));
  const auto context = Must(device().GetDeviceContext());
  Gate gate(context->upload_stream());
  context->CopyCPUTensorToDevice(HostTensor(device(), {4, 5}), x, [](const absl::Status&) {});
  const OpValues outputs = Must(add.Compute(device(), OpValues(2, x)));
  gate.Open();
  EXPECT_EQ(WordsOf(outputs[0]), (Words{8, 10}));
}

TEST_F(LaunchTest, AVariableIsOverwrittenWhereItLiesUnlessItsTensorIsShared) {
  LocalLaunch add(cache(), Add({1}), {.resources = {1}});
  const auto total = NewVariable({10, 20});
  const OpValues inputs = {OnDevice({1, 2}), total};
  const uint64_t address = AddressOf(total);
  EXPECT_TRUE(Must(add.Compute(device(), inputs)).empty());
  EXPECT_EQ(AddressOf(total), address);

  const Tensor kept = Must(total->Read());
  ASSERT_OK(add.Compute(device(), inputs));
  EXPECT_EQ(WordsOf(kept), (Words{11, 22}));
  EXPECT_EQ(WordsOf(total), (Words{12, 24}));
}

TEST_F(LaunchTest, UpdatesThatReadOtherElementsOrOtherVariablesSeeTheOldValues) {
  LocalLaunch launch(cache(),
                     OfAnyLength(R"(a = T parameter(0)  b = T parameter(1)  c = T parameter(2)
      back = T reverse(c), dimensions={0}
      joined = u32[6000] concatenate(a, b), dimensions={0}
      all = (u32[6000], T, T, T) tuple(joined, b, a, back))",
                                 {0, 1, 2}),
                     {.resources = {0, 1, 2}});
  Words ascending(3000);
  std::iota(ascending.begin(), ascending.end(), 0);
  const OpValues variables = {NewVariable(Words(3000, 1)), NewVariable(Words(3000, 2)),
                              NewVariable(ascending)};
  const Words joined = WordsOf(Must(launch.Compute(device(), variables))[0]);
  EXPECT_EQ(std::pair(joined[2999], joined[3000]), std::pair(1U, 2U));
  EXPECT_EQ(WordsOf(variables[0]), Words(3000, 2));
  EXPECT_EQ(WordsOf(variables[1]), Words(3000, 1));
  EXPECT_EQ(WordsOf(variables[2]), Words(ascending.rbegin(), ascending.rend()));
}

TEST_F(LaunchTest, AnUninitialisedVariableMayBeWrittenAndAnUpdateMayChangeItsShape) {
  const auto variable = std::make_shared<Variable>(PrimitiveType::kU32);
  EXPECT_ERROR(variable->Read(), kFailedPrecondition);
  const OpValues inputs = {OnDevice({5}), variable};
  EXPECT_ERROR(LocalLaunch(cache(), Add({1}), {.resources = {1}}).Compute(device(), inputs),
               kInvalidArgument, "uninitialised");
  ASSERT_OK(LocalLaunch(cache(), OfAnyLength("x = T parameter(0)", {1}), {.resources = {1}})
                .Compute(device(), inputs));
  EXPECT_EQ(WordsOf(variable), Words{5});

  const Function grow = OfAnyLength(
      "x = T parameter(0)  v = T parameter(1)  both = u32[2] concatenate(x, v), dimensions={0}",
      {1});
  ASSERT_OK(LocalLaunch(cache(), grow, {.resources = {1}}).Compute(device(), inputs));
  EXPECT_EQ(WordsOf(variable), (Words{5, 5}));
}

TEST_F(LaunchTest, AnUpdateOfAnotherTypeIsInternalAndNoneIsApplied) {
  const Function function = OfAnyLength(R"(a = T parameter(0)  b = T parameter(1)
      sum = T add(a, b)  real = f32[1] convert(b)  all = (T, f32[1]) tuple(sum, real))",
                                        {0, 1});
  const OpValues variables = {NewVariable({1}), NewVariable({2})};
  EXPECT_ERROR(LocalLaunch(cache(), function, {.resources = {0, 1}}).Compute(device(), variables),
               kInternal, "with f32[1]");
  EXPECT_ERROR(RunUncompiled(device(), function, {.resources = {0, 1}}, variables), kInternal);
  EXPECT_EQ(WordsOf(variables[0]), Words{1});
  EXPECT_ERROR(std::get<1>(variables[0])->Assign(Tensor()), kInvalidArgument);
}

TEST_F(LaunchTest, AFailedInputLeavesTheVariablesAlone) {
  LocalLaunch add(cache(), Add({1}), {.resources = {1}});
  const Tensor broken = OnDevice({1});
  broken.xla_tensor()->MarkUndefined(DataLoss("lost on the way"));
  const auto total = NewVariable({10});
  EXPECT_ERROR(add.Compute(device(), OpValues{broken, total}), kDataLoss);
  EXPECT_EQ(WordsOf(total), Words{10});
}

TEST_F(LaunchTest, AFailureOfTheStreamReachesReadersAndTheNextLaunchRecovers) {
  LocalLaunch add(cache(), Add());
  const OpValues inputs(2, OnDevice({1}));
  ASSERT_OK(add.Compute(device(), inputs));
  Gate gate(compute_stream(), DataLoss("injected"));
  const OpValues outputs = Must(add.Compute(device(), inputs));
  gate.Open();
  EXPECT_ERROR(Download(device(), std::get<Tensor>(outputs[0])), kDataLoss);
  EXPECT_EQ(WordsOf(Must(add.Compute(device(), inputs))[0]), Words{2});
}

TEST_F(LaunchTest, AResourceOutputIsItsInput) {
  Function function = Add();
  function.build = [build = function.build](auto arguments) {
    FunctionBody body = Must(build(arguments));
    body.forwards = {{0, 1}};
    return body;
  };
  const auto variable = NewVariable({2});
  const OpValues outputs = Must(LocalLaunch(cache(), function, {.resources = {1}})
                                    .Compute(device(), OpValues{OnDevice({1}), variable}));
  EXPECT_EQ(std::get<1>(outputs[0]), variable);
  EXPECT_EQ(WordsOf(outputs[1]), Words{3});
}

TEST_F(LaunchTest, ConcurrentLaunchesNeitherDeadlockNorLoseAnUpdate) {
  LocalLaunch count(cache(),
                    OfAnyLength(R"(a = T parameter(0)  b = T parameter(1)  one = T constant({1})
      c = T add(a, one)  d = T add(b, one)  all = (T, T) tuple(c, d))",
                                {0, 1}),
                    {.resources = {0, 1}});
  const OpValues forwards = {NewVariable({0}), NewVariable({1000})};
  const OpValues backwards(forwards.rbegin(), forwards.rend());
  {
    std::vector<std::jthread> threads;
    for (const OpValues* inputs : {&forwards, &backwards, &forwards, &backwards}) {
      threads.emplace_back([&, inputs] {
        for (int i = 0; i < 100; ++i) EXPECT_OK(count.Compute(device(), *inputs));
      });
    }
  }
  EXPECT_EQ(WordsOf(forwards[0]), Words{400});
  EXPECT_EQ(WordsOf(forwards[1]), Words{1400});
}

TEST_F(LaunchTest, RunUsesTheSnapshotsOfCompileAndItsKeyOnce) {
  CompileOp compile(cache(),
                    OfAnyLength(R"(k = T parameter(0)  x = T parameter(1)  v = T parameter(2)
      kx = T multiply(k, x)  sum = T add(kx, v))",
                                {2}),
                    InputRoles::Ordered(1, 1, 1), /*must_compile=*/true);
  const RunOp run(cache());
  const auto total = NewVariable({100});
  const OpValues inputs = {HostTensor(device(), {2}), OnDevice({3}), total};
  const auto rest = std::span(inputs).subspan(1);
  const ClosureKey first = Must(compile.Compute(device(), inputs)).key;
  const ClosureKey second = Must(compile.Compute(device(), inputs)).key;
  EXPECT_NE(first, second);

  ASSERT_OK(run.Compute(device(), rest, first));
  EXPECT_EQ(WordsOf(total), Words{106});
  ASSERT_OK(total->Assign(OnDevice({7, 7, 7})));
  ASSERT_OK(run.Compute(device(), OpValues{OnDevice({4}), total}, second));
  EXPECT_EQ(WordsOf(total), Words{108});
  EXPECT_ERROR(run.Compute(device(), rest, first), kNotFound);
  EXPECT_ERROR(run.Compute(device(), rest, 0), kNotFound);

  const uint64_t address = AddressOf(total);
  const auto fresh_key = [&] { return Must(compile.Compute(device(), inputs)).key; };
  ASSERT_OK(run.Compute(device(), rest, fresh_key()));
  EXPECT_EQ(AddressOf(total), address);
  EXPECT_ERROR(run.Compute(device(), inputs, fresh_key()), kInvalidArgument, "takes 2 inputs");
  EXPECT_ERROR(run.Compute(device(), OpValues{OnDevice({1, 2}), total}, fresh_key()),
               kInvalidArgument, "shape");
  EXPECT_ERROR(run.Compute(device(), OpValues{inputs[1], NewVariable({1})}, fresh_key()),
               kInvalidArgument, "not the variable");
}

TEST_F(LaunchTest, WhatTheCompilerLacksIsAnErrorOnlyWhereCompilingIsAMust) {
  const Function function = OfAnyLength(kUncompilable);
  const OpValues inputs = {OnDevice({4, 5})};
  CompileOp lazy(cache(), function);
  EXPECT_FALSE(Must(lazy.Compute(device(), inputs)).compiled);
  EXPECT_ERROR(lazy.gave_up_because(), kUnimplemented, "dynamic-slice");
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(Must(lazy.Compute(device(), OpValues{OnDevice({1, 2, 3})})).compiled);
  }
  EXPECT_EQ(builds(), 1);

  EXPECT_ERROR(CompileOp(cache(), function, {}, /*must_compile=*/true).Compute(device(), inputs),
               kUnimplemented);
  EXPECT_ERROR(LocalLaunch(cache(), function).Compute(device(), inputs), kUnimplemented);
  EXPECT_EQ(WordsOf(Must(RunUncompiled(device(), function, {}, inputs))[0]), Words{5});
  EXPECT_ERROR(CompileOp(cache(), Add()).Compute(device(), inputs), kInvalidArgument,
               "takes 2 arguments");
}

TEST_F(LaunchTest, UncompiledItUpdatesVariablesToo) {
  const auto total = NewVariable({10});
  ASSERT_OK(RunUncompiled(device(), Add({1}), InputRoles::Ordered(1, 0, 1),
                          OpValues{HostTensor(device(), {5}), total}));
  EXPECT_EQ(WordsOf(total), Words{15});
}

TEST_F(LaunchTest, ADeviceOfAProgramsOwnUsesItsOwnAllocatorAndStream) {
  struct Plain : Device {
    std::string name() const override { return "plain"; }
  };
  struct WithStream : Plain {
    absl::StatusOr<std::shared_ptr<const DeviceContext>> GetDeviceContext() override {
      return context;
    }
    std::shared_ptr<const DeviceContext> context;
  };
  Plain plain;
  LocalLaunch add(cache(), Add());
  EXPECT_ERROR(add.Compute(plain, {}), kUnimplemented, "plain");

  CachingAllocator own(executor());
  WithStream with_stream;
  with_stream.context = DeviceContext::ForStream(backend(), own, Must(executor().CreateStream()));
  const OpValues outputs = Must(add.Compute(with_stream, OpValues(2, OnDevice({3}))));
  EXPECT_EQ(own.stats().live_blocks, 1);
  EXPECT_EQ(Must(with_stream.context->ToHost(std::get<Tensor>(outputs[0]))).data<uint32_t>()[0], 6);
}

}  // namespace
}  // namespace xla_dev
