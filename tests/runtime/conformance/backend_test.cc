#include "tests/support/device_test.h"
#include "xla_dev/base/host_resources.h"

namespace xla_dev {
namespace {

using BackendTest = DeviceTest;

TEST_F(BackendTest, OnlyTheHostHasThreadPools) {
  if (!executor().description().runs_on_host) {
    EXPECT_EQ(backend().inter_op_thread_pool(), nullptr);
    EXPECT_EQ(backend().intra_op_thread_pool(), nullptr);
    return;
  }
  EXPECT_NE(backend().inter_op_thread_pool(), backend().intra_op_thread_pool());
  for (ThreadPool* pool : {backend().inter_op_thread_pool(), backend().intra_op_thread_pool()}) {
    EXPECT_EQ(pool->size(), ReadHostResources().cores());
    const StatusFuture ran;
    pool->Schedule([ran] { ran.Callback()(absl::OkStatus()); });
    EXPECT_OK(ran.Await());
  }
  const auto sized =
      Must(Backend::Create(platform(), {.inter_op_threads = 1, .intra_op_threads = 3}));
  EXPECT_EQ(sized->inter_op_thread_pool()->size(), 1);
  EXPECT_EQ(sized->intra_op_thread_pool()->size(), 3);
}

TEST_F(BackendTest, HasOneReplicaByDefault) {
  EXPECT_EQ(backend().default_ordinal(), 0);
  EXPECT_THAT(Must(backend().Replicas(0)), testing::ElementsAre(0));
  EXPECT_TRUE(Must(backend().DevicesEquivalent(0, 0)));
  EXPECT_ERROR(backend().DevicesEquivalent(0, platform().device_count()), kInvalidArgument);
}

TEST_F(BackendTest, CanBeCreatedAgainAndAgain) {
  const ResourceCounts before = executor().live_resources();
  for (int i = 0; i < 10; ++i) {
    const auto again = Must(Backend::Create(platform(), {.allowed_devices = std::set{0}}));
    CachingAllocator& memory = *Must(again->allocator(0));
    ASSERT_OK(memory.Deallocate(Must(memory.Allocate(1000))));
  }
  ASSERT_OK(executor().Quiesce());
  EXPECT_EQ(executor().live_resources(), before);
}

}  // namespace
}  // namespace xla_dev
