#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/bench/harness/scenario.h"

namespace xla_dev::bench {

// What the user asked to have measured.
struct Selection {
  bool SetsFlags() const;

  std::vector<std::string> scenarios;  // Empty means all, or with programs all that use them.
  std::vector<std::string> sets;       // Each "AXIS=V1,V2".
  std::string filter;                  // A regular expression; a leading "-" excludes its matches.
  bool quick = false;
  bool concurrent = false;
  // A suite sets these: the cases to keep, by their names up to any slash, and `sets` by scenario.
  std::vector<std::string> only;
  std::multimap<std::string, std::string> scenario_sets;

  // Settings of XLA's flags that take the place of every combination of `sets`.
  std::vector<Params> flag_settings;
  std::string name_suffix;  // Tells the cases of several engines apart.

  EngineKind named_engine = EngineKind::kRuntime;  // By --plugin or --python.
  std::optional<EngineKind> program_engine;        // Nothing if there are no programs.
};

// A scenario that is to run, with the values that the user has set for its axes.
struct Chosen {
  const Scenario* scenario;
  Choices choices;
};

// Resolves the selection, and finds the mistakes that show without a device. With a plug-in, the
// runtime's scenarios run too. With JAX they do not. A program runs on one engine only.
absl::StatusOr<std::vector<Chosen>> Choose(const Catalog& catalog, const Selection& selection);

bool HasForm(const Catalog& catalog, const std::string& scenario, EngineKind engine);

}  // namespace xla_dev::bench
