#include "tests/support/device_test.h"
#include "xla_dev/jit/tensor_handle.h"

namespace xla_dev {
namespace {

using TensorTest = XlaDeviceTest;
using enum PrimitiveType;

TEST_F(TensorTest, ADeviceTensorStartsWithoutMemory) {
  const auto device = MakeDevice();
  const Tensor tensor = DeviceTensor(*device, 4);
  EXPECT_EQ(tensor.xla_tensor()->shaped_buffer(), nullptr);
  EXPECT_EQ(allocator().stats().live_blocks, 0);
  EXPECT_ERROR(DeviceMemoryFromTensor(tensor), kFailedPrecondition);
  EXPECT_ERROR(Download(*device, tensor), kFailedPrecondition, "not been given a value");

  ASSERT_OK(Upload(*device, HostTensor(*device, {1, 2, 3, 4}), tensor));
  EXPECT_EQ(Must(DeviceMemoryFromTensor(tensor)), tensor.xla_tensor()->shaped_buffer()->root());
}

TEST_F(TensorTest, AFailedAllocationLeavesNothingBehind) {
  CachingAllocator small(executor(), 4096);
  XlaTensor tensor(small);
  const Shape half = ArrayShape(kU8, {2048});
  EXPECT_ERROR(
      tensor.AllocateShapedBuffer(backend().transfer_manager(), Shape::Tuple({half, half})),
      kResourceExhausted);
  EXPECT_EQ(tensor.shaped_buffer(), nullptr);
  EXPECT_EQ(small.stats().live_blocks, 0);
  ASSERT_OK(tensor.AllocateShapedBuffer(backend().transfer_manager(), Shape::Tuple({half})));
  EXPECT_EQ(small.stats().live_blocks, 2);
}

TEST_F(TensorTest, AHandleTellsDeviceTensorsFromBytes) {
  const auto device = MakeDevice();
  const Tensor on_device = DeviceTensor(*device, 1);
  void* const handle = ToOpaquePointer(on_device);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(handle),
            reinterpret_cast<uintptr_t>(on_device.xla_tensor()) | 1);
  EXPECT_EQ(FromOpaquePointer(handle), on_device.xla_tensor());
  EXPECT_EQ(FromOpaquePointer(nullptr), nullptr);

  const Tensor bytes = Must(Tensor::OnHost(kU8, {8}));
  Pattern(1).Fill(bytes.bytes());
  EXPECT_EQ(Must(DeviceMemoryFromTensor(bytes)),
            (DeviceMemory{reinterpret_cast<uint64_t>(bytes.bytes().data()), 8}));
  for (int64_t begin = 0; begin <= 8; ++begin) {
    const Tensor slice = Must(bytes.Slice(begin, 8));
    EXPECT_EQ(FromOpaquePointer(ToOpaquePointer(slice)), nullptr);
    EXPECT_EQ(std::ssize(slice.bytes()), 8 - begin);
    EXPECT_OK(Pattern(1).Verify(slice.bytes(), begin));
  }
  EXPECT_ERROR(bytes.Slice(3, 9), kInvalidArgument);
  EXPECT_ERROR(Tensor::OnHost(kU8, {2}, HostBuffer(bytes.bytes().subspan(1, 2), [](std::byte*) {})),
               kInvalidArgument, "even");
}

TEST_F(TensorTest, EmptyTensorsNeverReachTheDevice) {
  const auto device = MakeDevice();
  const Tensor on_device = Must(device->AllocateTensor(kU32, {3, 0}));
  const Tensor on_host = Must(device->AllocateTensor(kU32, {3, 0}, Placement::kPinnedHost));
  EXPECT_EQ(on_device.xla_tensor(), nullptr);
  const auto context = Must(device->GetDeviceContext());
  FailNow(context->compute_stream());  // Any use of it would show.
  const std::vector<StatusFuture> done(3);
  context->CopyCPUTensorToDevice(on_host, on_device, done[0].Callback());
  context->CopyDeviceTensorToCPU(on_device, on_host, done[1].Callback());
  context->CopyDeviceTensorToDevice(on_device, on_device, done[2].Callback());
  for (const StatusFuture& one : done) {
    ASSERT_TRUE(one.ready());
    EXPECT_OK(one.Await());
  }
}

TEST_F(TensorTest, CopiesAndPendingTransfersShareTheStorage) {
  const auto device = MakeDevice();
  const Tensor source = HostTensor(*device, {1});
  const Tensor target = DeviceTensor(*device, 1);
  EXPECT_TRUE(source.RefCountIsOne() && target.RefCountIsOne());
  {
    const std::vector<Tensor> copies = {source, target};
    EXPECT_EQ(copies[0].bytes().data(), source.bytes().data());
    EXPECT_EQ(copies[1].xla_tensor(), target.xla_tensor());
    EXPECT_FALSE(source.RefCountIsOne() || target.RefCountIsOne());
  }
  const auto context = Must(device->GetDeviceContext());
  const StatusFuture done;
  Gate gate(context->upload_stream());
  context->CopyCPUTensorToDevice(source, target, done.Callback());
  EXPECT_FALSE(source.RefCountIsOne() || target.RefCountIsOne());
  gate.Open();
  ASSERT_OK(done.Await());
  EXPECT_TRUE(source.RefCountIsOne() && target.RefCountIsOne());
}

TEST_F(TensorTest, EachStreamWaitsForTheCurrentDefinition) {
  XlaTensor tensor(allocator());
  Stream& producer = NewStream();
  Stream& consumer = NewStream();
  EXPECT_FALSE(tensor.definition_event().recorded());
  EXPECT_OK(tensor.WaitForDefinitionEventOnStream(consumer));
  for (int definition = 0; definition < 2; ++definition) {
    Gate gate(producer);
    tensor.ResetDefinitionEvent(producer.RecordEvent());
    EXPECT_EQ(tensor.definition_event().stream_id(), producer.id());
    ASSERT_OK(tensor.WaitForDefinitionEventOnStream(consumer));
    ASSERT_OK(tensor.WaitForDefinitionEventOnStream(consumer));
    EXPECT_FALSE(consumer.RecordEvent().Poll().has_value());
    gate.Open();
    ASSERT_OK(consumer.BlockHostUntilDone());
  }
}

TEST_F(TensorTest, ANewStreamAtAnOldAddressStillWaits) {
  XlaTensor tensor(allocator());
  Stream& producer = NewStream();
  FailNow(producer);
  tensor.ResetDefinitionEvent(producer.RecordEvent());
  std::set<StreamId> ids;
  for (int i = 0; i < 10; ++i) {
    const Stream::Ptr consumer = Must(executor().CreateStream());
    EXPECT_TRUE(ids.insert(consumer->id()).second);
    EXPECT_EQ(tensor.WaitForDefinitionEventOnStream(*consumer), producer.status());
  }
}

}  // namespace
}  // namespace xla_dev
