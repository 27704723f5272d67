#include <mutex>
#include <thread>

#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using StreamPoolTest = DeviceTest;

TEST_F(StreamPoolTest, ABackendPrimesEightStreamsOnItsDefaultDevice) {
  EXPECT_EQ(executor().live_resources().streams, 8);
  std::vector<StreamPool::Lease> leases(8);
  for (StreamPool::Lease& lease : leases) lease = Must(backend().BorrowStream(0));
  EXPECT_EQ(executor().live_resources().streams, 8);
  leases.push_back(Must(backend().BorrowStream(0)));
  EXPECT_EQ(executor().live_resources().streams, 9);
}

TEST_F(StreamPoolTest, LendsTheStreamThatCameBackLast) {
  StreamPool pool(executor());
  StreamPool::Lease first = Must(pool.Borrow());
  StreamPool::Lease second = Must(pool.Borrow());
  const StreamId first_id = first->id();
  EXPECT_NE(first_id, second->id());
  second = {};
  first = {};
  EXPECT_EQ(Must(pool.Borrow())->id(), first_id);
}

TEST_F(StreamPoolTest, LoansAreExclusiveAcrossThreads) {
  StreamPool pool(executor());
  std::mutex mutex;
  std::set<StreamId> lent;
  std::vector<std::jthread> threads(6);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 500; ++i) {
        const StreamPool::Lease lease = Must(pool.Borrow());
        std::unique_lock lock(mutex);
        EXPECT_TRUE(lent.insert(lease->id()).second);
        lock.unlock();
        std::this_thread::yield();
        lock.lock();
        lent.erase(lease->id());
      }
    });
  }
}

TEST_F(StreamPoolTest, ReturningDoesNotWaitEvenForAFailedStream) {
  StreamPool pool(executor());
  for (const bool fails : {false, true}) {
    StreamPool::Lease lease = Must(pool.Borrow());
    const Gate gate(*lease);
    const Event pending = lease->RecordEvent();
    if (fails) FailNow(*lease);
    lease = {};
    EXPECT_FALSE(pending.Poll().has_value());
  }
}

TEST_F(StreamPoolTest, AFailedStreamIsDiscardedOnReturn) {
  StreamPool pool(executor());
  const int64_t streams = executor().live_resources().streams;
  FailNow(*Must(pool.Borrow()));
  ASSERT_OK(executor().Quiesce());
  EXPECT_EQ(executor().live_resources().streams, streams);
  EXPECT_OK(Must(pool.Borrow())->BlockHostUntilDone());
}

TEST_F(StreamPoolTest, AStreamThatFailsWhileIdleIsDiscardedOnBorrow) {
  StreamPool pool(executor());
  StreamPool::Lease lease = Must(pool.Borrow());
  const StreamId doomed = lease->id();
  Gate gate(*lease, DataLoss("late"));
  const Event failure = lease->RecordEvent();
  lease = {};
  gate.Open();
  EXPECT_ERROR(failure.Await(), kDataLoss);
  lease = Must(pool.Borrow());
  EXPECT_NE(lease->id(), doomed);
  EXPECT_OK(lease->BlockHostUntilDone());
}

TEST_F(StreamPoolTest, ALeaseMayOutliveItsPool) {
  const StreamPool::Lease lease = Must(StreamPool(executor()).Borrow());
  EXPECT_OK(LaunchStep(*lease, DeviceWords({1})));
  EXPECT_OK(lease->BlockHostUntilDone());
}

}  // namespace
}  // namespace xla_dev
