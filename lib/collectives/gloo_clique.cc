#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/broadcast.h>
#include <gloo/config.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>

#include <algorithm>
#include <bit>
#include <future>

#include <absl/functional/function_ref.h>
#include <re2/re2.h>

#include "collectives/clique.h"
#include "system/running_clock.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::collectives {
namespace {

// Gloo reports errors by exceptions, and expects the same of its store.
class GlooStore final : public gloo::rendezvous::Store {
 public:
  GlooStore(KeyValueStore& store, const CliqueOptions& options)
      : store_(store), prefix_(options.key + "/"), deadline_(RunningTime() + options.timeout) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    const absl::Status status = store_.Set(prefix_ + key, {data.begin(), data.end()});
    if (!status.ok()) throw std::runtime_error(Message(status));
  }
  std::vector<char> get(const std::string& key) override {
    const std::optional<std::string> value = store_.Get(prefix_ + key, deadline_);
    if (!value) throw std::runtime_error("Timed out waiting for another rank's address");
    return {value->begin(), value->end()};
  }
  using Store::wait;
  void wait(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) get(key);
  }

 private:
  KeyValueStore& store_;
  const std::string prefix_;
  const Nanos deadline_;
};

void AddFloats(void* sums, const void* left, const void* right, size_t count) {
  auto* const out = static_cast<float*>(sums);
  for (size_t i = 0; i < count; ++i)
    out[i] = static_cast<const float*>(left)[i] + static_cast<const float*>(right)[i];
}

// The host's device memory is ordinary memory.
std::span<float> FloatsAt(DeviceMemory memory) {
  return {std::bit_cast<float*>(memory.address), memory.size / sizeof(float)};
}

template <typename Options>
Options& Between(std::span<float> source, std::span<float> target, Options&& options) {
  options.setInput(source.data(), source.size());
  options.setOutput(target.data(), target.size());
  return options;
}

struct GlooRank {
  void Run(Collective collective, std::span<float> source, std::span<float> target) {
    switch (collective) {
      case Collective::kAllReduce: {
        gloo::AllreduceOptions options(context);
        options.setReduceFunction(AddFloats);
        return gloo::allreduce(Between(source, target, options));
      }
      case Collective::kAllGather:
        return gloo::allgather(Between(source, target, gloo::AllgatherOptions(context)));
      case Collective::kAllToAll:
        return gloo::alltoall(Between(source, target, gloo::AlltoallOptions(context)));
      case Collective::kBroadcast: {
        gloo::BroadcastOptions options(context);
        options.setRoot(0);
        if (context->rank == 0) options.setInput(source.data(), source.size());
        options.setOutput(target.data(), target.size());
        return gloo::broadcast(options);
      }
      case Collective::kReduceScatter:
        // Gloo's own reduce-scatter works only in place. An exchange of the shares moves the same
        // bytes.
        shares.resize(std::max(shares.size(), source.size()));
        Run(Collective::kAllToAll, source, std::span(shares).first(source.size()));
        for (size_t at = target.size(); at < source.size(); at += target.size())
          AddFloats(target.data(), at == target.size() ? shares.data() : target.data(), &shares[at],
                    target.size());
    }
  }

  std::shared_ptr<gloo::rendezvous::Context> context;
  std::vector<float> shares;
};

class GlooClique final : public Clique {
 public:
  explicit GlooClique(int local_ranks) : ranks_(local_ranks) {}

  absl::Status Connect(KeyValueStore& store, const CliqueOptions& options) {
    const auto local = static_cast<int>(ranks_.size());
    return OnEachRank([&](size_t i) {
             gloo::transport::tcp::attr attributes;
             attributes.iface = options.interface;
             auto device = gloo::transport::tcp::CreateDevice(attributes);
             auto& context = ranks_[i].context = std::make_shared<gloo::rendezvous::Context>(
                 options.process * local + static_cast<int>(i), options.processes * local);
             context->setTimeout(
                 std::chrono::milliseconds(std::max<Nanos>(options.timeout / kMillisecond, 1)));
             GlooStore addresses(store, options);
             context->connectFullMesh(addresses, device);
           })
        .status();
  }

  std::string library() const override {
    return fmt::format("Gloo {}.{}", GLOO_VERSION_MAJOR, GLOO_VERSION_MINOR);
  }

  absl::StatusOr<Nanos> Run(Collective collective,
                            std::span<const std::vector<Operands>> operations) override {
    return OnEachRank([&](size_t i) {
      for (const std::vector<Operands>& operands : operations)
        ranks_[i].Run(collective, FloatsAt(operands[i].source), FloatsAt(operands[i].target));
    });
  }

 private:
  // Gloo's calls block, so each rank but the first gets a thread.
  absl::StatusOr<Nanos> OnEachRank(absl::FunctionRef<void(size_t)> work) {
    const auto run = [&](size_t i) -> absl::StatusOr<Nanos> {
      try {
        const Nanos start = Now();
        work(i);
        return Now() - start;
      } catch (const std::exception& error) {
        std::string text = error.what();
        RE2::Replace(&text, R"(^\[[^\]]*\.(cc|h):\d+\] ?)", "");  // Drops Gloo's file and line.
        const bool timed_out = RE2::PartialMatch(text, "(?i)time(d )?out");
        return (timed_out ? DeadlineExceeded : Unavailable)("Gloo: {}", Printable(text));
      }
    };
    std::vector<std::future<absl::StatusOr<Nanos>>> others;
    for (size_t i = 1; i < ranks_.size(); ++i)
      others.push_back(std::async(std::launch::async, run, i));
    XLA_DEV_ASSIGN_OR_RETURN(Nanos slowest, run(0));
    for (auto& other : others) {
      XLA_DEV_ASSIGN_OR_RETURN(const Nanos time, other.get());
      slowest = std::max(slowest, time);
    }
    return slowest;
  }

  std::vector<GlooRank> ranks_;
};

}  // namespace

std::string GlooRefusal() { return ""; }

absl::StatusOr<std::unique_ptr<Clique>> CreateGlooClique(int local_ranks, KeyValueStore& store,
                                                         const CliqueOptions& options) {
  auto clique = std::make_unique<GlooClique>(local_ranks);
  XLA_DEV_RETURN_IF_ERROR(clique->Connect(store, options));
  return clique;
}

}  // namespace xla_dev::collectives
