#include <thread>

#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using testing::ElementsAre;
const XlaDevice::Options kMulti = {.stream_mode = StreamMode::kMulti};

TEST_F(XlaDeviceTest, MetadataComesFromXlaDevicesOnly) {
  const auto device =
      MakeDevice({.stream_mode = StreamMode::kMulti,
                  .padded_shape_fn = [](const Tensor&) { return Shape::Tuple({}); }});
  const DeviceMetadata& metadata = *Must(XlaDevice::GetMetadata(*device));
  EXPECT_EQ(metadata.ordinal, 0);
  EXPECT_EQ(metadata.platform, &platform());
  EXPECT_THAT(metadata.compilation_device_type, testing::MatchesRegex("XLA_(HOST|CUDA)_JIT"));
  EXPECT_EQ(metadata.stream_mode, StreamMode::kMulti);
  EXPECT_EQ(Must(metadata.shape_representation_fn(Tensor().shape())), Tensor().shape());
  EXPECT_TRUE(Must(metadata.padded_shape_fn(Tensor())).is_tuple());

  struct Abacus final : Device {
    std::string name() const override { return "abacus"; }
  };
  EXPECT_ERROR(XlaDevice::GetMetadata(Abacus()), kInternal, "abacus");
  EXPECT_ERROR(XlaDevice::Create(backend(), {.ordinal = 99}), kInvalidArgument);
}

TEST_F(XlaDeviceTest, StreamsAreCreatedOnFirstUseAndOnce) {
  const int64_t streams = executor().live_resources().streams;
  const auto device = MakeDevice(kMulti);
  EXPECT_OK(device->Sync());
  EXPECT_EQ(device->default_context(), nullptr);
  EXPECT_EQ(executor().live_resources().streams, streams);

  std::vector<std::shared_ptr<const DeviceContext>> contexts(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(contexts.size());
    for (auto& context : contexts) {
      threads.emplace_back([&] { context = Must(device->GetDeviceContext()); });
    }
  }
  EXPECT_THAT(contexts, testing::Each(device->default_context()));
  EXPECT_EQ(executor().live_resources().streams, streams + 2);
}

TEST_F(XlaDeviceTest, OneStreamDoesEverythingInSingleMode) {
  const auto device =
      MakeDevice({.download_borrower = [](int) { return Internal("nothing is borrowed"); }});
  const auto context = Must(device->GetDeviceContext());
  EXPECT_EQ(&context->compute_stream(), &context->upload_stream());
  EXPECT_THAT(Must(Download(*device, Upload(*device, {4}))), ElementsAre(4));
}

TEST_F(XlaDeviceTest, DevicesShareTheAllocatorAndTensorsOutliveThem) {
  Tensor tensor = Upload(*MakeDevice(), {0});
  for (uint32_t i = 0; i < 10; ++i) {
    const auto device = MakeDevice(kMulti);
    EXPECT_EQ(&device->allocator(), &allocator());
    EXPECT_THAT(Must(Download(*device, tensor)), ElementsAre(i));
    tensor = Upload(*device, {i + 1});
  }
  EXPECT_FALSE(
      Must(MakeDevice()->AllocateTensor(PrimitiveType::kF32, {1}, Placement::kHost)).on_device());
}

TEST_F(XlaDeviceTest, OnlyFailedStreamsAreReplaced) {
  const auto device = MakeDevice(kMulti);
  const auto first = Must(device->GetDeviceContext());
  ASSERT_OK(device->EnsureDeviceContextOk());
  EXPECT_EQ(device->default_context(), first);

  FailNow(first->upload_stream());
  EXPECT_EQ(device->default_context(), first);
  const auto second = Must(device->GetDeviceContext());
  EXPECT_EQ(&second->compute_stream(), &first->compute_stream());
  EXPECT_NE(second->upload_stream().id(), first->upload_stream().id());

  FailNow(second->compute_stream());
  ASSERT_OK(device->EnsureDeviceContextOk());
  const auto third = device->default_context();
  EXPECT_NE(third->compute_stream().id(), second->compute_stream().id());
  EXPECT_EQ(&third->upload_stream(), &second->upload_stream());
  EXPECT_THAT(Must(Download(*device, Upload(*device, {1}))), ElementsAre(1));
}

TEST_F(XlaDeviceTest, AnOldContextLivesUntilItsLastUserIsDone) {
  const auto device = MakeDevice(kMulti);
  auto old = Must(device->GetDeviceContext());
  const int64_t streams = executor().live_resources().streams;
  FailNow(old->compute_stream());
  ASSERT_OK(device->EnsureDeviceContextOk());

  const Tensor tensor = DeviceTensor(*device, 1);
  old->CopyCPUTensorToDevice(HostTensor(*device, {8}), tensor, [](const absl::Status&) {});
  EXPECT_THAT(Must(Download(*device, tensor)), ElementsAre(8));
  EXPECT_EQ(executor().live_resources().streams, streams + 1);
  old.reset();
  ASSERT_OK(executor().Quiesce());
  EXPECT_EQ(executor().live_resources().streams, streams);
}

TEST_F(XlaDeviceTest, SyncWaitsForEveryKindOfStreamWithoutHoldingTheDevice) {
  for (const std::string stalled : {"compute", "upload", "download"}) {
    SCOPED_TRACE(stalled);
    std::optional<Gate> gate;
    const auto device =
        MakeDevice({.stream_mode = StreamMode::kMulti, .download_borrower = [&](int ordinal) {
                      StreamPool::Lease lease = Must(backend().BorrowStream(ordinal));
                      gate.emplace(*lease);
                      return lease;
                    }});
    const auto context = Must(device->GetDeviceContext());
    const Tensor arrived = HostTensor(*device, {0});
    const Tensor tensor = Upload(*device, {1});
    if (stalled == "download") {
      context->CopyDeviceTensorToCPU(tensor, arrived, [](const absl::Status&) {});
    } else {
      gate.emplace(stalled == "compute" ? context->compute_stream() : context->upload_stream());
    }
    auto synced = std::async(std::launch::async, [&] { return device->Sync(); });
    EXPECT_EQ(synced.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
    EXPECT_EQ(Must(device->GetDeviceContext()), context);
    gate->Open();
    EXPECT_OK(synced.get());
  }
}

TEST_F(XlaDeviceTest, SyncReportsAFailureEvenIfItsStreamHasBeenReplaced) {
  const auto device = MakeDevice(kMulti);
  FailNow(Must(device->GetDeviceContext())->upload_stream());
  EXPECT_ERROR(device->Sync(), kInvalidArgument);
  EXPECT_ERROR(device->Sync(), kInvalidArgument);
  ASSERT_OK(device->EnsureDeviceContextOk());
  EXPECT_OK(device->Sync());

  FailNow(Must(device->GetDeviceContext())->compute_stream());
  ASSERT_OK(device->EnsureDeviceContextOk());
  EXPECT_ERROR(device->Sync(), kInvalidArgument);
  EXPECT_OK(device->Sync());
}

TEST_F(XlaDeviceTest, MakesTensorsFromNpy) {
  using std::string_literals::operator""s;
  const std::string header = "{'descr': '>u4', 'fortran_order': True, 'shape': (2, 2), }\n";
  const std::string npy = "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header +
                          "\0\0\0\1\0\0\0\2\0\0\0\3\0\0\0\4"s;
  const auto device = MakeDevice(kMulti);
  for (const Placement placement : {Placement::kHost, Placement::kPinnedHost}) {
    const Tensor on_host = Must(device->MakeTensorFromProto(npy, placement));
    EXPECT_EQ(on_host.data<uint32_t>()[1], 3U);
  }
  EXPECT_EQ(device->default_context(), nullptr);
  const Tensor on_device = Must(device->MakeTensorFromProto(npy));
  EXPECT_THAT(Read(Must(DeviceMemoryFromTensor(on_device))), ElementsAre(1, 3, 2, 4));
  EXPECT_ERROR(device->MakeTensorFromProto(npy.substr(0, npy.size() - 1)), kInvalidArgument,
               "16 bytes");
}

TEST_F(XlaDeviceTest, ComputeRunsOnTheCallersThreadAndDoesNotWait) {
  const auto device = MakeDevice();
  const Tensor tensor = Upload(*device, {1});
  Gate gate(device->default_context()->compute_stream());
  std::thread::id thread;
  ASSERT_OK(device->Compute({{tensor}, {tensor}}, [&](OpContext& op) {
    thread = std::this_thread::get_id();
    return LaunchStep(op.stream(), op.output(0));
  }));
  EXPECT_EQ(thread, std::this_thread::get_id());
  gate.Open();
  EXPECT_THAT(Must(Download(*device, tensor)), ElementsAre(Steps(1)(1)));
}

TEST_F(XlaDeviceTest, AnOpsOwnErrorSpoilsItsOutputsButNotTheStream) {
  const auto device = MakeDevice();
  const Tensor output = Upload(*device, {1});
  EXPECT_ERROR(device->Compute({{}, {output}}, [](OpContext&) { return NotFound("no kernel"); }),
               kNotFound);
  EXPECT_OK(device->Sync());
  EXPECT_ERROR(Download(*device, output), kNotFound, "no kernel");
}

TEST_F(XlaDeviceTest, ComputeAsyncCompletesExactlyOnce) {
  const auto device = MakeDevice(kMulti);
  const Tensor output = DeviceTensor(*device, 1);
  std::vector<absl::StatusCode> codes;
  const auto listen = [&](const absl::Status& status) { codes.push_back(status.code()); };

  std::jthread later;
  device->ComputeAsync(
      {{}, {output}},
      [&](OpContext& op, DoneCallback done) {
        later = std::jthread([&op, finish = std::move(done)]() mutable {
          finish(LaunchFill(op.stream(), op.output(0), 6));
          finish(Internal("again"));
        });
      },
      listen);
  later.join();
  EXPECT_THAT(Must(Download(*device, output)), ElementsAre(6));

  device->ComputeAsync({{}, {output}}, [](OpContext&, DoneCallback /*dropped*/) {}, listen);
  device->ComputeAsync(
      {{output}, {}}, [](OpContext&, DoneCallback) { FAIL() << "its input is spoilt"; }, listen);
  EXPECT_THAT(codes, ElementsAre(absl::StatusCode::kOk, absl::StatusCode::kAborted,
                                 absl::StatusCode::kAborted));
}

TEST_F(XlaDeviceTest, ManyThreadsGetTheirOwnValuesOrAnErrorWhileStreamsFail) {
  const auto device = MakeDevice(kMulti);
  std::atomic<int> right = 0;
  const auto work = [&](uint32_t thread) {
    for (uint32_t i = 0; i < 150; ++i) {
      const Words words(1 + i % 5 * 100, thread * 1000 + i);
      const Tensor input = DeviceTensor(*device, std::ssize(words));
      const Tensor output = DeviceTensor(*device, std::ssize(words));
      const auto context = Must(device->GetDeviceContext());
      if (i % 16 == thread) {
        Stream& victim = i % 32 < 16 ? context->upload_stream() : context->compute_stream();
        EXPECT_OK(victim.Callback([](const absl::Status&) { return DataLoss("injected"); }));
      }
      context->CopyCPUTensorToDevice(HostTensor(*device, words), input, [](const absl::Status&) {});
      CopyOp(*device, input, output).IgnoreError();
      const absl::StatusOr<Words> result = Download(*device, output);
      EXPECT_TRUE(result.ok() ? *result == words : result.status() == DataLoss("injected"));
      right += result.ok() ? 1 : 0;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (const uint32_t thread : {0, 1, 2, 3}) threads.emplace_back(work, thread);
  }
  EXPECT_GT(right, 100);
  EXPECT_LT(right, 600);
}

}  // namespace
}  // namespace xla_dev
