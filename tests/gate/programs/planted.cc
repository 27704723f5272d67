// A Google Benchmark program that does real extra work on request: with `--extra=10`, one more
// operation in every ten.
#include <sched.h>

#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include <benchmark/benchmark.h>

namespace {

template <typename Operation>
void Repeat(benchmark::State& state, int64_t extra_percent, const Operation& operation) {
  int64_t owed = 50;  // So that a short run rounds to the nearest, not down.
  for ([[maybe_unused]] const auto iteration : state) {
    for (owed += 100 + extra_percent; owed >= 100; owed -= 100) operation();
  }
}

void Copy(benchmark::State& state, int64_t extra_percent) {
  constexpr int64_t kBytes = 1 << 20;
  const std::vector<char> source(kBytes, 1);
  std::vector<char> target(kBytes, 0);
  Repeat(state, extra_percent, [&] {
    std::memcpy(target.data(), source.data(), kBytes);
    benchmark::DoNotOptimize(target.data());
    benchmark::ClobberMemory();
  });
  state.SetBytesProcessed(state.iterations() * kBytes);
}

void Compute(benchmark::State& state, int64_t extra_percent) {
  uint64_t value = 1;
  Repeat(state, extra_percent, [&] {
    for (int step = 0; step < 10'000; ++step) value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
    benchmark::DoNotOptimize(value);
  });
}

void HandOff(benchmark::State& state, int64_t extra_percent) {
  enum class Holder : uint8_t { kCaller, kPartner, kNobody };
  std::mutex mutex;
  std::condition_variable changed;
  Holder holder = Holder::kCaller;
  const auto give = [&](Holder to) {
    std::unique_lock lock(mutex);
    holder = to;
    changed.notify_one();
    changed.wait(lock, [&] { return holder != to || to == Holder::kNobody; });
    return holder;
  };
  std::thread partner([&] {
    {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return holder != Holder::kCaller; });
    }
    while (give(Holder::kCaller) == Holder::kPartner) continue;
  });
  Repeat(state, extra_percent, [&] { give(Holder::kPartner); });
  give(Holder::kNobody);
  partner.join();
}

void PinnedHandOff(benchmark::State& state, int64_t extra_percent) {
  cpu_set_t before;
  sched_getaffinity(0, sizeof(before), &before);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(one), &one);
  HandOff(state, extra_percent);
  sched_setaffinity(0, sizeof(before), &before);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  constexpr std::string_view kFlag = "--extra=";
  const bool planted = argc == 2 && std::string_view(argv[1]).starts_with(kFlag);
  if (!planted && benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  const int64_t extra = planted ? std::strtol(argv[1] + kFlag.size(), nullptr, 10) : 0;
  benchmark::RegisterBenchmark("compute", Compute, extra)->UseRealTime();
  benchmark::RegisterBenchmark("memcpy", Copy, extra)->UseRealTime();
  benchmark::RegisterBenchmark("hand_off", HandOff, extra)->UseRealTime();
  benchmark::RegisterBenchmark("pinned_hand_off", PinnedHandOff, extra)->UseRealTime();
  benchmark::RunSpecifiedBenchmarks();
}
