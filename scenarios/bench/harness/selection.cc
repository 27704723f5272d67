#include "scenarios/bench/harness/selection.h"

#include <algorithm>

#include "system/filter.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {
namespace {

bool IsInUse(const Scenario& scenario, const Selection& selection) {
  if (scenario.modules != Scenario::Modules::kIgnored && selection.program_engine)
    return scenario.engine == selection.program_engine;
  return scenario.engine == selection.named_engine ||
         (scenario.engine == EngineKind::kRuntime && selection.named_engine == EngineKind::kPlugin);
}

void AddName(const std::string& name, std::vector<std::string>& names) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

absl::Status WhyNotInUse(const Scenario& scenario, const Selection& selection) {
  if (scenario.modules == Scenario::Modules::kNeeded && !selection.program_engine)
    return InvalidArgument("the scenario {} needs a program: add --program FILE", scenario.name);
  if (scenario.engine != EngineKind::kRuntime)
    return InvalidArgument("the scenario {} needs real XLA: use --program", scenario.name);
  return InvalidArgument("the scenario {} measures xla-dev's own runtime; run it without --python",
                         scenario.name);
}

absl::StatusOr<std::vector<Chosen>> ChooseScenarios(const Catalog& catalog,
                                                    const Selection& selection) {
  using enum Scenario::Modules;
  const bool has_programs = selection.program_engine.has_value();
  std::vector<std::string> names;
  std::vector<std::string> defaults;
  for (const Scenario& scenario : catalog) {
    AddName(scenario.name, names);
    if (IsInUse(scenario, selection) && !scenario.only_when_named &&
        scenario.modules != (has_programs ? kIgnored : kNeeded))
      AddName(scenario.name, defaults);
  }
  std::vector<Chosen> chosen;
  for (const std::string& name : selection.scenarios.empty() ? defaults : selection.scenarios) {
    if (std::ranges::count(names, name) == 0)
      return InvalidArgument("{}", DescribeUnknown("scenario", name, names));
    const auto name_of = [](const Chosen& one) { return one.scenario->name; };
    if (std::ranges::count(chosen, name, name_of) > 0) continue;
    for (const Scenario& scenario : catalog) {
      if (scenario.name == name && IsInUse(scenario, selection) &&
          (scenario.modules != kNeeded || has_programs))
        chosen.push_back({&scenario, Choices(scenario.axes)});
    }
    if (std::ranges::count(chosen, name, name_of) == 0)
      return WhyNotInUse(*std::ranges::find(catalog, name, &Scenario::name), selection);
  }
  const auto ignores = [](const Chosen& one) { return one.scenario->modules == kIgnored; };
  if (has_programs && std::ranges::all_of(chosen, ignores))
    return InvalidArgument("a program is for the scenarios {}", Join(defaults, " and "));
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
      if (scenario.engine != EngineKind::kRuntime)
        return InvalidArgument("axis {} needs {}", Quote(name), NamesOf(scenario.engine).flag);
      return InvalidArgument(
          "axis {} is for xla-dev's own runtime, and this run is on real XLA. To time HLO text "
          "with xla-dev's own compiler, give --hlo with --platform",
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
  const std::vector<std::string> values = SplitValues(set.substr(equals + 1));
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
  // Setting an axis that only one engine's form of a scenario has drops the other forms.
  std::erase_if(chosen, [&](const Chosen& one) {
    return std::ranges::count(takers, one.scenario->name) > 0 && !FindAxis(*one.scenario, name);
  });
  return takers.empty() ? UnknownAxis(catalog, chosen, name) : absl::OkStatus();
}

}  // namespace

bool Selection::SetsFlags() const {
  return std::ranges::any_of(
      sets, [](const std::string& set) { return IsXlaFlag(Trim(set.substr(0, set.find('=')))); });
}

bool HasForm(const Catalog& catalog, const std::string& scenario, EngineKind engine) {
  return std::ranges::count(catalog, TopicOf(scenario, engine), &Scenario::Topic) > 0;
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
  XLA_DEV_RETURN_IF_ERROR(Filter::Compile(selection.filter).status());
  return chosen;
}

}  // namespace xla_dev::bench
