#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "reports/bench/case_result.h"

namespace xla_dev {

// A row as Google Benchmark has them: one repetition, or an aggregate of the repetitions.
struct Row {
  std::string name;
  std::string aggregate;  // Empty for a repetition.
  int64_t repetition_index = 0;
  int64_t iterations = 0;
  int64_t samples = 0;
  int64_t batch = 1;
  // All finite. It always has "real_time" and "cpu_time", which are 0 for a failed case.
  std::map<std::string, double> figures;
};

std::vector<Row> RowsOf(const CaseResult& result);

}  // namespace xla_dev
