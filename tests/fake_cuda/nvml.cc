// The fake libnvidia-ml.so.1.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "tests/fake_cuda/settings.h"

namespace fake_cuda {
namespace {

constexpr int kSuccess = 0;
constexpr int kUninitialized = 1;
constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;

thread_local int references = 0;

template <typename Answer>
int Optional(const Answer& answer) {
  if (references == 0) return kUninitialized;
  if (Settings::FromEnvironment().nvml_unsupported) return kNotSupported;
  answer();
  return kSuccess;
}

}  // namespace

// A handle is the device's PCI bus.
extern "C" {

int nvmlInit_v2() {
  ++references;
  return kSuccess;
}

int nvmlShutdown() {
  if (references-- == 0) Breach("nvmlShutdown without nvmlInit");
  return kSuccess;
}

int nvmlSystemGetDriverVersion(char* text, unsigned length) {
  std::snprintf(text, length, "580.0.fake");
  return references > 0 ? kSuccess : kUninitialized;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, intptr_t* device) {
  char* rest = nullptr;
  if (std::strtol(address, &rest, 16) != kPciDomain) return kNotFound;
  *device = std::strtol(rest + 1, nullptr, 16);
  return references > 0 ? kSuccess : kUninitialized;
}

int nvmlDeviceGetSerial(intptr_t device, char* text, unsigned length) {
  return Optional(
      [&] { std::snprintf(text, length, "FAKE%04d", static_cast<int>(device) - PciBus(0)); });
}

int nvmlDeviceGetVbiosVersion(intptr_t /*device*/, char* text, unsigned length) {
  return Optional([&] { std::snprintf(text, length, "00.00.FA.4E"); });
}

int nvmlDeviceGetMaxPcieLinkGeneration(intptr_t /*device*/, unsigned* generation) {
  return Optional([&] { *generation = kLinkGeneration; });
}

int nvmlDeviceGetMaxPcieLinkWidth(intptr_t /*device*/, unsigned* width) {
  return Optional([&] { *width = kLinkWidth; });
}

}  // extern "C"
}  // namespace fake_cuda
