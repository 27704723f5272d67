#include "xla_dev/runtime/local_executable.h"

#include "tests/support/device_test.h"
#include "xla_dev/backends/host/host_platform.h"

namespace xla_dev {
namespace {

using testing::ElementsAre;

class LocalExecutableTest : public DeviceTest {
 protected:
  LocalExecutable Build(std::function<absl::Status(Execution&)> enqueue) {
    return {backend(), 0, {{shape_}, shape_, std::move(enqueue)}};
  }

  // Copies its argument and takes a step on the first word.
  LocalExecutable Stepper() {
    return Build([this](Execution& run) {
      ran_on_.push_back(&run.stream());
      XLA_DEV_RETURN_IF_ERROR(
          run.stream().CopyOnDevice(run.argument(0).root(), run.result().root()));
      return LaunchStep(run.stream(), run.result().root());
    });
  }

  ScopedShapedBuffer Argument(const Shape& shape, int ordinal = 0) {
    ScopedShapedBuffer buffer = Must(backend().transfer_manager().AllocateScopedShapedBuffer(
        shape, *Must(backend().allocator(ordinal))));
    Stream& stream = NewStream(ordinal);
    EXPECT_OK(LaunchFill(stream, buffer.root(), 3));
    EXPECT_OK(stream.BlockHostUntilDone());
    return buffer;
  }

  static absl::StatusOr<ScopedShapedBuffer> Run(const LocalExecutable& executable,
                                                const ScopedShapedBuffer& argument,
                                                const RunOptions& options) {
    return executable.Run(std::vector{&argument}, options);
  }

  const Shape shape_ = ArrayShape(PrimitiveType::kU32, {2, 2});
  std::vector<const Stream*> ran_on_;
};

TEST_F(LocalExecutableTest, OptionsLendStreamsOnlyWithABorrower) {
  RunOptions options;
  EXPECT_EQ(options.device_ordinal, -1);
  EXPECT_ERROR(options.BorrowStream(0), kUnimplemented);
  options.stream_borrower = backend().stream_borrower();
  EXPECT_EQ(&Must(options.BorrowStream(0))->executor(), &executor());
}

TEST_F(LocalExecutableTest, TheProgramSeesItsOptions) {
  ThreadPool* const pool = backend().intra_op_thread_pool();
  const LocalExecutable executable = Build([&](Execution& run) {
    EXPECT_EQ(run.options().intra_op_thread_pool, pool);
    return LaunchFill(run.stream(), run.result().root(), run.options().rng_seed);
  });
  const RunOptions options{.allocator = &allocator(), .intra_op_thread_pool = pool, .rng_seed = 42};
  EXPECT_THAT(Read(Must(Run(executable, Argument(shape_), options)).root()), testing::Each(42));
}

TEST_F(LocalExecutableTest, RunsOnTheStreamsDeviceElseTheOrdinalElseTheDefault) {
  const ScopedShapedBuffer result =
      Must(Run(Stepper(), Argument(shape_), {.allocator = &allocator()}));
  EXPECT_THAT(Read(result.root()), ElementsAre(Steps(1)(3), 3, 3, 3));
  EXPECT_EQ(ran_on_.back(), Must(backend().BorrowStream(0)).get());  // Borrowed, and given back.

  if (backend().ordinals().size() < 2 || !Must(backend().DevicesEquivalent(0, 1))) {
    GTEST_SKIP() << "needs two like devices";
  }
  CachingAllocator* const second = Must(backend().allocator(1));
  EXPECT_EQ(Must(Run(Stepper(), Argument(shape_, 1), {.device_ordinal = 1, .allocator = second}))
                .ordinal(),
            1);
  Stream& stream = NewStream(1);
  EXPECT_EQ(
      Must(Run(Stepper(), Argument(shape_, 1), {.stream = &stream, .allocator = second})).ordinal(),
      1);
  EXPECT_EQ(ran_on_.back(), &stream);
  EXPECT_ERROR(Run(Stepper(), Argument(shape_, 1), {.allocator = &allocator()}), kInvalidArgument,
               "not on device 0");
}

TEST_F(LocalExecutableTest, RefusesBadOptionsAndArgumentsBeforeEnqueueing) {
  const std::unique_ptr<Platform> foreign = CreateHostPlatform();
  const Stream::Ptr foreign_stream = Must(Must(foreign->ExecutorForDevice(0))->CreateStream());
  CachingAllocator foreign_allocator(foreign_stream->executor());
  Stream& failed = NewStream();
  FailNow(failed);
  const ScopedShapedBuffer good = Argument(shape_);
  CachingAllocator* const memory = &allocator();
  const LocalExecutable stepper = Stepper();

  EXPECT_ERROR(Run(stepper, good, {.stream = &failed, .allocator = memory}), kInvalidArgument,
               "has failed");
  EXPECT_ERROR(
      Run(stepper, good, {.stream = &NewStream(), .device_ordinal = 0, .allocator = memory}),
      kInvalidArgument, "both");
  EXPECT_ERROR(Run(stepper, good, {}), kInvalidArgument, "no allocator");
  EXPECT_ERROR(Run(stepper, good, {.stream = foreign_stream.get(), .allocator = memory}),
               kInvalidArgument, "another platform");
  EXPECT_ERROR(Run(stepper, good, {.allocator = &foreign_allocator}), kInvalidArgument,
               "another platform");
  EXPECT_ERROR(Run(stepper, good, {.device_ordinal = 99, .allocator = memory}), kInvalidArgument,
               "valid range");
  EXPECT_ERROR(stepper.Run({}, {.allocator = memory}), kInvalidArgument,
               "takes 1 arguments, not 0");
  EXPECT_ERROR(Run(stepper, Argument(ArrayShape(PrimitiveType::kU32, {4})), {.allocator = memory}),
               kInvalidArgument, "not u32[4]{0}");
  EXPECT_ERROR(Run(stepper, Argument(ArrayShape(PrimitiveType::kU32, {2, 2}, {0, 1})),
                   {.allocator = memory}),
               kInvalidArgument, "{0,1}");
  EXPECT_TRUE(ran_on_.empty());
}

TEST_F(LocalExecutableTest, RunAsyncOnlyEnqueuesAndProtectsItsArguments) {
  std::optional<ScopedShapedBuffer> argument = Argument(shape_);
  const DeviceMemory input = argument->root();
  Stream& stream = NewStream();
  Gate gate(stream);
  const LocalExecutable::Pending pending =
      Must(Stepper().RunAsync(std::vector<const ScopedShapedBuffer*>{&*argument},
                              {.stream = &stream, .allocator = &allocator()}));
  EXPECT_FALSE(pending.done.Poll().has_value());
  argument.reset();
  EXPECT_NE(Argument(shape_).root(), input);
  gate.Open();
  ASSERT_OK(pending.done.Await());
  EXPECT_EQ(Read(pending.result.root())[0], Steps(1)(3));
}

TEST_F(LocalExecutableTest, BorrowedStreamsStartAfterTheMainOneAndRejoinIt) {
  const LocalExecutable forked = Build([](Execution& run) {
    XLA_DEV_RETURN_IF_ERROR(
        LaunchMix(run.stream(), run.argument(0).root(), run.result().root(), 1'000'000));
    XLA_DEV_RETURN_IF_ERROR(LaunchFill(run.stream(), run.result().root(), 5));
    XLA_DEV_ASSIGN_OR_RETURN(Stream* const side, run.BorrowStream());
    for (int i = 0; i < 1000; ++i) XLA_DEV_RETURN_IF_ERROR(LaunchStep(*side, run.result().root()));
    return absl::OkStatus();
  });
  RunOptions options{.allocator = &allocator()};
  EXPECT_ERROR(Run(forked, Argument(shape_), options), kUnimplemented);
  options.stream_borrower = backend().stream_borrower();
  EXPECT_EQ(Read(Must(Run(forked, Argument(shape_), options)).root())[0], Steps(1000)(5));
}

TEST_F(LocalExecutableTest, AFailureOnABorrowedStreamFailsTheRun) {
  const LocalExecutable failing = Build([](Execution& run) {
    XLA_DEV_ASSIGN_OR_RETURN(Stream* const side, run.BorrowStream());
    return side->Callback([](const absl::Status&) { return DataLoss("aside"); });
  });
  EXPECT_ERROR(Run(failing, Argument(shape_),
                   {.allocator = &allocator(), .stream_borrower = backend().stream_borrower()}),
               kDataLoss, "aside");
}

}  // namespace
}  // namespace xla_dev
