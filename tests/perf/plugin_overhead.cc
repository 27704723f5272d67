// What the loop that times a program adds to the plug-in's own calls.

#include "pjrt/api/api_client.h"
#include "pjrt/stepper.h"
#include "scenarios/engine/small_programs.h"
#include "tests/perf/ratio.h"

namespace xla_dev {
namespace {

// The least that a caller of the C API has to do for one step, with no look at any error.
class BareStep {
 public:
  BareStep(pjrt::ApiClient& client, const pjrt::Executable& executable, const Literal& input)
      : api_(client.api().table),
        executable_(static_cast<PJRT_LoadedExecutable*>(executable.handle.get())) {
    for (const pjrt::Placement& parameter : executable.signature.parameters) {
      owned_.push_back(client.StartUpload({parameter.shard, input.bytes().data()}).value());
      arguments_.push_back(owned_.back().get());
    }
    results_.resize(arguments_.size());
  }

  void operator()() {
    PJRT_Buffer* const* const arguments = arguments_.data();
    PJRT_Buffer** const results = results_.data();
    PJRT_Event* done = nullptr;
    PJRT_ExecuteOptions options{PJRT_ExecuteOptions_STRUCT_SIZE};
    PJRT_LoadedExecutable_Execute_Args execute{PJRT_LoadedExecutable_Execute_Args_STRUCT_SIZE,
                                               nullptr,
                                               executable_,
                                               &options,
                                               &arguments,
                                               1,
                                               arguments_.size(),
                                               &results,
                                               &done};
    api_.PJRT_LoadedExecutable_Execute(&execute);
    PJRT_Event_Await_Args await{PJRT_Event_Await_Args_STRUCT_SIZE, nullptr, done};
    api_.PJRT_Event_Await(&await);
    PJRT_Event_Destroy_Args destroy{PJRT_Event_Destroy_Args_STRUCT_SIZE, nullptr, done};
    api_.PJRT_Event_Destroy(&destroy);
    for (PJRT_Buffer* const result : results_) {
      PJRT_Buffer_Destroy_Args free{PJRT_Buffer_Destroy_Args_STRUCT_SIZE, nullptr, result};
      api_.PJRT_Buffer_Destroy(&free);
    }
  }

 private:
  const PJRT_Api& api_;
  PJRT_LoadedExecutable* const executable_;
  std::vector<pjrt::Buffer> owned_;
  std::vector<PJRT_Buffer*> arguments_;
  std::vector<PJRT_Buffer*> results_;
};

void MeasurePluginOverhead() {
  const auto client = pjrt::Client::Open({{"cpu", XLA_DEV_CPU_PLUGIN}}).value();
  for (const auto& [words, arrays, steps] :
       {std::tuple{4, 1, 2000}, {4, 16, 500}, {1 << 20, 1, 20}}) {
    const pjrt::Executable executable =
        client->Compile(engine::AddOne(words, arrays, false), {}).value();
    const Literal input = CreateArray(executable.signature.parameters[0].shard).value();
    pjrt::PluginStepper stepper(*client, executable);
    Require(stepper.UploadAll(std::vector(arrays, input)));
    BareStep bare(static_cast<pjrt::ApiClient&>(*client), executable, input);
    const Timer ours = [&, count = steps] {
      return MeanTime(count, [&] { Require(stepper.Step()); });
    };
    const Timer theirs = [&, count = steps] { return MeanTime(count, [&] { bare(); }); };
    theirs();
    // At most 1 µs or 2% more, whichever is larger.
    const double time = theirs();
    PrintRatio(fmt::format("A step on {} x {} numbers, against bare PJRT calls", arrays, words),
               time / (time + std::max(1000.0, 0.02 * time)), ours, theirs);
  }
}

}  // namespace
}  // namespace xla_dev

int main() { xla_dev::MeasurePluginOverhead(); }
