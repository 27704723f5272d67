#include "scenarios/bench/harness/plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "scenarios/bench/harness/cache_sweeper.h"
#include "system/filter.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

struct Chosen {
  const Scenario* scenario;
  Choices choices;
};

bool HasPluginForm(const Catalog& catalog, const Scenario& scenario) {
  return std::ranges::count(catalog, TopicOf(scenario.name, true), &Scenario::Topic) > 0;
}

// Of a scenario's two forms, either or both may run. A program has one compiler.
bool IsInUse(const Catalog& catalog, const Scenario& scenario, const Selection& selection) {
  if (!HasPluginForm(catalog, scenario)) return true;
  if (scenario.modules != Scenario::Modules::kIgnored && !selection.programs.empty())
    return scenario.on_plugin();
  return !scenario.on_plugin() || selection.names_plugin;
}

absl::StatusOr<std::vector<Chosen>> ChooseScenarios(const Catalog& catalog,
                                                    const Selection& selection) {
  using enum Scenario::Modules;
  const bool has_modules = !selection.modules.empty() || !selection.programs.empty();
  std::vector<std::string> names;
  std::vector<std::string> defaults;
  for (const Scenario& scenario : catalog) {
    if (std::ranges::count(names, scenario.name) > 0) continue;
    names.push_back(scenario.name);
    if (!scenario.only_when_named && scenario.modules != (has_modules ? kIgnored : kNeeded))
      defaults.push_back(scenario.name);
  }
  std::vector<Chosen> chosen;
  for (const std::string& name : selection.scenarios.empty() ? defaults : selection.scenarios) {
    if (std::ranges::count(names, name) == 0)
      return InvalidArgument("{}", DescribeUnknown("scenario", name, names));
    for (const Scenario& scenario : catalog) {
      if (scenario.name != name || !IsInUse(catalog, scenario, selection) ||
          std::ranges::count(chosen, &scenario, &Chosen::scenario) > 0)
        continue;
      if (scenario.modules == kNeeded && !has_modules)
        return InvalidArgument("the scenario {} needs a program: add --program FILE", name);
      chosen.push_back({&scenario, Choices(scenario.axes)});
    }
  }
  const auto ignores = [](const Chosen& one) { return one.scenario->modules == kIgnored; };
  if (has_modules && std::ranges::all_of(chosen, ignores)) {
    return InvalidArgument("a program is for the scenarios {}", Join(defaults, " and "));
  }
  return chosen;
}

std::optional<Axis> FindAxis(const Scenario& scenario, std::string_view name) {
  const auto found =
      std::ranges::find(scenario.axes, IsXlaFlag(name) ? FlagAxis().name : name, &Axis::name);
  if (found == scenario.axes.end()) return std::nullopt;
  Axis axis = *found;
  axis.name = name;
  return axis;
}

absl::Status UnknownAxis(const Catalog& catalog, const std::vector<Chosen>& chosen,
                         std::string_view name) {
  const Scenario* elsewhere = nullptr;
  for (const Scenario& scenario : catalog) {
    if (!FindAxis(scenario, name)) continue;
    const auto name_of = [](const Chosen& one) { return one.scenario->name; };
    if (std::ranges::count(chosen, scenario.name, name_of) > 0) {
      if (scenario.on_plugin()) return InvalidArgument("axis {} needs --plugin", Quote(name));
      return InvalidArgument(
          "axis {} is for xla-dev's own runtime, and this run is on a plug-in. To time HLO text "
          "with "
          "xla-dev's own compiler, give --hlo with --platform",
          Quote(name));
    }
    if (elsewhere == nullptr) elsewhere = &scenario;
  }
  if (elsewhere != nullptr) {
    return InvalidArgument("axis {} belongs to the scenario {}, which is not being run",
                           Quote(name), elsewhere->name);
  }
  std::vector<std::string> known;
  for (const Chosen& one : chosen) {
    for (const Axis& axis : one.scenario->axes) known.push_back(axis.name);
  }
  return InvalidArgument("{}", DescribeUnknown("axis", name, known));
}

absl::Status ApplySet(const Catalog& catalog, std::string_view set, std::vector<Chosen>& chosen) {
  constexpr size_t kMostValues = 64;
  const size_t equals = set.find('=');
  if (equals == std::string_view::npos) return InvalidArgument("write it as AXIS=VALUE[,VALUE...]");
  const std::string_view name = Trim(set.substr(0, equals));
  const std::vector<std::string> values = Split(set.substr(equals + 1), ',');
  if (values.size() > kMostValues) return InvalidArgument("the limit is {} values", kMostValues);
  if (Trim(set.substr(equals + 1)).empty()) return InvalidArgument("it has no value");

  std::vector<std::string> takers;
  for (Chosen& one : chosen) {
    const std::optional<Axis> axis = FindAxis(*one.scenario, name);
    if (!axis) continue;
    takers.push_back(one.scenario->name);
    for (const std::string& value : values) {
      XLA_DEV_ASSIGN_OR_RETURN(const Param param, axis->Parse(value));
      one.choices.Add(param);
    }
  }
  // An axis that only one form of a scenario has chooses that form.
  std::erase_if(chosen, [&](const Chosen& one) {
    return std::ranges::count(takers, one.scenario->name) > 0 && !FindAxis(*one.scenario, name);
  });
  return takers.empty() ? UnknownAxis(catalog, chosen, name) : absl::OkStatus();
}

absl::StatusOr<std::vector<Chosen>> Choose(const Catalog& catalog, const Selection& selection) {
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<Chosen> chosen, ChooseScenarios(catalog, selection));
  for (const std::string& set : selection.sets) {
    XLA_DEV_RETURN_IF_ERROR(Annotate(ApplySet(catalog, set, chosen), "--set " + Quote(set)));
  }
  for (Chosen& one : chosen) {
    for (const auto& [scenario, set] : selection.scenario_sets) {
      if (scenario != one.scenario->name) continue;
      std::vector<Chosen> alone = {one};
      XLA_DEV_RETURN_IF_ERROR(ApplySet(catalog, set, alone));
      one = alone.front();
    }
  }
  return chosen;
}

// Empty if the group fits.
std::string WhyNoRoom(const Group& group, const DeviceDescription& device, int64_t host_memory) {
  const auto usable = [](int64_t free) { return free - free / 16; };
  const int64_t on_host = group.host_bytes + (device.runs_on_host ? group.device_bytes : 0);
  // A plug-in need not say how much it has.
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

// Each group as it is, with cold caches, or both.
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
  Planner(const Selection& selection, Filter filter, const HostResources& host,
          const std::vector<DeviceDescription>& devices)
      : selection_(selection),
        filter_(std::move(filter)),
        cores_(host.cores()),
        host_memory_(host.available_memory /
                     static_cast<int64_t>(selection.concurrent ? devices.size() : 1)),
        names_devices_(devices.size() > 1),
        named_(!selection.scenarios.empty()) {
    for (const DeviceDescription& device : devices) peers_.push_back(device.ordinal);
    if (!named_ || names_devices_) return;
    peers_.resize(selection.visible_devices);
    std::iota(peers_.begin(), peers_.end(), 0);
  }

  absl::StatusOr<Plan> Make(const Chosen& chosen, const DeviceDescription& device,
                            const Catalog& catalog) {
    Plan plan{.scenario = chosen.scenario, .device = device, .concludes = selection_.only.empty()};
    if (chosen.scenario->on_plugin()) plan.plugin = &*selection_.plugin;
    if (const std::string reason = WhyNotRun(catalog, *chosen.scenario); !reason.empty()) {
      // Its form for the plug-in answers the question.
      if (!HasPluginForm(catalog, *chosen.scenario))
        plan.skipped = {{chosen.scenario->name, reason}};
      return plan;
    }
    std::vector<int> peers = peers_;
    std::erase(peers, device.ordinal);
    XLA_DEV_ASSIGN_OR_RETURN(
        const std::vector<Group> groups,
        chosen.scenario->plan({chosen.choices, device, cores_, selection_.quick, selection_.modules,
                               named_, peers, selection_.programs, selection_.peaks,
                               selection_.cluster}));
    for (Group& group : WithCaches(groups, chosen.choices, device)) {
      XLA_DEV_RETURN_IF_ERROR(SelectCases(group, plan));
      if (!group.cases.empty()) plan.groups.push_back(std::move(group));
    }
    return plan;
  }

  // Of a case before filtering.
  const std::string& example_name() const { return example_name_; }

 private:
  std::string WhyNotRun(const Catalog& catalog, const Scenario& scenario) const {
    if (scenario.on_plugin()) return "";
    if (selection_.names_plugin && !HasPluginForm(catalog, scenario))
      return "it measures xla-dev's own runtime; run it without --plugin";
    return selection_.has_own_devices ? "" : "xla-dev's own runtime cannot use this device";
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
      if (names_devices_) one.name += fmt::format("/device:{}", plan.device.ordinal);
      if (example_name_.empty()) example_name_ = one.name;
      if (!filter_.Keeps(one.name)) continue;
      if (!no_room.empty() && group.user_chose_size) {
        return InvalidArgument("{} does not fit: {}", one.name, no_room);
      }
      if (group.module != nullptr && group.module->multiplies_matrices &&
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
        "xla-dev's own runtime cannot use this device, and the axes are its own");
  if (example_name.empty()) return InvalidArgument("the suite has no case of these scenarios");
  return InvalidArgument("the filter {} matches no case. Names look like {}; --list shows them all",
                         Quote(selection.filter), example_name);
}

}  // namespace

bool Selection::SetsFlags() const {
  return std::ranges::any_of(sets, [](const std::string& set) { return IsXlaFlag(Trim(set)); });
}

absl::Status CheckSelection(const Catalog& catalog, const Selection& selection) {
  XLA_DEV_RETURN_IF_ERROR(Choose(catalog, selection).status());
  return Filter::Compile(selection.filter).status();
}

absl::StatusOr<std::vector<Stage>> MakeStages(const Catalog& catalog, const Selection& selection,
                                              const std::vector<DeviceDescription>& devices,
                                              const HostResources& host) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Chosen> chosen, Choose(catalog, selection));
  XLA_DEV_ASSIGN_OR_RETURN(Filter filter, Filter::Compile(selection.filter));
  Planner planner(selection, std::move(filter), host, devices);

  std::vector<Stage> stages(selection.concurrent ? chosen.size() : 0);
  for (const DeviceDescription& device : devices) {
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
