#pragma once

#include <vector>

#include "scenarios/engine/survey.h"
#include "scenarios/profile/accounts.h"

// The rules that find each cause of a loss. docs/reference/profile.md states them.
namespace xla_dev::profile {

// The time that losses are weighed against. No cure shortens the imports.
inline double WorkOf(const Accounts& accounts) {
  return accounts.time.wall - accounts.time.importing;
}

inline bool IsWorthSaying(double saving, const Accounts& accounts, double least_share = 0.05) {
  return saving >= least_share * WorkOf(accounts) && saving >= least_share;
}

// `recompile` and `compile`.
std::vector<Loss> FindCompileLosses(const Recording& recording, const Accounts& accounts);

// `no_donation`.
std::vector<Loss> FindMissingDonations(const Recording& recording, const Accounts& accounts);

// `eager`, `call_overhead`, `transfer`, `host_wait` and `host_code`. Each of `earlier` has claimed
// the time that JAX takes on its line.
std::vector<Loss> FindHostLosses(const Accounts& accounts, const std::vector<Loss>& earlier);

// `slow_op`. `earlier` may have claimed the eager operations, and the copies of the state.
std::vector<Loss> FindSlowOperations(const Accounts& accounts, const engine::Peaks& peaks,
                                     const std::vector<Loss>& earlier);

// All the time by cause and line, for setting two runs side by side.
Ledger MakeLedger(const Accounts& accounts, const std::vector<Loss>& losses);

}  // namespace xla_dev::profile
