#pragma once

#include <string>

namespace xla_dev {

// For whoever has to mend something. Neither is a whole sentence.
struct Advice {
  std::string cause;
  std::string next_step;
};

}  // namespace xla_dev
