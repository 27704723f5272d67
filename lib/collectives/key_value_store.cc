#include "collectives/key_value_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "system/output_file.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::collectives {

std::optional<std::string> KeyValueStore::Get(const std::string& key, Nanos deadline) {
  while (true) {
    std::optional<std::string> value = TryGet(key);
    if (value || RunningTime() >= deadline || StopSignal() != 0) return value;
    Pause();
  }
}

absl::Status FolderStore::Set(const std::string& key, const std::string& value) {
  return Write(key, value, /*replaces=*/true).status();
}

absl::StatusOr<bool> FolderStore::SetIfAbsent(const std::string& key, const std::string& value) {
  return Write(key, value, /*replaces=*/false);
}

absl::StatusOr<bool> FolderStore::Write(const std::string& key, const std::string& value,
                                        bool replaces) const {
  const auto failure = [&](const std::string& cause) {
    return InvalidArgument("cannot write in the rendezvous folder {}: {}", Quote(folder_), cause);
  };
  const std::filesystem::path path = folder_ + "/" + key;
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) return failure(error.message());

  std::string draft = path.string() + ".XXXXXX";
  {
    // NFS shows a file's contents to other machines only once it is closed.
    const UniqueFd file(mkostemp(draft.data(), O_CLOEXEC));
    if (!file.valid()) return failure(ErrnoText(errno));
    if (const absl::Status written = WriteAll(file.get(), value); !written.ok()) {
      unlink(draft.c_str());
      return failure(Message(written));
    }
  }
  const int cause = (replaces ? rename : link)(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
  if (!replaces || cause != 0) unlink(draft.c_str());
  if (cause != 0 && cause != EEXIST) return failure(ErrnoText(cause));
  return cause == 0;
}

std::optional<std::string> FolderStore::TryGet(const std::string& key) {
  // NFS remembers that a name was missing, until the folder that holds it is opened again.
  std::filesystem::path path = folder_;
  for (const std::string& part : Split(key, '/')) {
    if (!UniqueFd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).valid())
      return std::nullopt;
    path /= part;
  }
  absl::StatusOr<std::string> value = ReadFile(path, 16 * kMiB);
  return value.ok() ? std::optional(*std::move(value)) : std::nullopt;
}

void FolderStore::Pause() { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }

absl::Status MemoryStore::Set(const std::string& key, const std::string& value) {
  const std::lock_guard lock(mutex_);
  values_[key] = value;
  changed_.notify_all();
  return absl::OkStatus();
}

absl::StatusOr<bool> MemoryStore::SetIfAbsent(const std::string& key, const std::string& value) {
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
  return values_.try_emplace(key, value).second;
}

std::optional<std::string> MemoryStore::TryGet(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return values_.contains(key) ? std::optional(values_.at(key)) : std::nullopt;
}

void MemoryStore::Pause() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(1));
}

}  // namespace xla_dev::collectives
