#include "xla_dev/base/spinner.h"

namespace xla_dev {
namespace {

alignas(64) std::atomic<int> busy_cores = 0;
std::atomic<int> known_cores = 1;

}  // namespace

void Spinner::CountBusyCores(int change) { busy_cores.fetch_add(change, kRelaxed); }

void Spinner::NoteCores(int cores) { known_cores.store(cores, kRelaxed); }

int Spinner::Cores() { return known_cores.load(kRelaxed); }

bool Spinner::HasSpareCore() { return std::max(busy_cores.load(kRelaxed), 1) < Cores(); }

}  // namespace xla_dev
