// A plain loop of Gloo's all-reduce on 16 MiB, between two processes. It prints the seconds of one.
// Usage: bare-gloo RANK FOLDER

#include <gloo/allreduce.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  gloo::transport::tcp::attr attributes;
  attributes.iface = "lo";
  auto device = gloo::transport::tcp::CreateDevice(attributes);
  gloo::rendezvous::FileStore store(argv[2]);
  const auto context = std::make_shared<gloo::rendezvous::Context>(std::atoi(argv[1]), 2);
  context->connectFullMesh(store, device);

  std::vector<float> source(size_t{4} << 20, 1);
  std::vector<float> target(source.size());
  gloo::AllreduceOptions options(context);
  options.setInput(source.data(), source.size());
  options.setOutput(target.data(), target.size());
  options.setReduceFunction(
      static_cast<void (*)(void*, const void*, const void*, size_t)>(gloo::sum<float>));
  constexpr int kOperations = 40;
  for (int i = 0; i < 5; ++i) gloo::allreduce(options);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kOperations; ++i) gloo::allreduce(options);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%g\n", time.count() / kOperations);
  gloo::allreduce(options);  // So that neither leaves while the other is timed.
  return target.back() == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
