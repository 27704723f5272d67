// The fake driver is only worth something if it catches mistakes.

#include "tests/runtime/cuda/in_fresh_process.h"
#include "tests/support/status_checks.h"
#include "xla_dev/backends/cuda/driver.h"

namespace xla_dev {
namespace {

struct Client {
  Client() {
    driver.cuDevicePrimaryCtxRetain(&context, 0);
    driver.cuCtxSetCurrent(context);
    driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    driver.cuMemAlloc(&memory, 64);
    driver.cuMemHostAlloc(&pinned, 64, CU_MEMHOSTALLOC_PORTABLE);
  }

  cuda::Driver driver = Must(cuda::Driver::Load());
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr memory = 0;
  void* pinned = nullptr;
};

template <typename Mistake>
void ExpectBreach(const char* message, const Mistake& mistake) {
  WithFakeCuda(
      "",
      [&] {
        Client client;
        mistake(client);
      },
      message);
}

TEST(FakeDriverTest, CatchesFreeingBusyMemory) {
  ExpectBreach("work on it is pending", [](Client& s) {
    s.driver.cuStreamAddCallback(s.stream, [](CUstream, CUresult, void*) { pause(); }, nullptr, 0);
    s.driver.cuMemcpyHtoDAsync(s.memory, s.pinned, 64, s.stream);
    s.driver.cuMemFree(s.memory);
  });
}

TEST(FakeDriverTest, CatchesACallFromACallback) {
  ExpectBreach("from a stream callback", [](Client& s) {
    const auto release = [](CUstream, CUresult, void* data) {
      static_cast<Client*>(data)->driver.cuMemFree(static_cast<Client*>(data)->memory);
    };
    s.driver.cuStreamAddCallback(s.stream, release, &s, 0);
    s.driver.cuStreamSynchronize(s.stream);
  });
}

TEST(FakeDriverTest, CatchesTheDefaultStream) {
  ExpectBreach("default stream",
               [](Client& s) { s.driver.cuMemcpyHtoDAsync(s.memory, s.pinned, 64, nullptr); });
}

TEST(FakeDriverTest, CatchesAnOverrun) {
  ExpectBreach("past the end",
               [](Client& s) { s.driver.cuMemcpyDtoHAsync(s.pinned, s.memory + 1, 64, s.stream); });
}

TEST(FakeDriverTest, CatchesAMissingContext) {
  ExpectBreach("without a current context", [](Client& s) {
    s.driver.cuCtxSetCurrent(nullptr);
    s.driver.cuMemFree(s.memory);
  });
}

TEST(FakeDriverTest, CatchesALeak) {
  ExpectBreach("left in it", [](Client& s) { s.driver.cuDevicePrimaryCtxRelease(0); });
}

}  // namespace
}  // namespace xla_dev
