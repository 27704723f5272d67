#include <set>

#include "reports/formats/json.h"
#include "scenarios/profile/recording.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {

// The shim leaves out what it has not seen, so every field is optional.
#define XLA_DEV_READ_IF_THERE(field) \
  if (json.contains(#field)) json.at(#field).get_to(record.field);
#define XLA_DEV_SHIM_FIELDS(Type, ...)                                            \
  inline void from_json(const Json& json, Type& record) {                         \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(XLA_DEV_READ_IF_THERE, __VA_ARGS__)) \
  }

// NOLINTNEXTLINE(readability-identifier-naming)
inline void from_json(const Json& json, Site::Kind& kind) {
  constexpr std::array kNames = {"start", "call", "eager", "ahead", "wait", "upload"};
  kind = static_cast<Site::Kind>(
      (std::ranges::find(kNames, json.get<std::string>()) - kNames.begin()) % kNames.size());
}

XLA_DEV_SHIM_FIELDS(Frame, file, line, function)
XLA_DEV_SHIM_FIELDS(HostSample, stack, library, is_importing, idle, busy, blocked)
XLA_DEV_SHIM_FIELDS(ArgumentChange, argument, before, after)
XLA_DEV_SHIM_FIELDS(Argument, name, leaves, device_arrays, host_arrays, host_bytes, host_type,
                    repeated_bytes, state_bytes, state_sizes)
XLA_DEV_SHIM_FIELDS(ProgramSize::Repeats, place, operations, rounds)
XLA_DEV_SHIM_FIELDS(ProgramSize, operations, constant_bytes, repeated)
XLA_DEV_SHIM_FIELDS(Site, kind, name, in_main_thread, stack, library, definition, calls, seconds,
                    ready_seconds, after, samples, builds, compilations, tracing, lowering,
                    compiling, first_called, last_called, longest_after, starved, rival, setting,
                    changes, size, arguments, keeps_old_state, cpu_before)
XLA_DEV_SHIM_FIELDS(Recording::Window, file, is_whole)
XLA_DEV_SHIM_FIELDS(Recording::Array, bytes, type, place)
XLA_DEV_SHIM_FIELDS(Recording::OutOfMemory, message, stack)
XLA_DEV_SHIM_FIELDS(Recording, pid, python, jax, platform, device, started, now, has_ended,
                    importing, work_before_import, own_seconds, cpu, sites, windows, live_bytes,
                    live_arrays, out_of_memory, counts, saved, missing)

double Site::Total(double Argument::* amount) const {
  double total = 0;
  for (const Argument& argument : arguments) total += argument.*amount;
  return total;
}

bool Site::IsUpload() const {
  static const std::set<std::string> kConverters = {"convert_element_type", "stage", "copy",
                                                    "asarray", "array"};
  return kind == Kind::kUpload ||
         (kind == Kind::kEager && kConverters.contains(name) && Total(&Argument::host_arrays) > 0);
}

bool Site::MostlyUploads() const {
  const double others = Total(&Argument::leaves) - Total(&Argument::host_arrays);
  return Total(&Argument::host_bytes) > (32 + 8 * others) * kKiB ||
         Total(&Argument::host_arrays) >= std::max(8.0, others / 4);
}

absl::StatusOr<Recording> ParseRecording(const std::string& text) {
  try {
    return Json::parse(text).get<Recording>();
  } catch (const Json::exception& error) {
    return DataLoss("the script's record cannot be read: {}", DescribeJsonError(error));
  }
}

}  // namespace xla_dev::profile
