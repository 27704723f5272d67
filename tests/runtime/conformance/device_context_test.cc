#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using enum PrimitiveType;
using testing::ElementsAre;

// In every stream mode, with and without transfer_as_literal.
class EveryModeTest : public XlaDeviceTest,
                      public testing::WithParamInterface<std::tuple<StreamMode, bool>> {
 protected:
  static bool as_literal() { return std::get<1>(GetParam()); }
  std::unique_ptr<XlaDevice> Make(ShapeRepresentationFn representation = nullptr) {
    return MakeDevice({.stream_mode = std::get<0>(GetParam()),
                       .transfer_as_literal = as_literal(),
                       .shape_representation_fn = std::move(representation)});
  }
  static Tensor Matrix() {
    Tensor matrix = Must(Tensor::OnHost(kU32, {2, 3}));
    std::ranges::copy(Words{1, 2, 3, 4, 5, 6}, matrix.data<uint32_t>().begin());
    return matrix;
  }
};

INSTANTIATE_TEST_SUITE_P(Modes, EveryModeTest,
                         testing::Combine(testing::Values(StreamMode::kSingle, StreamMode::kMulti),
                                          testing::Bool()));

TEST_P(EveryModeTest, ValuesSurviveEveryKindOfCopy) {
  const auto device = Make();
  const Tensor source = HostTensor(*device, {1, 2, 3});
  const Tensor first = DeviceTensor(*device, 3);
  const Tensor second = DeviceTensor(*device, 3);
  const Tensor third = DeviceTensor(*device, 3);
  const auto context = Must(device->GetDeviceContext());
  std::atomic<int> calls = 0;
  const auto count = [&](const absl::Status& status) { calls += status.ok() ? 1 : 100; };
  context->CopyCPUTensorToDevice(source, first, count);
  context->CopyDeviceTensorToDevice(first, second, count);
  ASSERT_OK(CopyOp(*device, second, third));
  ASSERT_OK(device->Sync());
  EXPECT_EQ(calls, 2);
  source.data<uint32_t>()[0] = 99;  // The device has a copy of its own.
  EXPECT_THAT(Must(Download(*device, first)), ElementsAre(1, 2, 3));
  EXPECT_THAT(Must(Download(*device, third)), ElementsAre(1, 2, 3));
}

TEST_P(EveryModeTest, MismatchedTensorsAreRefusedAndTheTargetIsKept) {
  const auto device = Make();
  const Tensor target = Upload(*device, {7});
  EXPECT_ERROR(Upload(*device, HostTensor(*device, {1, 2}), target), kInvalidArgument,
               "u32[2]{0} to u32[1]{0}");
  EXPECT_ERROR(Upload(*device, target, target), kInvalidArgument);
  EXPECT_ERROR(Upload(*device, HostTensor(*device, {1}), HostTensor(*device, {1})),
               kInvalidArgument);
  EXPECT_THAT(Must(Download(*device, target)), ElementsAre(7));
  EXPECT_OK(device->Sync());
}

TEST_P(EveryModeTest, AFailedProducerGivesAnErrorNeverStaleBytes) {
  const auto device = Make();
  const Tensor input = Upload(*device, {1});
  const Tensor output = Upload(*device, {2});
  device
      ->Compute({{input}, {output}},
                [](OpContext& op) {
                  return op.stream().Callback([](const absl::Status&) { return DataLoss("late"); });
                })
      .IgnoreError();
  EXPECT_ERROR(device->Sync(), kDataLoss);
  // By now the failed stream has been replaced, and the tensor still knows.
  EXPECT_ERROR(Download(*device, output), kDataLoss, "late");
  EXPECT_ERROR(CopyOp(*device, output, DeviceTensor(*device, 1)), kDataLoss);
  EXPECT_THAT(Must(Download(*device, input)), ElementsAre(1));

  ASSERT_OK(Upload(*device, HostTensor(*device, {3}), output));
  EXPECT_THAT(Must(Download(*device, output)), ElementsAre(3));
}

TEST_P(EveryModeTest, AFailedUploadSpoilsItsTarget) {
  const auto device = Make();
  const Tensor target = Upload(*device, {1});
  const auto context = Must(device->GetDeviceContext());
  FailNow(context->upload_stream());
  const StatusFuture done;
  context->CopyCPUTensorToDevice(HostTensor(*device, {2}), target, done.Callback());
  EXPECT_ERROR(done.Await(), kInvalidArgument);
  EXPECT_ERROR(Download(*device, target), kInvalidArgument);
}

TEST_P(EveryModeTest, AFlattenedRepresentationComesBackInItsLogicalShape) {
  const auto device =
      Make([](const Shape& shape) { return Shape::Array(kU32, {shape.element_count()}); });
  const Tensor tensor = Must(device->AllocateTensor(kU32, {2, 3}));
  EXPECT_EQ(Must(device->metadata().padded_shape_fn(tensor)).ToString(), "u32[2,3]{1,0}");
  ASSERT_OK(Upload(*device, Matrix(), tensor));
  EXPECT_EQ(Must(device->metadata().padded_shape_fn(tensor)).ToString(), "u32[6]{0}");
  EXPECT_EQ(Must(device->metadata().padded_shape_fn(Matrix())).ToString(), "u32[2,3]{1,0}");
  EXPECT_THAT(Must(Download(*device, tensor)), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_P(EveryModeTest, AnotherLayoutNeedsTransferAsLiteral) {
  const auto device =
      Make([](const Shape& shape) { return ArrayShape(kU32, shape.dimensions(), {0, 1}); });
  const Tensor tensor = Must(device->AllocateTensor(kU32, {2, 3}));
  if (!as_literal()) {
    EXPECT_ERROR(Upload(*device, Matrix(), tensor), kFailedPrecondition, "transfer_as_literal");
    return;
  }
  ASSERT_OK(Upload(*device, Matrix(), tensor));
  EXPECT_THAT(Read(Must(DeviceMemoryFromTensor(tensor))), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(Must(Download(*device, tensor)), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_P(EveryModeTest, ARepresentationsErrorsReachDone) {
  const auto refusing = Make([](const Shape&) { return Unimplemented("no such shape"); });
  EXPECT_ERROR(Upload(*refusing, Matrix(), Must(refusing->AllocateTensor(kU32, {2, 3}))),
               kUnimplemented, "no such");
  const auto growing = Make([](const Shape&) { return Shape::Array(kU32, {7}); });
  EXPECT_ERROR(Upload(*growing, Matrix(), Must(growing->AllocateTensor(kU32, {2, 3}))), kInternal,
               "u32[7]");
}

TEST_P(EveryModeTest, ARawCopyIsOverWhenTheCallReturns) {
  const auto device = Make();
  const auto context = Must(device->GetDeviceContext());
  const Tensor source = HostTensor(*device, {1});
  const Tensor target = DeviceTensor(*device, 1);
  const StatusFuture done;
  std::optional<Gate> gate;
  if (as_literal()) gate.emplace(context->upload_stream());
  context->CopyCPUTensorToDevice(source, target, done.Callback());
  EXPECT_EQ(done.ready(), !as_literal());
}

class MultiStreamTest : public XlaDeviceTest {
 protected:
  void SetUp() override {
    XlaDeviceTest::SetUp();
    if (HasFatalFailure()) return;
    device_ = MakeDevice({.stream_mode = StreamMode::kMulti});
    context_ = Must(device_->GetDeviceContext());
  }
  void TearDown() override {
    context_.reset();
    device_.reset();
    XlaDeviceTest::TearDown();
  }

  std::unique_ptr<XlaDevice> device_;
  std::shared_ptr<const DeviceContext> context_;
};

TEST_F(MultiStreamTest, EveryConsumerWaitsForAStalledUpload) {
  const Tensor source = HostTensor(*device_, {5});
  const Tensor arrived = HostTensor(*device_, {0});
  const Tensor input = Upload(*device_, {1});
  const Tensor by_op = Upload(*device_, {2});
  const Tensor by_copy = Upload(*device_, {3});
  const std::vector<StatusFuture> done(3);
  Gate gate(context_->upload_stream());
  context_->CopyCPUTensorToDevice(source, input, done[0].Callback());
  context_->CopyDeviceTensorToDevice(input, by_copy, done[1].Callback());
  ASSERT_OK(CopyOp(*device_, input, by_op));
  context_->CopyDeviceTensorToCPU(input, arrived, done[2].Callback());
  EXPECT_FALSE(context_->compute_stream().RecordEvent().Poll().has_value());
  gate.Open();
  for (const StatusFuture& one : done) EXPECT_OK(one.Await());
  EXPECT_EQ(arrived.data<uint32_t>()[0], 5U);
  EXPECT_THAT(Must(Download(*device_, by_op)), ElementsAre(5));
  EXPECT_THAT(Must(Download(*device_, by_copy)), ElementsAre(5));
}

TEST_F(MultiStreamTest, AnUploadWaitsForItsTargetsLastUseAndNothingElse) {
  const Tensor source = HostTensor(*device_, {9});
  const Tensor in_use = Upload(*device_, {1});
  const Tensor unrelated = Upload(*device_, {2});
  const Tensor output = Upload(*device_, {3});
  Gate gate(context_->compute_stream());
  ASSERT_OK(CopyOp(*device_, in_use, output));
  EXPECT_OK(Upload(*device_, source, unrelated));

  const StatusFuture overwritten;
  context_->CopyCPUTensorToDevice(source, in_use, overwritten.Callback());
  EXPECT_FALSE(in_use.xla_tensor()->definition_event().Poll().has_value());
  gate.Open();
  ASSERT_OK(overwritten.Await());
  EXPECT_THAT(Must(Download(*device_, output)), ElementsAre(1));
}

TEST_F(MultiStreamTest, ADownloadIsNotStuckBehindOneThatWaits) {
  const Tensor ready = Upload(*device_, {1});
  const Tensor slow = Upload(*device_, {2});
  const Tensor arrived = HostTensor(*device_, {0});
  const StatusFuture waiting;
  Gate gate(context_->compute_stream());
  ASSERT_OK(CopyOp(*device_, ready, slow));
  context_->CopyDeviceTensorToCPU(slow, arrived, waiting.Callback());
  EXPECT_THAT(Must(Download(*device_, ready)), ElementsAre(1));
  EXPECT_FALSE(waiting.ready());
  gate.Open();
  ASSERT_OK(waiting.Await());
  EXPECT_EQ(arrived.data<uint32_t>()[0], 1U);
}

TEST_F(MultiStreamTest, ADroppedInputIsNotReusedWhileAnOpStillReadsIt) {
  const Tensor source = HostTensor(*device_, {9});
  Tensor input = Upload(*device_, {1});
  const Tensor output = Upload(*device_, {2});
  Gate gate(context_->compute_stream());
  ASSERT_OK(CopyOp(*device_, input, output));
  input = DeviceTensor(*device_, 1);
  ASSERT_OK(Upload(*device_, source, input));
  gate.Open();
  EXPECT_THAT(Must(Download(*device_, output)), ElementsAre(1));
  EXPECT_THAT(Must(Download(*device_, input)), ElementsAre(9));
}

TEST_F(MultiStreamTest, AnUploadKeepsItsSourceAlive) {
  const Tensor target = Upload(*device_, {0});
  Tensor source = HostTensor(*device_, {6});
  Gate gate(context_->upload_stream());
  context_->CopyCPUTensorToDevice(std::exchange(source, Tensor()), target,
                                  [](const absl::Status&) {});
  EXPECT_EQ(executor().live_resources().pinned_allocations, 1);
  gate.Open();
  ASSERT_OK(device_->Sync());
  EXPECT_EQ(executor().live_resources().pinned_allocations, 0);
  EXPECT_THAT(Must(Download(*device_, target)), ElementsAre(6));
}

}  // namespace
}  // namespace xla_dev
