#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "reports/check/digests.h"
#include "reports/check/fleet/fleet_report.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// The cards that have run one program, with one model and one software.
struct Electorate {
  struct Party {
    double sets = 0;  // A sharded program's devices have one vote between them.
    std::map<std::string_view, double> sets_by_host;
  };

  double total() const {
    double sets = 0;
    for (const Party& party : parties | std::views::values) sets += party.sets;
    return sets;
  }
  // Null unless over half of two or more sets agree.
  const std::pair<const std::string_view, Party>* Majority() const {
    const auto largest =
        std::ranges::max_element(parties, {}, [](const auto& one) { return one.second.sets; });
    return largest->second.sets > 1.5 && 2 * largest->second.sets > total() + 0.01 ? &*largest
                                                                                   : nullptr;
  }

  std::map<std::string_view, Party> parties;  // By their digests.
  std::set<std::string_view> hosts;
};

using Electorates = std::map<std::pair<std::string_view, std::string_view>, Electorate>;

Electorates::key_type KeyOfReplay(const ReportedResult& result) {
  return {result.check->replay->program, result.check->replay->group};
}

// Many cards that are wrong in the same way have more probably a difference that no report shows.
bool IsOtherSoftware(const Electorate::Party& party, const Electorate& all,
                     const ReportedResult& result) {
  const double of_host = party.sets_by_host.at(result.report->host);
  return !IsRare(party.sets_by_host.size(), all.hosts.size()) ||
         (of_host >= 3 && of_host == static_cast<double>(result.report->cards.size()));
}

void JudgeVote(const FleetCard& card, const ReportedResult& result, const Electorate& all,
               ReplayVotes& votes) {
  const ReplayFacts& facts = *result.check->replay;
  const auto* const majority = all.Majority();
  if (majority != nullptr && majority->first == facts.digests) {
    votes.confirmed.insert(result.check);
    votes.right_digests.insert(facts.digests);
    return;
  }
  if (result.check->fails) return;  // Its own report has named it.
  FleetFinding finding{FleetFinding::Kind::kUnsettled, card.host(), FleetFinding::Identify(&card),
                       NameOf(Check::kProgramResults)};
  if (majority == nullptr) {
    finding.message = fmt::format(
        "the devices with {} disagree, and no majority says which are right", facts.group);
    finding.advice.next_step = "check more nodes with the same program";
  } else {
    finding.message =
        fmt::format("its results are not those of {:.0f} others with {}: {}", majority->second.sets,
                    facts.group, DescribeDifference(std::string(majority->first), facts.digests));
    finding.advice.next_step = "compare this node's software with the others'";
    if (!IsOtherSoftware(all.parties.at(facts.digests), all, result)) {
      finding.kind = FleetFinding::Kind::kFailedCheck;
      finding.advice = {"the device corrupts results silently",
                        "check it again with the same --program; if it recurs, send the card back "
                        "with both reports"};
      votes.confirmed.insert(result.check);
    }
  }
  if (facts.devices > 1) {
    finding.card.reset();
    finding.advice.next_step += ". To find the device, use a program that is not sharded";
    const auto is_same = [&](const FleetFinding& known) {
      return known.host == finding.host && known.message == finding.message;
    };
    if (std::ranges::any_of(votes.findings, is_same)) return;
  }
  votes.findings.push_back(std::move(finding));
}

}  // namespace

ReplayVotes CountVotes(const Fleet& fleet) {
  Electorates electorates;
  std::map<std::string_view, std::set<std::string_view>> hosts_by_model;
  for (const FleetCard& card : fleet.cards | std::views::values) {
    for (const ReportedResult& result : card.replays) {
      Electorate& all = electorates[KeyOfReplay(result)];
      Electorate::Party& party = all.parties[result.check->replay->digests];
      const double vote = 1.0 / std::max(result.check->replay->devices, 1);
      party.sets += vote;
      party.sets_by_host[result.report->host] += vote;
      all.hosts.insert(result.report->host);
      hosts_by_model[card.card->name].insert(result.report->host);
    }
  }
  ReplayVotes votes;
  for (const FleetCard& card : fleet.cards | std::views::values) {
    // A program's newest run that has others beside it counts, so new software alone clears
    // nothing.
    std::set<std::string_view> judged;
    for (const ReportedResult& result : std::views::reverse(card.replays)) {
      const Electorate& all = electorates.at(KeyOfReplay(result));
      if (all.total() > 1.5 && judged.insert(result.check->replay->program).second)
        JudgeVote(card, result, all, votes);
    }
    if (!judged.empty()) {
      votes.compared.insert(card.host());
    } else if (!card.replays.empty() && hosts_by_model.at(card.card->name).size() > 1) {
      votes.findings.push_back(
          {.kind = FleetFinding::Kind::kUnsettled,
           .host = card.host(),
           .card = FleetFinding::Identify(&card),
           .name = NameOf(Check::kProgramResults),
           .message = "no other device of its model has run the same program, steps and software, "
                      "so its results were compared with none",
           .advice = {"", "check it again as the others were"}});
    }
  }
  return votes;
}

std::vector<HardwareGroup> GroupByProgram(const Fleet& fleet) {
  std::map<Electorates::key_type, HardwareGroup> groups;
  for (const FleetCard& card : fleet.cards | std::views::values) {
    const ReportedResult* const speed = card.Latest(Check::kProgramSpeed);
    if (speed == nullptr || !speed->check->replay) continue;
    HardwareGroup& group = groups[KeyOfReplay(*speed)];
    group.name = fmt::format("{}, on program {}", speed->check->replay->group,
                             speed->check->replay->program);
    group.is_of_program = true;
    group.cards.push_back(&card);
  }
  const auto all = groups | std::views::values;
  return {all.begin(), all.end()};
}

}  // namespace xla_dev::check
