// The library that makes the user's Python a worker. lib/jax/binding.py loads it, and calls this.

#include <cstdlib>

#include "app/services.h"

extern "C" int XlaDevServe(const char* service) {
  using namespace xla_dev;  // NOLINT(google-build-using-namespace)
  return Worker::Run(WorkerServices().at(service), kNoPlatform).ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
