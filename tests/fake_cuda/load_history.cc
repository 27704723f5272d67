#include "tests/fake_cuda/load_history.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>

#include "tests/fake_cuda/settings.h"

namespace fake_cuda {
namespace {

constexpr int kTicksInSecond = 100;
constexpr int kTicksAfterWork = 10;

int64_t CurrentTick() {
  return std::chrono::steady_clock::now().time_since_epoch() /
         std::chrono::milliseconds(1000 / kTicksInSecond);
}

}  // namespace

struct LoadHistory::Page {
  std::atomic<int64_t>& At(int64_t tick) { return loaded[tick % loaded.size()]; }

  std::atomic<bool> latest_is_by_cublas;
  // A ring. The place of a tick under full load holds that tick's number.
  std::array<std::atomic<int64_t>, 256> loaded;
};

LoadHistory::LoadHistory(const Card& card) {
  const int file = open(("fake-load-" + card.uuid).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || ftruncate(file, sizeof(Page)) != 0)
    Breach("power_by_load needs to write in the current folder");
  page_ =
      static_cast<Page*>(mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  close(file);
}

LoadHistory::~LoadHistory() { munmap(page_, sizeof(Page)); }

void LoadHistory::NoteProduct(bool by_cublas) {
  page_->latest_is_by_cublas = by_cublas;
  NoteWork();
}

void LoadHistory::NoteWork() {
  const int64_t now = CurrentTick();
  for (int64_t tick = now; tick <= now + kTicksAfterWork; ++tick)
    page_->At(tick) = page_->latest_is_by_cublas ? tick : 0;
}

double LoadHistory::ShareOfLastSecond() const {
  const int64_t now = CurrentTick();
  double loaded = 0;
  for (int64_t tick = now - kTicksInSecond; tick < now; ++tick)
    loaded += page_->At(tick) == tick ? 1 : 0;
  return loaded / kTicksInSecond;
}

}  // namespace fake_cuda
