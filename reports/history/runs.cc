#include "reports/history/runs.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include <fmt/format.h>
#include <re2/re2.h>

#include "reports/model/context.h"
#include "reports/stats/statistics.h"

namespace xla_dev::history {
namespace {

bool AreWithin(double share, double one, double other) {
  return std::abs(one - other) <= share * std::max(one, other);
}

bool HasSteadyClock(const std::vector<Run*>& runs) {
  constexpr size_t kFewestSteadyRuns = 3;
  for (size_t start = 0, end = 0; start < runs.size(); start = end) {
    while (end < runs.size() && AreWithin(0.03, runs[start]->mhz, runs[end]->mhz)) ++end;
    if (end - start < kFewestSteadyRuns || runs[start]->mhz == 0) return false;
  }
  return true;
}

}  // namespace

double Subject::LogCost(double value) const { return LogCostOf(value, higher_is_better); }

double Subject::ValueOf(double log_cost) const {
  const double value = ValueOfLogCost(log_cost, higher_is_better);
  return value < 1e-99 ? 0 : value;
}

void CompleteFromFileName(const std::string& file, std::string& commit, std::string& date) {
  static const RE2 day(
      R"((?:^|[^[:alnum:]])(20\d\d)-?(\d\d)-?(\d\d)(?:[T_-](\d\d)[:-]?(\d\d)[:-]?(\d\d)Z?)?(?:[^[:alnum:]]|$))");
  static const RE2 hash("(?:^|[^[:alnum:]])([0-9a-f]{7,64})(?:[^[:alnum:]]|$)");
  const std::filesystem::path path(file);
  for (std::string name : {path.filename().string(), path.parent_path().filename().string()}) {
    std::string year, month, of_month, hour, minute, second;  // NOLINT(*-isolate-declaration)
    if (RE2::PartialMatch(name, day, &year, &month, &of_month, &hour, &minute, &second)) {
      const std::string time = hour.empty() ? "" : fmt::format(" {}:{}:{}", hour, minute, second);
      const std::string named = fmt::format("{}-{}-{}{}", year, month, of_month, time);
      if (date.empty() && ParseDate(named)) date = named;
      RE2::Replace(&name, day, " ");
    }
    std::string word;
    if (!commit.empty() || !RE2::PartialMatch(name, hash, &word)) continue;
    // Digits alone are more likely the number of a job, unless nothing else can place the run.
    if (word.find_first_of("abcdef") != std::string::npos || date.empty()) commit = word;
  }
}

std::string Revision::Name() const { return commit.empty() ? date : ShortCommit(commit); }

std::vector<Revision> PutInOrder(std::vector<Run>& runs) {
  const bool by_rank =
      std::ranges::all_of(runs, [](const Run& run) { return run.rank.has_value(); });
  std::multimap<std::optional<double>, Run*> by_date;
  for (Run& run : runs) by_date.emplace(ParseDate(run.date), &run);
  std::vector<Run*> ordered;
  for (const auto& entry : by_date) ordered.push_back(entry.second);
  if (by_rank) std::ranges::stable_sort(ordered, {}, &Run::rank);

  std::vector<Revision> revisions;
  std::map<std::string, size_t> known;
  for (Run* run : ordered) {
    // One commit may be spelled in several ways.
    const std::string key = run->rank ? fmt::to_string(*run->rank) : "commit " + run->commit;
    run->revision = run->commit.empty() ? revisions.size()
                                        : known.try_emplace(key, revisions.size()).first->second;
    if (run->revision == revisions.size())
      revisions.push_back({run->commit, run->date, by_rank ? run->rank : std::nullopt});
  }
  std::ranges::stable_sort(ordered, {}, &Run::revision);
  std::vector<Run> sorted;
  for (Run* run : ordered) sorted.push_back(std::move(*run));
  runs = std::move(sorted);
  return revisions;
}

void TellHardwareByClock(std::vector<Run>& ordered_runs) {
  std::map<std::string, std::vector<Run*>> by_hardware;
  for (Run& run : ordered_runs) by_hardware[run.hardware].push_back(&run);
  for (const auto& [hardware, runs] : by_hardware) {
    if (!HasSteadyClock(runs)) continue;
    std::vector<double> clocks;
    for (Run* run : runs) {
      const auto known = std::ranges::find_if(
          clocks, [&](double clock) { return AreWithin(0.1, clock, run->mhz); });
      run->mhz = known != clocks.end() ? *known : clocks.emplace_back(run->mhz);
    }
    if (clocks.size() == 1) continue;
    for (Run* run : runs)
      run->hardware += fmt::format("{}{:.0f} MHz", hardware.empty() ? "" : ", ", run->mhz);
  }
}

}  // namespace xla_dev::history
