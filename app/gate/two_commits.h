#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "scenarios/gate/gate.h"

namespace xla_dev::gate {

// The two sides of `gate --base-ref`, from their checkout to the cleaning up after them.
class TwoCommits {
 public:
  struct Request {
    std::string base_ref;
    std::string new_commit;  // If set, the sides are this commit and `base_ref` itself.
    std::optional<std::string> build;
    std::vector<std::string> runs;
    std::optional<std::string> policy_file;
    std::vector<std::string> outs;
  };

  TwoCommits() = default;
  TwoCommits(const TwoCommits&) = delete;
  TwoCommits& operator=(const TwoCommits&) = delete;
  ~TwoCommits();

  // Checks out and builds both sides, points `options` at them, and replaces `policy` with BASE's.
  absl::Status Prepare(Request request, GateOptions& options, Policy& policy);

  // These two are for after Prepare. The second tells whose build has failed.
  Checkouts& checkouts() const { return *checkouts_; }
  bool has_built_base() const { return has_built_base_; }

 private:
  absl::Status BuildSides(const std::string& build, GateOptions& options);
  absl::Status TakeBasesPolicy(const std::string& file, Policy& policy,
                               std::vector<std::string>& warnings) const;
  void NameUntrackedFiles(std::vector<std::string>& warnings) const;
  void NameEditedBenchmarks(Harness harness, std::vector<std::string>& warnings) const;

  Request request_;
  std::unique_ptr<Checkouts> checkouts_;
  bool has_built_base_ = false;
};

}  // namespace xla_dev::gate
