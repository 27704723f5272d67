#pragma once

#include <string>
#include <vector>

#include "xla_dev/base/clock.h"

namespace xla_dev::cuda {

// The folders in which pip has put NVIDIA's libraries for the `python3` on the PATH, each with a
// final slash. None if there is no such program, or if it has not answered after `limit`.
std::vector<std::string> AskPythonForLibraryFolders(Nanos limit);

}  // namespace xla_dev::cuda
