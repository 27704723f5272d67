#pragma once

#include <map>
#include <string>
#include <vector>

#include "scenarios/check/node/kernel_log.h"

namespace xla_dev::check {

// Some files of one folder in /sys. One that is in neither map does not exist.
struct SystemFolder {
  std::string Text(const std::string& file) const {
    return texts.contains(file) ? texts.at(file) : "";
  }

  std::string name;  // "mlx5_0 port 1", a PCI address or "mc0".
  std::string path;
  std::map<std::string, std::string> texts;
  std::map<std::string, std::string> errors;  // The name "" is for a folder that cannot be listed.
  std::vector<std::string> bridges;           // Above a PCI device, the nearest first.
};

// What the kernel says of a machine.
struct NodeFiles {
  std::string boot_id;
  double time = 0;  // In seconds since 1970.
  int accelerators_on_bus = 0;
  std::vector<SystemFolder> ports;
  std::vector<SystemFolder> pci_devices;
  std::vector<SystemFolder> memory_controllers;
  KernelLog log;
};

// `root` is put before each path. `log_seconds` is how far back the log counts; 0 is since boot.
NodeFiles ReadNodeFiles(const std::string& root, double log_seconds);

}  // namespace xla_dev::check
