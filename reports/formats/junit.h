#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace xla_dev {

struct JunitCase {
  enum class Result : uint8_t { kPassed, kFailure, kError, kSkipped };

  std::string group;
  std::string name;
  Result result = Result::kError;
  std::string message;
};

std::string RenderJunit(const std::string& suite, const std::vector<JunitCase>& cases);

}  // namespace xla_dev
