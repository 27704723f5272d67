#include <future>
#include <thread>

#include "tests/support/launch_test.h"

namespace xla_dev {
namespace {

using CompilationCacheTest = LaunchTest;

TEST_F(CompilationCacheTest, OtherValuesHitAndOtherShapesMiss) {
  LocalLaunch add(cache(), Add());
  const auto twice = [&](const Words& words) {
    return WordsOf(Must(add.Compute(device(), OpValues(2, OnDevice(words))))[0]);
  };
  EXPECT_EQ(twice({1, 2}), (Words{2, 4}));
  EXPECT_EQ(twice({5, 6}), (Words{10, 12}));
  EXPECT_EQ(builds(), 1);
  EXPECT_EQ(twice(Words(2000, 3)), Words(2000, 6));
  EXPECT_EQ(cache().stats().compilations, 2);
  EXPECT_EQ(cache().stats().hits, 1);
}

TEST_F(CompilationCacheTest, AFunctionIsItsNameAttributesAndSource) {
  const OpValues inputs = {OnDevice({1})};
  const auto launch = [&](const Function& function) {
    EXPECT_OK(LocalLaunch(cache(), function).Compute(device(), inputs));
  };
  launch(Nothing());
  launch(Nothing());
  EXPECT_EQ(builds(), 1);
  std::vector<Function> others(3, Nothing());
  others[0].name += "2";
  others[1].attributes["axis"] = "1";
  others[2].source += " ";
  std::ranges::for_each(others, launch);
  EXPECT_EQ(builds(), 4);
}

TEST_F(CompilationCacheTest, AConstantIsKeyedByTypeShapeAndBytes) {
  LocalLaunch launch(cache(), Nothing(), {.constants = {0}});
  const auto with = [&](PrimitiveType type, const Dimensions& sizes, int last_byte) {
    const Tensor constant = Must(Tensor::OnHost(type, sizes));
    std::ranges::fill(constant.bytes(), std::byte{0});
    constant.bytes().back() = static_cast<std::byte>(last_byte);
    EXPECT_OK(launch.Compute(device(), OpValues{constant}));
    return builds();
  };
  EXPECT_EQ(with(PrimitiveType::kU32, {400}, 0), 1);
  EXPECT_EQ(with(PrimitiveType::kU32, {400}, 0), 1);
  EXPECT_EQ(with(PrimitiveType::kF32, {400}, 0), 2);
  EXPECT_EQ(with(PrimitiveType::kU32, {2, 200}, 0), 3);
  EXPECT_EQ(with(PrimitiveType::kU32, {400}, 1), 4);
}

TEST_F(CompilationCacheTest, TheDeviceAndHowItStoresTensorsAreInTheKey) {
  LocalLaunch launch(cache(), Nothing());
  const auto on = [&](XlaDevice::Options options) {
    const auto other = MakeDevice(std::move(options));
    EXPECT_OK(launch.Compute(*other, OpValues{Upload(*other, {1, 2})}));
    return builds();
  };
  EXPECT_EQ(on({}), 1);
  EXPECT_EQ(on({.stream_mode = StreamMode::kMulti}), 1);
  EXPECT_EQ(on({.shape_representation_fn = [](const Shape& shape) { return shape; }}), 2);
  if (backend().ordinals().size() > 1) {
    EXPECT_EQ(on({.ordinal = 1}), 3);
  }
}

TEST_F(CompilationCacheTest, ManyThreadsCompileOneKeyOnceAndOtherKeysDoNotWait) {
  std::promise<void> started;
  std::promise<void> release;
  Function slow = Nothing();
  slow.build = [&, build = slow.build, released = release.get_future().share()](auto arguments) {
    if (arguments[0].value->shape().element_count() == 1) {
      started.set_value();  // It would throw the second time.
      released.wait();
    }
    return build(arguments);
  };
  CompilationCache small(backend(), 1);  // The entry that is being compiled must not be evicted.
  LocalLaunch launch(small, slow);
  const OpValues one = {OnDevice({1})};
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&] { EXPECT_OK(launch.Compute(device(), one)); });
    }
    started.get_future().wait();
    EXPECT_OK(launch.Compute(device(), OpValues{OnDevice({1, 2})}));
    release.set_value();
  }
  EXPECT_EQ(builds(), 2);
}

TEST_F(CompilationCacheTest, RemembersAFailureUnlessItMayPass) {
  for (const auto& [error, tries] :
       {std::pair(InvalidArgument("bad"), 1), {ResourceExhausted("full"), 3}}) {
    int built = 0;
    LocalLaunch launch(cache(),
                       {.name = Message(error), .build = [&](auto) -> absl::StatusOr<FunctionBody> {
                          built += 1;
                          return error;
                        }});
    for (int i = 0; i < 3; ++i) EXPECT_EQ(launch.Compute(device(), {}).status(), error);
    EXPECT_EQ(built, tries);
  }
}

TEST_F(CompilationCacheTest, AThousandShapesKeepBoundedMemoryAndTheOnesInUse) {
  CompilationCache small(backend(), 8);
  // On a GPU, a kernel for each would take minutes to compile.
  const bool with_kernel = executor().description().runs_on_host;
  LocalLaunch launch(
      small, with_kernel ? OfAnyLength("x = T parameter(0)  twice = T add(x, x)") : Nothing(),
      {.constants = {0}});
  const OpValues favourite = {HostTensor(device(), {1, 2, 3})};
  for (size_t length = 4; length < 1004; ++length) {
    ASSERT_OK(launch.Compute(device(), favourite));
    ASSERT_OK(launch.Compute(device(), OpValues{HostTensor(device(), Words(length))}));
    ASSERT_OK(device().Sync());
    ASSERT_LE(allocator().stats().live_blocks, 8);
  }
  EXPECT_EQ(builds(), 1001);
  EXPECT_EQ(small.stats().entries, 8);
  EXPECT_EQ(small.stats().evictions, 993);
}

TEST_F(CompilationCacheTest, AQueuedRunKeepsItsCodeAndConstantsWhenItsCacheIsGone) {
  const OpValues inputs = {HostTensor(device(), {10, 20}), OnDevice({1, 2})};
  auto brief = std::make_unique<CompilationCache>(backend());
  auto launch = std::make_unique<LocalLaunch>(*brief, Add(), InputRoles{.constants = {0}});
  ASSERT_OK(launch->Compute(device(), inputs));

  // Freeing pinned memory may wait for the whole device, so this outlives the gate.
  const Tensor zeros = HostTensor(device(), {0, 0});
  Gate gate(compute_stream());
  const OpValues outputs = Must(launch->Compute(device(), inputs));
  launch.reset();
  brief.reset();
  const Tensor in_freed_memory = DeviceTensor(device(), 2);
  ASSERT_OK(Upload(device(), zeros, in_freed_memory));
  gate.Open();
  EXPECT_EQ(WordsOf(outputs[0]), (Words{11, 22}));
}

TEST_F(CompilationCacheTest, LazilyItCompilesTheFirstCallAndOtherwiseTheSecondOfASignature) {
  CompileOp compile(cache(), Nothing());
  const auto compiles = [&](size_t length) {
    return Must(compile.Compute(device(), OpValues{OnDevice(Words(length))})).compiled;
  };
  EXPECT_TRUE(compiles(1));
  EXPECT_FALSE(compiles(2));
  EXPECT_TRUE(compiles(1));
  EXPECT_TRUE(compiles(2));
  EXPECT_EQ(builds(), 2);
}

TEST_F(CompilationCacheTest, AFunctionOfTooManyShapesStopsCompilingLazilyForGood) {
  CompileOp compile(cache(), Nothing());
  const auto compiles = [&](size_t length, int calls) {
    const OpValues inputs = {OnDevice(Words(length))};
    for (; calls > 1; --calls) EXPECT_OK(compile.Compute(device(), inputs));
    return Must(compile.Compute(device(), inputs)).compiled;
  };
  for (size_t length = 1; length <= 11; ++length) EXPECT_TRUE(compiles(length, 2));
  EXPECT_FALSE(compiles(12, 2));
  EXPECT_TRUE(compiles(1, 1000));
  EXPECT_FALSE(compiles(12, 2));
  EXPECT_OK(LocalLaunch(cache(), Nothing()).Compute(device(), OpValues{OnDevice(Words(12))}));
  EXPECT_EQ(builds(), 12);
}

TEST_F(CompilationCacheTest, AFunctionThatIsCalledEnoughGoesOnCompiling) {
  CompileOp compile(cache(), Nothing());
  for (size_t length = 1; length <= 14; ++length) {
    const OpValues inputs = {OnDevice(Words(length))};
    for (int call = 0; call < 60; ++call) ASSERT_OK(compile.Compute(device(), inputs));
  }
  EXPECT_EQ(builds(), 14);
}

}  // namespace
}  // namespace xla_dev
