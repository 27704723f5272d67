#pragma once

#include <string>

#include "pjrt/client.h"
#include "reports/model/context.h"

namespace xla_dev {

// What runs a worker's work, with all that is needed to start it.
struct Engine {
  bool operator==(const Engine&) const = default;

  EngineKind kind = EngineKind::kRuntime;
  // One of the runtime's platforms, or empty for the default. JAX must use the same hardware.
  std::string platform;
  pjrt::Plugin plugin;  // For kPlugin.
  std::string python;   // For kJax: the interpreter's path.
};

// Real XLA on some of an engine's devices.
struct XlaOptions {
  bool operator==(const XlaOptions&) const = default;

  Engine engine;
  int first_device = 0;
  int devices = 1;  // 0 for all that there are.
};

}  // namespace xla_dev
