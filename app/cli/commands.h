#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/cli/command_help.h"
#include "app/cli/device_options.h"
#include "app/cli/exit_code.h"
#include "app/cli/flag_values.h"
#include "app/gate/judging.h"
#include "scenarios/bench/harness/plan.h"

// The commands and their options, which are still as the user typed them.
namespace xla_dev {

struct BenchCommand {
  Selection selection;
  DeviceOptions device;
  TimingFlags timing;
  std::optional<std::string> suite;
  std::vector<std::string> hlo;
  bool list = false;
  std::optional<std::string> trace;

  std::vector<std::string> outs;
  // Google Benchmark's way to name the outputs.
  std::string format = "console";
  std::optional<std::string> benchmark_out;
  std::string benchmark_out_format = "json";

  std::vector<std::string> command_line;
};

struct RunCommand {
  std::string module;
  std::vector<std::string> inputs;
  std::string output_folder = ".";
  std::string seed = "0";
  bool must_compile = false;
  DeviceOptions device;
  std::optional<std::string> trace;
};

struct CompareCommand {
  std::string base;  // Alone, it is a report that has both sides.
  std::optional<std::string> candidate;
  JudgingOptions judging;
};

struct GateCommand {
  std::string base;
  std::string candidate;
  JudgingOptions judging;
  TimingFlags timing;
  std::optional<std::string> budget;
  std::optional<std::string> timeout;
  std::optional<std::string> per_process;
  std::optional<std::string> seed;
};

struct CheckCommand {
  DeviceOptions device;
  std::optional<std::string> level;
  std::optional<std::string> duration;
  std::optional<std::string> expected_devices;
  std::optional<std::string> limits;
  std::optional<std::string> memory_share;
  std::optional<std::string> node_name;
  bool strict = false;
  std::vector<std::string> outs;
  std::vector<std::string> command_line;
};

struct FleetCommand {
  std::vector<std::string> reports;
  std::optional<std::string> hosts;
  std::optional<std::string> max_age;
  bool bad_hosts = false;
  std::optional<std::string> write_limits;
  std::vector<std::string> outs;
  std::vector<std::string> command_line;
};

struct StressCommand {
  DeviceOptions device;
  std::optional<std::string> duration;
  std::optional<std::string> operations;
  std::optional<std::string> threads;
  std::optional<std::string> seed;
};

struct ReportCommand {
  std::vector<std::string> reports;
  std::vector<std::string> outs;
};

struct GenerateCommand {
  std::string what;
  CommandHelp help;
};

struct ListCommand {
  bool json = false;
};

struct DevicesCommand {
  DeviceOptions device;
  bool json = false;
};

int Run(const BenchCommand& command);
int Run(const RunCommand& command);
int Run(const CompareCommand& command);
int Run(const GateCommand& command);
int Run(const CheckCommand& command);
int Run(const FleetCommand& command);
int Run(const StressCommand& command);
int Run(const ReportCommand& command);
int Run(const GenerateCommand& command);
int Run(const ListCommand& command);
int Run(const DevicesCommand& command);

}  // namespace xla_dev
