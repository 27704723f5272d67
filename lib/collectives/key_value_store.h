#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"

namespace xla_dev::collectives {

// Where ranks leave small values for each other. A key is a relative path. Thread-safe.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;

  // A reader sees all of a value or none of it.
  virtual absl::Status Set(const std::string& key, const std::string& value) = 0;
  // Sets the key only if it is new, and gives whether it was. Ranks agree so without a leader.
  virtual absl::StatusOr<bool> SetIfAbsent(const std::string& key, const std::string& value) = 0;
  virtual std::optional<std::string> TryGet(const std::string& key) = 0;
  // Waits briefly. A caller that polls a key calls this between two tries.
  virtual void Pause() = 0;

  // Waits for the key's value. Gives nothing after `deadline`, a RunningTime, or a stop signal.
  std::optional<std::string> Get(const std::string& key, Nanos deadline);
};

// A folder that all ranks share, with a file for each key.
class FolderStore final : public KeyValueStore {
 public:
  explicit FolderStore(std::string folder) : folder_(std::move(folder)) {}

  absl::Status Set(const std::string& key, const std::string& value) override;
  absl::StatusOr<bool> SetIfAbsent(const std::string& key, const std::string& value) override;
  std::optional<std::string> TryGet(const std::string& key) override;
  void Pause() override;

 private:
  absl::StatusOr<bool> Write(const std::string& key, const std::string& value, bool replaces) const;

  const std::string folder_;
};

// A store for ranks that are all in one process.
class MemoryStore final : public KeyValueStore {
 public:
  absl::Status Set(const std::string& key, const std::string& value) override;
  absl::StatusOr<bool> SetIfAbsent(const std::string& key, const std::string& value) override;
  std::optional<std::string> TryGet(const std::string& key) override;
  void Pause() override;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, std::string> values_;
};

}  // namespace xla_dev::collectives
