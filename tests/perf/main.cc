#include <cstdlib>
#include <map>
#include <new>

#include "tests/perf/ratio.h"
#include "xla_dev/base/status.h"
#include "xla_dev/platforms/platforms.h"

namespace {

// For each thread, so that counting slows no baseline down.
thread_local int64_t heap_allocations = 0;

void* Counted(void* memory) {
  ++heap_allocations;
  return memory != nullptr ? memory : throw std::bad_alloc();
}

}  // namespace

// Not inlined, or the compiler would take the pairing of new and free for a mistake.
[[gnu::noinline]] void* operator new(size_t size) { return Counted(std::malloc(size)); }
[[gnu::noinline]] void* operator new(size_t size, std::align_val_t alignment) {
  const auto step = static_cast<size_t>(alignment);
  return Counted(std::aligned_alloc(step, (size + step - 1) / step * step));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/,
                                       std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

int64_t xla_dev::HeapAllocations() { return heap_allocations; }

int main(int argc, char** argv) {
  using namespace xla_dev;
  const std::map<std::string, void (*)(Backend&)> parts = {
      {"streams", MeasureStreams},     {"pool", MeasurePool},
      {"allocator", MeasureAllocator}, {"transposing", MeasureTransposing},
      {"scaling", MeasureScaling},     {"two_copies", MeasureTwoCopies}};
  if (argc != 2 || !parts.contains(argv[1]))
    Require(InvalidArgument("run tests/perf/speed_targets.py"));
  const auto platform = OpenPlatform("host").value();
  parts.at(argv[1])(*Backend::Create(*platform).value());
}
