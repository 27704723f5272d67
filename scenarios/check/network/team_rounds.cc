#include <algorithm>

#include "scenarios/check/network/check_network.h"
#include "scenarios/worker/messages.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"

namespace xla_dev::check {
namespace {

// Of the two sides' views. A side that ends with wrong data, or cannot start, leaves the other with
// an error that says less.
Trial Worse(const Trial& one, const Trial& other) {
  return std::ranges::max(one, other, {}, [](const Trial& trial) {
    return std::tuple(trial.outcome == Trial::Outcome::kCorrupt, trial.is_installation,
                      trial.outcome, -trial.bytes_per_second);
  });
}

template <typename Message>
std::optional<Message> MessageIn(const std::optional<std::string>& value) {
  absl::StatusOr<Message> message = Decode<Message>(value.value_or("null"));
  return message.ok() ? std::optional(*std::move(message)) : std::nullopt;
}

// One rank's way through the rounds.
class TeamMember {
 public:
  TeamMember(collectives::KeyValueStore& store, const TeamOptions& options, RunTrial run_trial)
      : store_(store), options_(options), run_trial_(run_trial) {}

  absl::StatusOr<TeamRecord> Run() {
    XLA_DEV_RETURN_IF_ERROR(Meet());
    for (std::vector<Trial> pairs; TakesPart() && !(pairs = record_.PlanRound()).empty();)
      XLA_DEV_RETURN_IF_ERROR(RunRound(pairs));
    for (std::optional<LinkPlan> plan;
         TakesPart() && (plan = PlanLink(record_, team_, CountTeams(options_.rank.count)));)
      XLA_DEV_RETURN_IF_ERROR(RunLink(*plan));
    if (StopSignal() == 0) XLA_DEV_RETURN_IF_ERROR(meeting_.CheckNumberIsOurs());
    return record_;
  }

 private:
  // A deadline that moves on for as long as a team shows life, and has not gone past this stage.
  struct Patience {
    int team = 0;
    Nanos length = 0;
    Nanos deadline = RunningTime() + length;
    std::string beat;
  };

  bool TakesPart() const {
    return StopSignal() == 0 && std::ranges::count(record_.Active(), self_) > 0;
  }

  absl::Status Meet() {
    XLA_DEV_ASSIGN_OR_RETURN(const auto met,
                             meeting_.Greet(TeamOf(self_, options_.rank.count), options_.timeout));
    if (StopSignal() != 0) return absl::OkStatus();
    record_.session = meeting_.session();
    for (const auto& [rank, greeting] : met) {
      record_.hosts[rank] = greeting.host;
      if (greeting.devices > 0) record_.members.push_back(rank);
      record_.devices[rank] = greeting.devices;
    }
    // A rank that only followed another out of the meeting has not met everybody who is there.
    if (std::ranges::any_of(met, [](const auto& one) { return !one.second.session.empty(); }))
      store_.Get(record_.session + "/record", RunningTime() + options_.round_limit);
    return Agree(record_.session);
  }

  absl::Status RunRound(const std::vector<Trial>& pairs) {
    const std::string key = fmt::format("{}/round-{}", record_.session, record_.rounds + 1);
    const Nanos deadline = RunningTime() + options_.round_limit;
    for (const Trial& pair : pairs) {
      if (!pair.Has(self_)) continue;
      const Trial trial =
          run_trial_(pair, fmt::format("{}/pair-{}", key, pair.first),
                     std::min(record_.devices[pair.first], record_.devices[pair.second]));
      if (StopSignal() != 0) return absl::OkStatus();
      XLA_DEV_RETURN_IF_ERROR(store_.Set(ResultKey(key, self_), Encode(trial)));
    }
    for (const Trial& pair : pairs) {
      std::vector<Trial> sides;
      for (const int rank : {pair.first, pair.second}) {
        XLA_DEV_ASSIGN_OR_RETURN(const auto result,
                                 AwaitResult(key, rank, [&] { return RunningTime() < deadline; }));
        if (const std::optional<Trial> side = MessageIn<Trial>(result)) sides.push_back(*side);
      }
      // A pair with a silent rank says nothing of the other.
      if (sides.size() == 2) record_.trials.push_back(Worse(sides[0], sides[1]));
    }
    record_.rounds += 1;
    if (pairs.size() >= record_.Active().size() / 2) record_.opening_trials = record_.trials.size();
    return Agree(key);
  }

  absl::Status RunLink(const LinkPlan& plan) {
    stage_ = {plan.round, plan.attempt};
    const std::string key =
        fmt::format("{}/link-{}-{}-{}", record_.session, plan.round, plan.attempt, plan.own.rank);
    if (plan.own.rank == self_) {
      XLA_DEV_ASSIGN_OR_RETURN(const TeamLink link, StandForTeam(plan));
      if (StopSignal() != 0) return absl::OkStatus();
      XLA_DEV_RETURN_IF_ERROR(store_.Set(ResultKey(key, self_), Encode(link)));
    }
    // The team gives its runner up before the other team does, so that another can take its place.
    Patience patience{team_, options_.round_limit + options_.timeout / 2};
    XLA_DEV_ASSIGN_OR_RETURN(const auto result,
                             AwaitResult(key, plan.own.rank, [&] { return Lasts(patience); }));
    if (const std::optional<TeamLink> link = MessageIn<TeamLink>(result))
      record_.links.push_back(*link);
    return Agree(key);
  }

  absl::StatusOr<TeamLink> StandForTeam(const LinkPlan& plan) {
    TeamLink link{plan.round, plan.own};
    link.own.nonce = MakeNonce();
    XLA_DEV_ASSIGN_OR_RETURN(const std::optional<LinkEnd> other, ShakeHands(plan, link.own));
    if (!other) return link;
    XLA_DEV_RETURN_IF_ERROR(Beat());
    const Nanos deadline = RunningTime() + options_.round_limit;
    const std::string key = "link-" + std::min(link.own.nonce, other->nonce);
    const Trial own = run_trial_({std::min(self_, other->rank), std::max(self_, other->rank)},
                                 key + "/pair", std::min(link.own.devices, other->devices));
    if (StopSignal() != 0) return link;
    XLA_DEV_RETURN_IF_ERROR(store_.Set(ResultKey(key, self_), Encode(own)));
    if (const auto theirs = MessageIn<Trial>(store_.Get(ResultKey(key, other->rank), deadline))) {
      link.other = *other;
      link.trial = Worse(own, *theirs);
    }
    return link;
  }

  // The other end counts only if it repeats this one's nonce, as an earlier job's file cannot.
  absl::StatusOr<std::optional<LinkEnd>> ShakeHands(const LinkPlan& plan, LinkEnd own) {
    const auto key_of = [&](int team) {
      return fmt::format("team-{}/link-{}-{}", team, plan.round, plan.attempt);
    };
    XLA_DEV_RETURN_IF_ERROR(store_.Set(key_of(team_), Encode(own)));
    Patience patience{plan.other_team, options_.round_limit + options_.timeout};
    for (Nanos last_beat = RunningTime(); StopSignal() == 0 && Lasts(patience); store_.Pause()) {
      std::optional<LinkEnd> other = MessageIn<LinkEnd>(store_.TryGet(key_of(plan.other_team)));
      if (other && other->nonce != own.seen) {
        own.seen = other->nonce;
        XLA_DEV_RETURN_IF_ERROR(store_.Set(key_of(team_), Encode(own)));
      }
      if (other && other->seen == own.nonce) return other;
      if (RunningTime() - last_beat < options_.round_limit / 2) continue;
      last_beat = RunningTime();
      XLA_DEV_RETURN_IF_ERROR(Beat());
    }
    return std::nullopt;
  }

  // A rank that gives no result in time is silent from then on.
  absl::StatusOr<std::optional<std::string>> AwaitResult(const std::string& key, int rank,
                                                         absl::FunctionRef<bool()> has_time) {
    std::optional<std::string> result;
    while (!(result = store_.TryGet(ResultKey(key, rank))) && StopSignal() == 0 && has_time() &&
           !store_.TryGet(key + "/record")) {
      XLA_DEV_RETURN_IF_ERROR(meeting_.CheckNumberIsOurs());
      store_.Pause();
    }
    if (!result) record_.silent.insert(rank);
    return result;
  }

  // Ranks may see different things when their time is up, so the first to write decides for all.
  absl::Status Agree(const std::string& key) {
    if (StopSignal() != 0) return absl::OkStatus();
    XLA_DEV_ASSIGN_OR_RETURN(const bool is_first,
                             store_.SetIfAbsent(key + "/record", Encode(record_)));
    if (is_first) return Beat();
    XLA_DEV_ASSIGN_OR_RETURN(
        record_,
        Decode<TeamRecord>(store_.Get(key + "/record", RunningTime() + 10 * kSecond).value_or("")));
    return absl::OkStatus();
  }

  absl::Status Beat() {
    if (CountTeams(options_.rank.count) == 1) return absl::OkStatus();
    return store_.Set(PulseKey(team_), Encode(TeamPulse{stage_, MakeNonce()}));
  }

  bool Lasts(Patience& patience) {
    const std::optional<TeamPulse> pulse =
        MessageIn<TeamPulse>(store_.TryGet(PulseKey(patience.team)));
    if (pulse && pulse->beat != patience.beat && pulse->stage <= stage_) {
      patience.beat = pulse->beat;
      patience.deadline = RunningTime() + patience.length;
    }
    return RunningTime() < patience.deadline;
  }

  static std::string PulseKey(int team) { return fmt::format("team-{}/pulse", team); }
  static std::string ResultKey(const std::string& key, int rank) {
    return fmt::format("{}/result-{}", key, rank);
  }

  collectives::KeyValueStore& store_;
  const TeamOptions& options_;
  const RunTrial run_trial_;
  const int self_ = options_.rank.number;
  const int team_ = TeamNumber(self_, options_.rank.count);
  Meeting meeting_{store_, options_.rank, options_.own};
  TeamRecord record_;
  std::pair<int, int> stage_ = {-1, -1};
};

}  // namespace

absl::StatusOr<TeamRecord> RunTeamRounds(collectives::KeyValueStore& store,
                                         const TeamOptions& options, RunTrial run_trial) {
  return TeamMember(store, options, run_trial).Run();
}

}  // namespace xla_dev::check
