#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "reports/history/run_set.h"
#include "xla_dev/base/text.h"

namespace xla_dev::history {
namespace {

using RunsByEnvironment = std::map<std::string, std::vector<Run*>>;

RunsByEnvironment GroupByEnvironment(std::vector<Run>& runs) {
  RunsByEnvironment groups;
  for (Run& run : runs) groups[run.environment].push_back(&run);
  return groups;
}

void Qualify(Run& run, const std::string& part) {
  run.environment += (run.environment.empty() || part.empty() ? "" : ", ") + part;
}

double ClockOf(const Run* run) {
  const auto found = run->machine.find(kClockFact);
  return found == run->machine.end() ? 0 : ToNumber(found->second);
}

bool AreWithin(double share, double one, double other) {
  return std::abs(one - other) <= share * std::max(one, other);
}

bool HasSteadyClock(const std::vector<Run*>& runs) {
  constexpr size_t kFewestSteadyRuns = 3;
  for (size_t start = 0, end = 0; start < runs.size(); start = end) {
    while (end < runs.size() && AreWithin(0.03, ClockOf(runs[start]), ClockOf(runs[end]))) ++end;
    if (end - start < kFewestSteadyRuns || ClockOf(runs[start]) == 0) return false;
  }
  return true;
}

// The clock tells machines apart where it holds for three runs or more at a time, and then moves by
// over a tenth. Most machines report their current speed, which varies.
void SeparateByClock(const std::vector<Run*>& runs) {
  if (!HasSteadyClock(runs)) return;
  std::vector<double> kinds;
  std::vector<double> clocks;
  for (const Run* run : runs) {
    const auto known = std::ranges::find_if(
        kinds, [&](double clock) { return AreWithin(0.1, clock, ClockOf(run)); });
    clocks.push_back(known != kinds.end() ? *known : kinds.emplace_back(ClockOf(run)));
  }
  for (size_t i = 0; kinds.size() > 1 && i < runs.size(); ++i)
    Qualify(*runs[i], fmt::format("{:.0f} MHz", clocks[i]));
}

// "gcc release" for "runs/gcc/2026-12-25-9dafd68-release.json", where other runs are of "clang".
// The path alone may tell the jobs of a matrix apart. Every name is empty unless most nights have
// several such names.
std::vector<std::string> JobsByPath(const std::vector<Run*>& runs) {
  static const RE2 word(R"(([^/_ -]+))", RE2::Latin1);
  static const RE2 is_stamp(R"([[:xdigit:]TZ:+]*)");
  std::vector<std::vector<std::string>> words(runs.size());
  std::map<std::string, std::set<size_t>> nights_with;
  std::map<std::string, size_t> runs_with;
  for (size_t i = 0; i < runs.size(); ++i) {
    const std::string path = runs[i]->file.substr(0, runs[i]->file.rfind(".json"));
    re2::StringPiece rest(path);
    for (std::string one; RE2::FindAndConsume(&rest, word, &one);) {
      if (RE2::FullMatch(one, is_stamp) || std::ranges::count(words[i], one) > 0) continue;
      nights_with[one].insert(runs[i]->revision);
      ++runs_with[one];
      words[i].push_back(one);
    }
  }
  std::vector<std::string> jobs;
  std::map<size_t, std::set<std::string>> jobs_of_night;
  for (size_t i = 0; i < runs.size(); ++i) {
    std::erase_if(words[i], [&](const std::string& one) {
      return nights_with[one].size() < 2 || runs_with[one] == runs.size();
    });
    jobs_of_night[runs[i]->revision].insert(jobs.emplace_back(Join(words[i], " ")));
  }
  const auto several = std::ranges::count_if(
      jobs_of_night, [](const auto& night) { return night.second.size() > 1; });
  return 2 * several > std::ssize(jobs_of_night) ? jobs : std::vector<std::string>(runs.size());
}

// The runs with one kind of software, or with several that followed each other.
struct Lane {
  Machine software;  // The lane's latest software.
  std::vector<Run*> runs;
};

// How much two kinds of software have in common, so that Python 3.12.2 follows 3.12.1 and
// not 3.11.9.
ptrdiff_t Likeness(const Machine& one, const Machine& other) {
  ptrdiff_t letters = 0;
  for (const auto& [fact, value] : one) {
    if (other.contains(fact))
      letters += std::ranges::mismatch(value, other.at(fact)).in1 - value.begin();
  }
  return letters;
}

std::vector<Lane> JoinSuccessors(const std::vector<Run*>& runs) {
  std::vector<Lane> kinds;
  std::map<Machine, size_t> places;
  for (Run* run : runs) {
    const auto [place, unseen] = places.try_emplace(SoftwareOf(run->machine), kinds.size());
    if (unseen) kinds.push_back({place->first});
    kinds[place->second].runs.push_back(run);
  }
  std::vector<Lane> lanes;
  for (Lane& kind : kinds) {
    Lane* ended = nullptr;
    for (Lane& lane : lanes) {
      const size_t last = lane.runs.back()->revision;
      if (last > kind.runs.front()->revision || last == kind.runs.back()->revision) continue;
      if (ended == nullptr ||
          Likeness(lane.software, kind.software) > Likeness(ended->software, kind.software))
        ended = &lane;
    }
    if (ended == nullptr) ended = &lanes.emplace_back();
    ended->software = std::move(kind.software);
    std::ranges::copy(kind.runs, std::back_inserter(ended->runs));
  }
  return lanes;
}

void SeparateBySoftware(const std::vector<Run*>& runs) {
  const std::vector<Lane> lanes = JoinSuccessors(runs);
  for (const Lane& lane : lanes) {
    for (const auto& [fact, value] : lane.software) {
      const bool is_common = std::ranges::all_of(lanes, [&, &name = fact](const Lane& other) {
        return other.software.contains(name) && other.software.at(name) == lane.software.at(name);
      });
      for (size_t i = 0; !is_common && i < lane.runs.size(); ++i)
        Qualify(*lane.runs[i], fact + " " + value);
    }
  }
}

void SeparateByPath(const std::vector<Run*>& runs) {
  const std::vector<std::string> jobs = JobsByPath(runs);
  for (size_t i = 0; i < runs.size(); ++i) Qualify(*runs[i], jobs[i]);
}

}  // namespace

void SeparateEnvironments(std::vector<Run>& ordered_runs) {
  for (Run& run : ordered_runs) run.environment = DescribeHardware(run.machine);
  for (const auto separate : {SeparateByClock, SeparateBySoftware, SeparateByPath}) {
    for (const auto& group : GroupByEnvironment(ordered_runs)) separate(group.second);
  }
}

}  // namespace xla_dev::history
