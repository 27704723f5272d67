#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/gate/sources/launcher.h"

namespace xla_dev::gate {

// Pythons with each release of JAX. Those that the user does not give are virtual environments in a
// cache. Each has only JAX's own packages, and finds all others in the user's environment.
class JaxReleases {
 public:
  // `users_python` is the interpreter of those environments.
  static absl::StatusOr<JaxReleases> Open(const std::string& users_python,
                                          const std::vector<std::string>& given_pythons,
                                          Launcher& launcher);

  // The folder of the environments of all Pythons.
  static std::filesystem::path CacheFolder();

  // The releases of "0.7.2..0.12.2", or for an empty range those that were given. Without a package
  // index, gives those that are given or in the cache, with a warning.
  absl::StatusOr<std::vector<std::string>> List(const std::string& range,
                                                std::vector<std::string>& warnings);

  // What installing may download and take on the disk. Empty if nothing has to be installed.
  std::string DescribeCost(const std::vector<std::string>& releases) const;

  // Aborted if the release cannot be installed, and ResourceExhausted if the disk is full.
  absl::StatusOr<std::string> PythonOf(const std::string& release);

 private:
  struct Environment {
    std::string executable;
    std::string jax;                   // The release. Empty without JAX.
    std::vector<std::string> plugins;  // Packages whose release must be JAX's own.
    std::vector<std::string> folders;  // Those that hold its packages.
  };

  explicit JaxReleases(Launcher& launcher) : launcher_(&launcher) {}

  // Aborted with the last of what the command said, if it fails.
  absl::StatusOr<std::string> Run(const std::vector<std::string>& words) const;
  absl::StatusOr<Environment> Describe(const std::string& python) const;
  absl::StatusOr<std::vector<std::string>> Pip() const;
  absl::StatusOr<std::vector<std::string>> AskIndex(const std::string& first,
                                                    const std::string& last) const;
  absl::Status Install(const std::string& release, bool with_dependencies) const;

  Launcher* launcher_;
  Environment users_;
  std::filesystem::path folder_;
  std::string uv_;                              // Empty if it is not installed.
  std::map<std::string, std::string> at_hand_;  // Pythons by their releases.
};

// ResourceExhausted if the disk of `folder` has less room than `bytes`.
absl::Status CheckRoom(const std::filesystem::path& folder, int64_t bytes);

}  // namespace xla_dev::gate
