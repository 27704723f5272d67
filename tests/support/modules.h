#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/status_checks.h"
#include "xla_dev/hlo/module.h"
#include "xla_dev/jit/xla_device.h"

namespace xla_dev {

using Literals = std::vector<Literal>;

std::shared_ptr<const HloModule> MustParse(const std::string& text);

// tests/data, or the folder that XLA_DEV_TEST_DATA names.
std::filesystem::path TestData();

// A module with XLA's own results.
struct CorpusCase {
  std::string name;
  std::string text;
  Literals arguments;
  Literals results;

  bool compiles() const { return !name.starts_with("t3_") && name != "opt_scan"; }
};
std::vector<CorpusCase> LoadCorpus();

// With negative integers too.
Literals RandomArguments(const HloModule& module, uint64_t seed = 0);

// Within the tolerance of each element type.
testing::AssertionResult AreClose(const Literals& expected, const absl::StatusOr<Literals>& actual);

// Through LocalLaunch.
absl::StatusOr<Literals> RunCompiled(XlaDevice& device,
                                     const std::shared_ptr<const HloModule>& module,
                                     const Literals& arguments);

testing::AssertionResult CompiledMatchesEvaluated(XlaDevice& device, const std::string& text,
                                                  uint64_t seed = 0);

// Has a module apply every elementwise opcode of the type to every pair of awkward values.
testing::AssertionResult ElementwiseMatchesEvaluated(XlaDevice& device, PrimitiveType type);

}  // namespace xla_dev
