#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// What an optimised module says of its instructions: their lines, their costs and their memory.
namespace xla_dev::pjrt {

// False for Python's own files, for xla-dev's, and for those of installed packages other than
// `own_packages`.
bool IsUsersFile(const std::string& path, const std::vector<std::string>& own_packages);

struct InstructionFacts {
  std::string
      kind;  // The opcode. For a fusion, that of its costliest part; for a call, its target.
  std::string shape;
  std::string file;  // The innermost line outside installed packages, if there is one.
  int line = 0;
  bool runs_once = false;  // The instruction is outside every loop and branch.
  bool has_cost = false;   // False for a library's routine whose work is not known.
  double product_flops = 0;
  double other_flops = 0;  // A function such as exp counts as the many that it takes.
  double bytes = 0;
  double result_bytes = 0;
};

struct ModuleFacts {
  struct Array {
    double bytes = 0;
    InstructionFacts maker;
  };

  // Also finds an instruction by the name of its kernel on a GPU. Null if there is none.
  const InstructionFacts* Find(std::string_view name) const;

  std::map<std::string, InstructionFacts> instructions;
  // The results and temporary arrays at the peak of one run's memory, the largest first.
  std::vector<Array> arrays;
  double peak_bytes = 0;
};

// Empty if the proto cannot be read.
ModuleFacts DescribeModule(std::string_view proto, const std::vector<std::string>& own_packages);

}  // namespace xla_dev::pjrt
