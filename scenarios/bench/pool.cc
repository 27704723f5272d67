#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/shared/step_counters.h"

namespace xla_dev::bench {
namespace {

// Every thread gets a stream, perhaps uses it, and lets it go, again and again.
class Loans final : public Workload {
 public:
  Loans(RuntimeTestbed& group, const Params& params, StepCounters& counters)
      : group_(group),
        counters_(counters),
        pooled_(params.word("acquire") == "pooled"),
        works_(params.word("work") == "small"),
        threads_(static_cast<int>(params.integer("threads"))) {}

  Traits traits() const override { return {.fewest_operations = int64_t{4} * threads_}; }

  absl::Status TakeTurn(Turn& turn) override {
    XLA_DEV_RETURN_IF_ERROR(counters_.Reset(turn.pattern()));
    XLA_DEV_RETURN_IF_ERROR(
        turn.Measure([&](std::vector<double>& laps) { return BorrowOnAllThreads(turn, laps); }));
    std::set<StreamId> held;
    XLA_DEV_RETURN_IF_ERROR(HoldOneEach(held));
    return counters_.Verify();
  }

 private:
  struct alignas(128) Borrower {
    int64_t count = 0;
    Nanos start = 0;
    Nanos end = 0;
    std::vector<double> laps;
    absl::Status status;
  };

  template <typename Use>
  absl::Status WithStream(const Use& use) {
    if (pooled_) {
      XLA_DEV_ASSIGN_OR_RETURN(const StreamPool::Lease lease, group_.BorrowStream());
      return use(*lease);
    }
    XLA_DEV_ASSIGN_OR_RETURN(const Stream::Ptr stream, group_.executor().CreateStream());
    return use(*stream);
  }

  absl::Status Work(Stream& stream, int thread) {
    XLA_DEV_RETURN_IF_ERROR(counters_.Advance(stream, thread));
    return stream.BlockHostUntilDone();
  }

  absl::StatusOr<Turn::Span> BorrowOnAllThreads(const Turn& turn, std::vector<double>& laps) {
    std::vector<Borrower> borrowers(std::min<int64_t>(threads_, turn.count()));
    std::atomic<size_t> ready = 0;
    const auto run = [&](int thread) {
      Borrower& borrower = borrowers[thread];
      borrower.count = (turn.count() + thread) / std::ssize(borrowers);
      borrower.laps.reserve(borrower.count / turn.batch() + 1);
      // The threads spin at the start, or the first to wake would have the pool to itself.
      for (++ready; ready < borrowers.size();) std::this_thread::yield();
      borrower.start = Now();
      borrower.status = TimeLaps(borrower.count, turn.batch(), borrower.laps, [&] {
        return WithStream(
            [&](Stream& stream) { return works_ ? Work(stream, thread) : stream.status(); });
      });
      borrower.end = Now();
    };
    {
      std::vector<std::jthread> others;
      for (int thread = 1; thread < std::ssize(borrowers); ++thread)
        others.emplace_back(run, thread);
      run(0);
    }
    for (const Borrower& borrower : borrowers) {
      XLA_DEV_RETURN_IF_ERROR(borrower.status);
      laps.insert(laps.end(), borrower.laps.begin(), borrower.laps.end());
    }
    return Turn::Span{std::ranges::max(borrowers, {}, &Borrower::end).end -
                          std::ranges::min(borrowers, {}, &Borrower::start).start,
                      turn.count()};
  }

  // Holds as many streams at once as there are threads: they must all differ, and all work.
  absl::Status HoldOneEach(std::set<StreamId>& held) {
    const auto thread = static_cast<int>(held.size());
    if (thread == threads_) return absl::OkStatus();
    return WithStream([&](Stream& stream) {
      if (!held.insert(stream.id()).second) return Internal("one stream was lent twice at once");
      XLA_DEV_RETURN_IF_ERROR(Work(stream, thread));
      return HoldOneEach(held);
    });
  }

  RuntimeTestbed& group_;
  StepCounters& counters_;
  const bool pooled_;
  const bool works_;
  const int threads_;
};

absl::StatusOr<std::vector<Group>> PlanPool(const PlanRequest& request) {
  const double cores = request.cores;
  std::vector<double> thread_counts =
      request.quick ? std::vector{1.0, 2 * cores} : std::vector{1.0, 2.0, cores, 2 * cores};
  if (const DeviceDescription& device = request.device; !device.runs_on_host) {
    // A wait for a GPU spins, so more threads than cores would measure the scheduler.
    const double near = device.near_cpus.empty()
                            ? cores
                            : std::min(cores, static_cast<double>(device.near_cpus.size()));
    thread_counts = {1, std::min(2.0, near), near};
  }
  std::vector<Group> groups;
  for (const Param& work : request.choices.Words("work", {"none", "small"})) {
    for (const Param& threads : request.choices.Numbers("threads", thread_counts)) {
      Group& group = groups.emplace_back();
      for (const Param& acquire : request.choices.Words("acquire", {"fresh", "pooled"})) {
        group.cases.push_back(
            {.params = {{acquire, threads, work}}, .is_baseline = acquire.word == "fresh"});
      }
    }
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpPool(RuntimeTestbed& group, const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(
      StepCounters* const counters,
      group.Shared(StepCounters::Create, group, static_cast<int>(params.integer("threads"))));
  return std::make_unique<Loans>(group, params, *counters);
}

std::vector<Finding> ConcludePool(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const Measured& series : GroupedBy(SortedBy(Compared(cases), "threads"), {"work"})) {
    for (const CaseResult* pooled : series) {
      if (pooled != series.front() && pooled != series.back()) continue;
      const int64_t threads = pooled->params.integer("threads");
      const std::string subject = fmt::format(
          "{} a stream{}",
          pooled->params.word("work") == "none" ? "Creating" : "With a kernel on each, creating",
          threads == 1 ? "" : fmt::format(" on {} threads", threads));
      findings.push_back(Contrast(subject, BaselineOf(cases, *pooled), "borrowing one", *pooled));
    }
  }
  if (findings.empty()) return {NothingCompared("both pooled and fresh streams")};
  findings[0] =
      AsAnswer(findings[0],
               IsClearlyAbove(*findings[0].ratio)
                   ? "Keep your streams or borrow them; do not create one for each piece of work."
                   : "Creating streams as you need them will do.");
  return findings;
}

}  // namespace

Scenario PoolScenario() {
  return {
      .name = "pool",
      .question = "Is borrowing a stream cheaper than creating one?",
      .axes = {{.name = "acquire",
                .help = "borrow from the pool, or create and destroy",
                .words = {"pooled", "fresh"}},
               {.name = "threads",
                .help = "how many threads do it at once",
                .quantity = Quantity::kCount,
                .min = 1,
                .max = 2048},
               {.name = "work",
                .help = "whether each stream runs a kernel and is waited for",
                .words = {"none", "small"}}},
      .table = {.params = {"work", "threads", "acquire"}, .speed_header = "against fresh"},
      .plan = PlanPool,
      .set_up = SetUpPool,
      .conclude = ConcludePool,
  };
}

}  // namespace xla_dev::bench
