#include "scenarios/check/node/counter_history.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>

#include <re2/re2.h>

#include "system/output_file.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {

absl::StatusOr<std::string> CounterHistory::DefaultPath(const std::string& root) {
  // Not TMPDIR, which a scheduler may set for each job.
  const std::string folder = fmt::format("/tmp/xla-dev-{}", geteuid());
  struct stat about{};
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      lstat(folder.c_str(), &about) != 0)
    return Unavailable("cannot make {}: {}", folder, ErrnoText(errno));
  if (!S_ISDIR(about.st_mode) || about.st_uid != geteuid() ||
      (about.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return PermissionDenied("{} is not this user's own folder", folder);
  if (root.empty()) return folder + "/counters";
  // A tree that was made afresh in the same place is another machine's.
  struct statx tree{};
  statx(AT_FDCWD, root.c_str(), 0, STATX_BTIME | STATX_INO, &tree);
  const std::string key =
      fmt::format("{} {} {}.{}", root, tree.stx_ino, tree.stx_btime.tv_sec, tree.stx_btime.tv_nsec);
  return fmt::format("{}/counters-{:08x}", folder,
                     crc32(0, reinterpret_cast<const Bytef*>(key.data()), key.size()));
}

absl::StatusOr<CounterHistory> CounterHistory::Load(const std::string& path,
                                                    const std::string& boot_id) {
  constexpr std::string_view kMark = "xla-dev counters 1, boot ";
  CounterHistory history;
  history.heading_ = std::string(kMark) + Printable(boot_id);
  if (!HasContentsToLose(path)) return history;
  XLA_DEV_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 64 * kMiB));
  if (!text.starts_with(kMark))
    return InvalidArgument("{} is not a file of xla-dev's counters", Quote(path));
  const std::vector<std::string> lines = Split(text, '\n');
  if (lines.front() != history.heading_) return history;
  const RE2 form(R"((\d\S*) (\d\S*) (.+))", RE2::Latin1);
  for (size_t i = 1; i < lines.size(); ++i) {
    Reading reading{};
    std::string name;
    if (RE2::FullMatch(lines[i], form, &reading.value, &reading.time, &name)) {
      history.readings_[name] = reading;
    } else if (!lines[i].empty()) {
      return InvalidArgument("line {} of {} is damaged", i + 1, Quote(path));
    }
  }
  return history;
}

absl::Status CounterHistory::Save(const std::string& path) const {
  std::string text = heading_ + "\n";
  for (const auto& [name, reading] : readings_)
    text += fmt::format("{} {} {}\n", reading.value, reading.time, name);
  return ReplaceFile(path, text);
}

std::optional<double> CounterHistory::ExcessRise(const std::string& counter, double value,
                                                 double most, double seconds) {
  const auto [entry, is_new] = readings_.try_emplace(counter, Reading{value, time_});
  met_new_counter_ = met_new_counter_ || is_new;
  const double rise = value - entry->second.value;
  const double elapsed = std::max(0.0, time_ - entry->second.time);
  const bool is_excess = rise > (seconds > 0 ? most * std::max(1.0, elapsed / seconds) : most);
  // The earlier value stays for a whole period, so that frequent checks add their small rises up.
  if (is_excess || rise < 0 || elapsed >= seconds) entry->second = {value, time_};
  return is_excess ? std::optional(rise) : std::nullopt;
}

bool CounterHistory::HasHeld(const std::string& fact, bool holds) {
  if (holds) readings_[fact] = {1, time_};
  return readings_.contains(fact);
}

}  // namespace xla_dev::check
