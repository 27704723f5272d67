#include "xla_dev/base/host_buffer.h"

#include <sys/mman.h>

#include <cstdlib>

#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

void* AllocatePageable(size_t size) {
  constexpr size_t kLineAlignment = 64;
  constexpr size_t kPage = 4 * kKiB;
  constexpr size_t kHugePage = 2 * kMiB;
  // A copy's speed depends on where its ends lie within a page, so that is not left to chance.
  const size_t alignment = size >= 2 * kHugePage ? kHugePage
                           : size >= kPage       ? kPage
                                                 : kLineAlignment;
  void* address = nullptr;
  if (posix_memalign(&address, alignment, size) != 0) return nullptr;
  // NumPy asks for huge pages from the same size, so this is what users' arrays live in.
  if (alignment == kHugePage) madvise(address, size, MADV_HUGEPAGE);
  return address;
}

void FreePageable(void* address) { std::free(address); }

absl::StatusOr<HostBuffer> HostBuffer::Allocate(size_t size) {
  if (size == 0) return HostBuffer();
  auto* data = static_cast<std::byte*>(AllocatePageable(size));
  if (data == nullptr) return ResourceExhausted("cannot allocate {} bytes of host memory", size);
  return HostBuffer({data, size}, FreePageable);
}

}  // namespace xla_dev
