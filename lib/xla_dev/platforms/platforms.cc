#include "xla_dev/platforms/platforms.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "xla_dev/backends/cuda/cuda_platform.h"
#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

using PlatformOr = absl::StatusOr<std::unique_ptr<Platform>>;
using Sighting = std::optional<std::string>;

struct Entry {
  std::string_view name;
  std::string_view alias;
  PlatformOr (*open)();
  Sighting (*find)();   // What shows that the machine has such a device.
  Advice (*explain)();  // Why it does not open.
};

// The default is the first that the machine has.
constexpr auto kPlatforms = std::to_array<Entry>({
    {"cuda", "gpu", CreateCudaPlatform, [] { return FindNvidiaEvidence(); },
     [] { return ExplainMissingNvidiaGpu(); }},
    {"host", "cpu", [] { return PlatformOr(CreateHostPlatform()); },
     [] { return Sighting("a CPU"); }, [] { return Advice(); }},
});

absl::StatusOr<const Entry*> Find(std::string_view name) {
  const std::string wanted = Lowercase(name);
  std::vector<std::string> names;
  for (const Entry& entry : kPlatforms) {
    if (wanted == entry.name || wanted == entry.alias) return &entry;
    names.emplace_back(entry.name);
  }
  return InvalidArgument("{}", DescribeUnknown("platform", name, names));
}

PlatformOr Open(const Entry& entry, const std::string& context) {
  PlatformOr platform = entry.open();
  if (!platform.ok()) return Annotate(platform.status(), context);
  return platform;
}

}  // namespace

absl::StatusOr<std::string> CanonicalPlatformName(std::string_view name) {
  XLA_DEV_ASSIGN_OR_RETURN(const Entry* entry, Find(name));
  return std::string(entry->name);
}

std::string AcceleratorPlatformName() { return std::string(kPlatforms.front().name); }

std::string DefaultPlatformName() {
  const auto is_there = [](const Entry& entry) { return entry.find().has_value(); };
  return std::string(std::ranges::find_if(kPlatforms, is_there)->name);
}

Advice ExplainUnusablePlatform(std::string_view name) {
  const absl::StatusOr<const Entry*> entry = Find(name);
  return entry.ok() ? (*entry)->explain() : Advice();
}

PlatformOr OpenAcceleratorSensors() { return CreateNvmlPlatform(); }

int CountAcceleratorsOnBus(const std::string& root) {
  return static_cast<int>(NvidiaGpusOnBus(root).size());
}

PlatformOr OpenPlatform(std::string_view name) {
  if (!name.empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(const Entry* entry, Find(name));
    return Open(*entry, fmt::format("{} cannot be used", entry->name));
  }
  for (const Entry& entry : kPlatforms) {
    if (const Sighting evidence = entry.find()) {
      return Open(entry,
                  fmt::format("this machine has {}, but {} cannot be used", *evidence, entry.name));
    }
  }
  return NotFound("this machine has no platform");
}

}  // namespace xla_dev
