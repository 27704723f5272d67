#pragma once

#include <map>
#include <string>
#include <vector>

#include "pjrt/profile/capture.h"
#include "scenarios/profile/recording.h"

// Where a process's time went. The totals are the shim's, which are of every step. The profiler's
// windows only say how to share them out.
namespace xla_dev::profile {

// A line of the script's own code, as it ran after one site's calls.
struct HostLine {
  SourceLine source() const { return LineOf(stack); }

  Stack stack;
  std::string library;
  double idle = 0;  // Seconds in which the device had no work.
  double busy = 0;
  double blocked = 0;  // The part of `idle` in which the thread used no CPU.
};

struct SiteTime {
  double idle_after() const;

  const Site* site = nullptr;
  double host = 0;      // The part of its calls in which the device was idle.
  double device = 0;    // The rest of its calls.
  double entering = 0;  // What its calls cost the host, even while the device worked.
  std::vector<HostLine> lines;
};

struct OperationTime {
  std::string name;
  pjrt::InstructionFacts facts;
  double seconds = 0;
  double count = 0;
};

// Whether the operation exchanges data with other devices, and so may wait for them.
bool IsCollective(const OperationTime& operation);

// What the device did for one function, in all its compilations.
struct ProgramTime {
  std::string function;  // As pjrt::FunctionOfProgram spells it.
  std::string name;
  bool is_eager = false;
  double calls = 0;
  double seconds = 0;
  double temporary_bytes = 0;
  std::vector<OperationTime> operations;
};

struct Accounts {
  const ProgramTime* ProgramOf(const Site& site) const;

  Division time;
  std::vector<SiteTime> sites;  // Of the thread that drives JAX, or of all such threads.
  std::vector<ProgramTime> programs;
  double uploading = 0;  // The part of the device's time in which it took data from the host.
  double waiting = 0;    // The part of the device's time in which the host waited for it.
};

struct ProfiledWindow {
  pjrt::Capture capture;
  bool is_whole = false;
};

// `recording` must outlive the result.
Accounts Account(const Recording& recording, const std::vector<ProfiledWindow>& windows,
                 pjrt::CaptureReader& reader);

// A user's capture has nothing else, so its own times are the totals.
Accounts Account(const pjrt::Capture& capture);

}  // namespace xla_dev::profile
