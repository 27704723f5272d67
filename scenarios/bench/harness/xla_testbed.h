#pragma once

#include <map>
#include <string>

#include "scenarios/bench/harness/testbed.h"
#include "scenarios/bench/harness/user_program.h"

namespace xla_dev::bench {

// The user's program after its first run, whose results have been checked as far as they can be.
struct CheckedProgram {
  std::unique_ptr<engine::LoadedProgram> loaded;
  engine::ProgramSurvey survey;
};

// A worker's programs by their labels. They outlast a group, so that each is compiled once.
using CheckedPrograms = std::map<std::string, CheckedProgram>;

// The testbed of the cases that run on real XLA: on a plug-in, or on JAX.
class XlaTestbed final : public Testbed {
 public:
  // `programs` are the group's. Other programs are dropped from `kept` if they take much memory.
  XlaTestbed(pjrt::Xla& xla, std::span<const UserProgram> programs, CheckedPrograms& kept,
             Calibration calibration);

  pjrt::Xla& xla() const { return xla_; }
  // The program that the case's `module` names.
  absl::StatusOr<CheckedProgram*> ProgramOf(const Params& params);

  // The group's one T, made by `T::Create(group, args...)`.
  template <typename T, typename... Args>
  absl::StatusOr<T*> Shared(const Args&... args) {
    return shared_.Get<T>(*this, args...);
  }

  absl::StatusOr<std::unique_ptr<Workload>> SetUp(const Scenario& scenario,
                                                  const Params& params) override;
  absl::StatusOr<Timeline> Trace(TracedTurn take_turn) override;

 private:
  pjrt::Xla& xla_;
  const std::span<const UserProgram> programs_;
  CheckedPrograms& kept_;
  SharedObjects shared_;
};

}  // namespace xla_dev::bench
