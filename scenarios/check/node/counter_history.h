#pragma once

#include <map>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

namespace xla_dev::check {

// What the kernel's counters read earlier in this boot. Old errors prove nothing, and new ones do.
class CounterHistory {
 public:
  // The file for this user and this `root`, in a folder that nobody else can write.
  static absl::StatusOr<std::string> DefaultPath(const std::string& root);

  // Empty if the file is not there, or is of another boot. Refuses any other file.
  static absl::StatusOr<CounterHistory> Load(const std::string& path, const std::string& boot_id);
  absl::Status Save(const std::string& path) const;

  // When the values that follow were read, in seconds since 1970.
  void SetTime(double time) { time_ = time; }

  // Notes a value, and gives its rise if that is over `most` in `seconds`. A fall is a reset.
  std::optional<double> ExcessRise(const std::string& counter, double value, double most = 0,
                                   double seconds = 0);

  // Notes whether something holds now, and says whether it ever has.
  bool HasHeld(const std::string& fact, bool holds);

  bool empty() const { return readings_.empty(); }
  // Whether some counter was met that had no earlier value.
  bool met_new_counter() const { return met_new_counter_; }

 private:
  struct Reading {
    double value;
    double time;
  };

  std::string heading_;
  std::map<std::string, Reading> readings_;
  double time_ = 0;
  bool met_new_counter_ = false;
};

}  // namespace xla_dev::check
