// The fake driver is only worth something if it catches mistakes.

#include "backends/cuda/driver.h"
#include "tests/cuda/in_fresh_process.h"
#include "tests/support/status_checks.h"

namespace xla_dev {
namespace {

struct Session {
  Session() {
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
        Session session;
        mistake(session);
      },
      message);
}

TEST(FakeDriverTest, CatchesFreeingBusyMemory) {
  ExpectBreach("work on it is pending", [](Session& s) {
    s.driver.cuStreamAddCallback(s.stream, [](CUstream, CUresult, void*) { pause(); }, nullptr, 0);
    s.driver.cuMemcpyHtoDAsync(s.memory, s.pinned, 64, s.stream);
    s.driver.cuMemFree(s.memory);
  });
}

TEST(FakeDriverTest, CatchesACallFromACallback) {
  ExpectBreach("from a stream callback", [](Session& s) {
    const auto release = [](CUstream, CUresult, void* data) {
      static_cast<Session*>(data)->driver.cuMemFree(static_cast<Session*>(data)->memory);
    };
    s.driver.cuStreamAddCallback(s.stream, release, &s, 0);
    s.driver.cuStreamSynchronize(s.stream);
  });
}

TEST(FakeDriverTest, CatchesTheDefaultStream) {
  ExpectBreach("default stream",
               [](Session& s) { s.driver.cuMemcpyHtoDAsync(s.memory, s.pinned, 64, nullptr); });
}

TEST(FakeDriverTest, CatchesAnOverrun) {
  ExpectBreach("past the end", [](Session& s) {
    s.driver.cuMemcpyDtoHAsync(s.pinned, s.memory + 1, 64, s.stream);
  });
}

TEST(FakeDriverTest, CatchesAMissingContext) {
  ExpectBreach("without a current context", [](Session& s) {
    s.driver.cuCtxSetCurrent(nullptr);
    s.driver.cuMemFree(s.memory);
  });
}

TEST(FakeDriverTest, CatchesALeak) {
  ExpectBreach("left in it", [](Session& s) { s.driver.cuDevicePrimaryCtxRelease(0); });
}

}  // namespace
}  // namespace xla_dev
