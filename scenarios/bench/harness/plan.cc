#include "scenarios/bench/harness/plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "system/filter.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

// Why the group does not fit in memory. Empty if it does.
std::string WhyNoRoom(const Group& group, const DeviceDescription& device, int64_t host_memory) {
  const auto usable = [](int64_t free) { return free - free / 16; };
  const int64_t on_host = group.host_bytes + (device.runs_on_host ? group.device_bytes : 0);
  // A total of 0 means that a plug-in did not say how much memory its device has.
  if (!device.runs_on_host && device.total_memory > 0 &&
      group.device_bytes > usable(device.free_memory)) {
    return fmt::format("it needs {} of device memory, and {} can be used",
                       FormatBytes(group.device_bytes), FormatBytes(usable(device.free_memory)));
  }
  if (on_host > usable(host_memory)) {
    return fmt::format("it needs {} of host memory, and {} can be used", FormatBytes(on_host),
                       FormatBytes(usable(host_memory)));
  }
  return "";
}

// Gives each group with warm caches, with cold ones, or with both, as the user has set.
std::vector<Group> WithCaches(const std::vector<Group>& groups, const Choices& choices,
                              const DeviceDescription& device) {
  if (!choices.IsSet(kCachesAxis)) return groups;
  std::vector<Group> all;
  for (const Param& caches : choices.Words(kCachesAxis, {})) {
    for (const Group& planned : groups) {
      Group& group = all.emplace_back(planned);
      if (caches.word == "warm") continue;
      group.host_bytes += CacheSweeper::HostBytes();
      group.device_bytes += CacheSweeper::DeviceBytes(device);
      for (Case& one : group.cases) one.params.list.push_back(caches);
    }
  }
  return all;
}

class Planner {
 public:
  Planner(const Selection& selection, const Survey& survey, Filter filter,
          const HostResources& host)
      : selection_(selection),
        survey_(survey),
        filter_(std::move(filter)),
        cores_(host.cores()),
        host_memory_(host.available_memory /
                     static_cast<int64_t>(selection.concurrent ? survey.found.devices.size() : 1)),
        names_devices_(survey.found.devices.size() > 1),
        named_(!selection.scenarios.empty()) {
    for (const DeviceDescription& device : survey.found.devices) peers_.push_back(device.ordinal);
    if (!named_ || names_devices_) return;
    peers_.resize(survey.found.visible);
    std::iota(peers_.begin(), peers_.end(), 0);
  }

  absl::StatusOr<Plan> Make(const Chosen& chosen, const DeviceDescription& device,
                            const Catalog& catalog) {
    Plan plan{.scenario = chosen.scenario, .device = device, .concludes = selection_.only.empty()};
    const EngineKind engine = chosen.scenario->engine;
    if (engine != EngineKind::kRuntime) plan.xla = &*survey_.xla;
    plan.xla_devices = survey_.MostDevicesOfPrograms();
    if (const std::string reason = WhyNotRun(catalog, *chosen.scenario); !reason.empty()) {
      // No skip is reported if the scenario's form for the named engine answers the question.
      if (!HasForm(catalog, chosen.scenario->name, selection_.named_engine) ||
          selection_.named_engine == EngineKind::kRuntime)
        plan.skipped = {{chosen.scenario->name, reason}};
      return plan;
    }
    std::vector<int> peers = peers_;
    std::erase(peers, device.ordinal);
    XLA_DEV_ASSIGN_OR_RETURN(
        const std::vector<Group> groups,
        chosen.scenario->plan(
            {chosen.choices, device, cores_, selection_.quick, engine, named_, peers,
             std::span(survey_.programs)
                 .first(engine == selection_.program_engine ? survey_.programs.size() : 0),
             survey_.peaks, survey_.cluster, selection_.flag_settings}));
    for (Group& group : WithCaches(groups, chosen.choices, device)) {
      XLA_DEV_RETURN_IF_ERROR(SelectCases(group, plan));
      if (!group.cases.empty()) plan.groups.push_back(std::move(group));
    }
    return plan;
  }

  // The name of one case before filtering, for an error to show.
  const std::string& example_name() const { return example_name_; }

 private:
  std::string WhyNotRun(const Catalog& catalog, const Scenario& scenario) const {
    if (scenario.engine != EngineKind::kRuntime) return "";
    if (selection_.named_engine == EngineKind::kPlugin &&
        !HasForm(catalog, scenario.name, EngineKind::kPlugin))
      return "it measures xla-dev's own runtime; run it without --plugin";
    return survey_.has_own_devices ? "" : "xla-dev's own runtime cannot use this device";
  }

  // Names the group's cases, and keeps those that are wanted and can run.
  absl::Status SelectCases(Group& group, Plan& plan) {
    const std::string no_room = WhyNoRoom(group, plan.device, host_memory_);
    for (Case& one : std::exchange(group.cases, {})) {
      one.name = one.params.Name(plan.scenario->name);
      const auto names_it = [&](const std::string& kept) {
        return (one.name + "/").starts_with(kept + "/");
      };
      if (!selection_.only.empty() && std::ranges::none_of(selection_.only, names_it)) continue;
      one.name += selection_.name_suffix;
      if (names_devices_) one.name += fmt::format("/device:{}", plan.device.ordinal);
      if (example_name_.empty()) example_name_ = one.name;
      if (!filter_.Keeps(one.name)) continue;
      if (!no_room.empty() && group.user_chose_size) {
        return InvalidArgument("{} does not fit: {}", one.name, no_room);
      }
      if (std::ranges::any_of(
              group.programs,
              [](const UserProgram* program) { return program->survey.multiplies_matrices; }) &&
          !plan.device.product_refusal.empty()) {
        return InvalidArgument(
            "{} multiplies matrices, and {}. The kernel that would stand in is far slower, so its "
            "time would mislead. Install it, or put it on LD_LIBRARY_PATH",
            one.name, plan.device.product_refusal);
      }
      if (one.skip_reason.empty()) one.skip_reason = no_room;
      if (one.skip_reason.empty()) {
        group.cases.push_back(std::move(one));
      } else {
        plan.skipped.push_back({one.name, one.skip_reason});
      }
    }
    return absl::OkStatus();
  }

  const Selection& selection_;
  const Survey& survey_;
  const Filter filter_;
  const int cores_;
  const int64_t host_memory_;
  const bool names_devices_;
  const bool named_;
  std::vector<int> peers_;
  std::string example_name_;
};

absl::Status CheckSomethingRuns(const std::vector<Stage>& stages, const Selection& selection,
                                const std::string& example_name) {
  const Skipped* skipped = nullptr;
  for (const Stage& stage : stages) {
    for (const Plan& plan : stage) {
      if (!plan.groups.empty()) return absl::OkStatus();
      if (skipped == nullptr) skipped = &plan.skipped.front();
    }
  }
  if (skipped != nullptr) {
    return InvalidArgument("nothing can run here. {}: {}", skipped->name, skipped->reason);
  }
  if (example_name.empty() && selection.only.empty())
    return InvalidArgument(
        "xla-dev's own runtime cannot use this device, and these axes apply only to that runtime");
  if (example_name.empty()) return InvalidArgument("the suite has no case of these scenarios");
  return InvalidArgument("the filter {} matches no case. Names look like {}; --list shows them all",
                         Quote(selection.filter), example_name);
}

}  // namespace

absl::StatusOr<std::vector<Stage>> MakeStages(const Catalog& catalog, const Selection& selection,
                                              const Survey& survey, const HostResources& host) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Chosen> chosen, Choose(catalog, selection));
  XLA_DEV_ASSIGN_OR_RETURN(Filter filter, Filter::Compile(selection.filter));
  Planner planner(selection, survey, std::move(filter), host);

  std::vector<Stage> stages(selection.concurrent ? chosen.size() : 0);
  for (const DeviceDescription& device : survey.found.devices) {
    for (size_t i = 0; i < chosen.size(); ++i) {
      XLA_DEV_ASSIGN_OR_RETURN(Plan plan, planner.Make(chosen[i], device, catalog));
      if (plan.groups.empty() && plan.skipped.empty()) continue;
      (selection.concurrent ? stages[i] : stages.emplace_back()).push_back(std::move(plan));
    }
  }
  std::erase_if(stages, std::mem_fn(&Stage::empty));
  XLA_DEV_RETURN_IF_ERROR(CheckSomethingRuns(stages, selection, planner.example_name()));
  return stages;
}

std::vector<std::string> CaseNames(const std::vector<Stage>& stages) {
  std::vector<std::string> names;
  for (const Stage& stage : stages) {
    for (const Plan& plan : stage) {
      for (const Group& group : plan.groups) {
        for (const Case& one : group.cases) names.push_back(one.name);
      }
    }
  }
  return names;
}

}  // namespace xla_dev::bench
