#include "scenarios/check/network/team_rounds.h"

#include <algorithm>

#include "scenarios/worker/messages.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"

namespace xla_dev::check {
namespace {

// Ranks may see different things when their time is up, so the first to write decides for all.
absl::StatusOr<TeamRecord> Agree(collectives::KeyValueStore& store, const std::string& key,
                                 const TeamRecord& own) {
  XLA_DEV_ASSIGN_OR_RETURN(const bool is_first, store.SetIfAbsent(key, Encode(own)));
  if (is_first) return own;
  return Decode<TeamRecord>(store.Get(key, RunningTime() + 10 * kSecond).value_or(""));
}

// Of the two sides' views. Wrong data on one side ends the other with a lesser error.
Trial Worse(const Trial& one, const Trial& other) {
  if (one.outcome != other.outcome) return one.outcome > other.outcome ? one : other;
  return one.bytes_per_second < other.bytes_per_second ? one : other;
}

// Waits for the results of `pairs`, and gives the record with them.
absl::StatusOr<TeamRecord> FinishRound(collectives::KeyValueStore& store, Meeting& meeting,
                                       const std::string& key, const std::vector<Trial>& pairs,
                                       Nanos deadline, TeamRecord record) {
  std::map<int, Trial> results;
  for (const Trial& pair : pairs) {
    for (const int rank : {pair.first, pair.second}) {
      std::optional<std::string> result;
      while (!(result = store.TryGet(fmt::format("{}/result-{}", key, rank))) &&
             RunningTime() < deadline && !store.TryGet(key + "/record")) {
        if (StopSignal() != 0) return record;
        XLA_DEV_RETURN_IF_ERROR(meeting.CheckNumberIsOurs());
        store.Pause();
      }
      if (const absl::StatusOr<Trial> trial = Decode<Trial>(result.value_or("null")); trial.ok()) {
        results[rank] = *trial;
      } else {
        record.silent.insert(rank);
      }
    }
    // A pair with a silent rank says nothing of the other.
    if (results.contains(pair.first) && results.contains(pair.second))
      record.trials.push_back(Worse(results[pair.first], results[pair.second]));
  }
  record.rounds += 1;
  const size_t everybody = (record.members.size() - record.silent.size()) / 2;
  if (pairs.size() >= everybody) record.opening_trials = record.trials.size();
  return Agree(store, key + "/record", record);
}

}  // namespace

absl::StatusOr<TeamRecord> RunTeamRounds(collectives::KeyValueStore& store,
                                         const TeamOptions& options, RunTrial run_trial) {
  const int self = options.rank.number;
  Meeting meeting(store, options.rank, options.own);
  XLA_DEV_ASSIGN_OR_RETURN(const auto met,
                           meeting.Greet(TeamOf(self, options.rank.count), options.timeout));
  if (StopSignal() != 0) return TeamRecord();
  TeamRecord record;
  for (const auto& [rank, greeting] : met) {
    record.hosts[rank] = greeting.host;
    if (greeting.devices > 0) record.members.push_back(rank);
    record.devices[rank] = greeting.devices;
  }
  // A rank that only followed another out of the meeting has not met everybody who is there.
  const std::string roster = meeting.session() + "/record";
  if (std::ranges::any_of(met, [](const auto& one) { return !one.second.session.empty(); }))
    store.Get(roster, RunningTime() + options.round_limit);
  XLA_DEV_ASSIGN_OR_RETURN(record, Agree(store, roster, record));

  for (std::vector<Trial> pairs; StopSignal() == 0 && !(pairs = record.PlanRound()).empty();) {
    if (std::ranges::count(record.members, self) == 0 || record.silent.contains(self)) break;
    const std::string key = fmt::format("{}/round-{}", meeting.session(), record.rounds + 1);
    const Nanos deadline = RunningTime() + options.round_limit;
    for (const Trial& pair : pairs) {
      if (!pair.Has(self)) continue;
      const Trial trial =
          run_trial(pair, fmt::format("{}/pair-{}", key, pair.first),
                    std::min(record.devices[pair.first], record.devices[pair.second]));
      if (StopSignal() != 0) return record;
      XLA_DEV_RETURN_IF_ERROR(store.Set(fmt::format("{}/result-{}", key, self), Encode(trial)));
    }
    XLA_DEV_ASSIGN_OR_RETURN(record, FinishRound(store, meeting, key, pairs, deadline, record));
  }
  XLA_DEV_RETURN_IF_ERROR(meeting.CheckNumberIsOurs());
  return record;
}

}  // namespace xla_dev::check
