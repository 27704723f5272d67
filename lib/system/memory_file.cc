#include "system/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<MemoryFile> MemoryFile::Create(std::string_view contents) {
  MemoryFile file(UniqueFd(memfd_create("xla-dev", MFD_CLOEXEC)));
  if (file.fd_.valid() && std::ofstream(file.path(), std::ios::binary) << contents << std::flush)
    return file;
  return ResourceExhausted("cannot make a file in memory: {}", ErrnoText(errno));
}

std::string MemoryFile::path() const { return fmt::format("/proc/{}/fd/{}", getpid(), fd()); }

std::string MemoryFile::ReadEnd(size_t most) const {
  std::ifstream file(path(), std::ios::binary | std::ios::ate);
  std::string text(file ? std::min<size_t>(file.tellg(), most) : 0, '\0');
  file.seekg(-std::ssize(text), std::ios::end).read(text.data(), std::ssize(text));
  return text;
}

}  // namespace xla_dev
