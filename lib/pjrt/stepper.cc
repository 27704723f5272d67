#include "pjrt/stepper.h"

#include <algorithm>

#include "pjrt/formats/formats.h"
#include "pjrt/profile/capture.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/shape/relayout.h"

namespace xla_dev::pjrt {
namespace {

// The stored shape of a shard whose elements lie in this order.
absl::StatusOr<Shape> StoredInOrder(const ArrayType& type, const Layout& order) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape rows, type.Stored());
  Dimensions minor_to_major = order.minor_to_major();
  if (type.element->is_complex())
    minor_to_major.insert(minor_to_major.begin(), std::ssize(type.dimensions));
  XLA_DEV_ASSIGN_OR_RETURN(const Layout layout, Layout::Create(minor_to_major));
  return Shape::Array(rows.element_type(), rows.dimensions(), layout);
}

// A plug-in for the CPU keeps every upload row-major, and a program that wants another order reads
// it wrongly without a word. So such an array is put in that order on the host, and uploaded as the
// row-major array that it then is. Other plug-ins choose their own order for uploads.
bool OrdersOnHost(const Client& client) { return client.description().platform == "cpu"; }

}  // namespace

void DescribeHostDevice(DeviceDescription& device) {
  const HostResources host = ReadHostResources();
  device.multiprocessors = host.cores();
  device.total_memory = host.total_memory;
  device.free_memory = host.available_memory;
}

bool IsCarried(const Signature& signature, size_t parameter) {
  const std::optional<size_t> result = signature.uses[parameter].overwritten_by;
  return result && signature.results.at(*result).shard == signature.parameters[parameter].shard &&
         signature.results[*result].layout == signature.parameters[parameter].layout;
}

Stepper::Stepper(const Xla& xla, const Executable& executable, bool carries_state)
    : xla_(xla), executable_(executable), state_from_(signature().parameters.size()) {
  for (size_t i = 0; i < state_from_.size(); ++i) {
    if (carries_state && IsCarried(signature(), i))
      state_from_[i] = signature().uses[i].overwritten_by;
  }
}

absl::StatusOr<Nanos> Stepper::TimeShortestStep(int steps) {
  Nanos shortest = INT64_MAX;
  for (int step = 0; step < steps; ++step) {
    const Nanos start = Now();
    XLA_DEV_RETURN_IF_ERROR(Step());
    shortest = std::min(shortest, Now() - start);
  }
  return shortest;
}

absl::Status Stepper::UploadAll(std::span<const Literal> arrays) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Shards shards,
                             xla_.Distribute(signature().parameters.at(i), arrays[i]));
    XLA_DEV_RETURN_IF_ERROR(Upload(i, shards));
  }
  return absl::OkStatus();
}

absl::Status Stepper::ForEachResult(absl::FunctionRef<absl::Status(size_t, const Literal&)> visit) {
  for (size_t i = 0; i < signature().results.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto reader, NewReader({i}));
    XLA_DEV_RETURN_IF_ERROR(reader->Start());
    XLA_DEV_RETURN_IF_ERROR(reader->Await());
    XLA_DEV_ASSIGN_OR_RETURN(const Literal result, reader->Get(0));
    XLA_DEV_RETURN_IF_ERROR(visit(i, result));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Literal>> Stepper::Download() {
  std::vector<Literal> arrays;
  XLA_DEV_RETURN_IF_ERROR(ForEachResult([&](size_t, const Literal& result) {
    XLA_DEV_ASSIGN_OR_RETURN(Literal copy, CopyArray(result));
    arrays.push_back(std::move(copy));
    return absl::OkStatus();
  }));
  return arrays;
}

absl::StatusOr<Program> Client::AsText(const Program& program) {
  if (IsText(program)) return program;
  return Unimplemented("a plug-in cannot convert it to StableHLO text");
}

absl::StatusOr<Shards> Client::Distribute(const Placement& placement, const Literal& array) const {
  XLA_DEV_ASSIGN_OR_RETURN(Shards shards, placement.Split(array));
  XLA_DEV_ASSIGN_OR_RETURN(const Shape ordered, StoredInOrder(placement.shard, placement.layout));
  if (!OrdersOnHost(*this) || SameElementOrder(ordered, shards.front().shape())) return shards;
  for (Literal& shard : shards) {
    XLA_DEV_ASSIGN_OR_RETURN(shard, shard.Relayout(ordered));
  }
  return shards;
}

absl::StatusOr<std::unique_ptr<Stepper>> Client::NewStepper(const Executable& executable,
                                                            bool carries_state) {
  return std::make_unique<PluginStepper>(*this, executable, carries_state);
}

absl::Status AwaitAll(Client& client, std::vector<Event>& events) {
  absl::Status status;
  for (const Event& event : events) status.Update(client.Await(event.get()));
  events.clear();
  return status;
}

class PluginStepper::EventReader final : public Reader {
 public:
  EventReader(PluginStepper& stepper, std::vector<size_t> results, std::vector<Shards> areas)
      : stepper_(stepper), results_(std::move(results)), areas_(std::move(areas)) {}

  absl::Status Start() override {
    for (size_t device = 0; device < stepper_.lanes_.size(); ++device) {
      Lane& lane = stepper_.lanes_[device];
      for (size_t i = 0; i < results_.size(); ++i) {
        XLA_DEV_ASSIGN_OR_RETURN(
            Event done,
            stepper_.client_.StartDownload(lane.results[results_[i]], areas_[i][device].bytes()));
        pending_.push_back(std::move(done));
      }
      if (lane.done) pending_.push_back(std::move(lane.done));
    }
    return absl::OkStatus();
  }

  absl::Status Await() override { return AwaitAll(stepper_.client_, pending_); }

  absl::StatusOr<Literal> Get(size_t i) override {
    XLA_DEV_ASSIGN_OR_RETURN(const Shards shards, GetShards(i));
    return stepper_.signature().results[results_[i]].Join(shards);
  }

  absl::StatusOr<Shards> GetShards(size_t i) override {
    const Placement& placement = stepper_.signature().results[results_[i]];
    XLA_DEV_ASSIGN_OR_RETURN(const Shape ordered, StoredInOrder(placement.shard, placement.layout));
    if (SameElementOrder(ordered, areas_[i].front().shape())) return areas_[i];
    Shards shards;
    for (const Literal& came : areas_[i]) {
      XLA_DEV_ASSIGN_OR_RETURN(const Literal rows, CreateArray(placement.shard));
      RelayoutArray(ordered, came.bytes(), rows.shape(), rows.bytes());
      shards.push_back(rows);
    }
    return shards;
  }

  absl::Status Reset() override {
    for (const Shards& shards : areas_) {
      for (const Literal& shard : shards) std::ranges::fill(shard.bytes(), std::byte{0x5a});
    }
    return absl::OkStatus();
  }

 private:
  PluginStepper& stepper_;
  const std::vector<size_t> results_;
  const std::vector<Shards> areas_;
  std::vector<Event> pending_;
};

PluginStepper::PluginStepper(Client& client, const Executable& executable, bool carries_state,
                             int first_device)
    : Stepper(client, executable, carries_state),
      client_(client),
      first_device_(first_device),
      lanes_(executable.devices),
      events_(executable.devices) {
  for (size_t i = 0; i < signature().uses.size(); ++i) {
    if (signature().uses[i].is_donated && !IsState(i))
      kept_parameters_.push_back(static_cast<int64_t>(i));
  }
  for (Lane& lane : lanes_) {
    lane.arguments.resize(signature().parameters.size());
    lane.owned_arguments.resize(lane.arguments.size());
    lane.results.resize(signature().results.size());
    lane.owned_results.resize(lane.results.size());
    argument_lists_.push_back(lane.arguments.data());
    result_lists_.push_back(lane.results.data());
  }
}

absl::Status PluginStepper::StartUpload(size_t parameter, const Shards& shards) {
  for (size_t device = 0; device < lanes_.size(); ++device) {
    Lane& lane = lanes_[device];
    lane.owned_arguments[parameter].reset();
    XLA_DEV_ASSIGN_OR_RETURN(
        lane.owned_arguments[parameter],
        client_.StartUpload({signature().parameters[parameter].shard, shards[device].bytes().data(),
                             first_device_ + static_cast<int>(device)}));
    lane.arguments[parameter] = lane.owned_arguments[parameter].get();
  }
  return absl::OkStatus();
}

absl::Status PluginStepper::Upload(size_t parameter, const Shards& shards) {
  XLA_DEV_RETURN_IF_ERROR(StartUpload(parameter, shards));
  for (const Lane& lane : lanes_)
    XLA_DEV_RETURN_IF_ERROR(client_.AwaitReady(lane.arguments[parameter]));
  if (OrdersOnHost(client_)) return absl::OkStatus();
  const Placement& wanted = signature().parameters[parameter];
  const absl::StatusOr<Layout> order = client_.OrderOf(lanes_.front().arguments[parameter]);
  if (!order.ok() || *order == wanted.layout) return absl::OkStatus();
  XLA_DEV_ASSIGN_OR_RETURN(const Shape is, StoredInOrder(wanted.shard, *order));
  XLA_DEV_ASSIGN_OR_RETURN(const Shape must_be, StoredInOrder(wanted.shard, wanted.layout));
  if (SameElementOrder(is, must_be)) return absl::OkStatus();
  return Unimplemented("input {} must lie as {}, and the plug-in uploads it as {}", parameter,
                       must_be.ToString(), is.ToString());
}

absl::Status PluginStepper::Share(size_t parameter, const Stepper& owner) {
  for (size_t device = 0; device < lanes_.size(); ++device) {
    lanes_[device].arguments[parameter] =
        static_cast<const PluginStepper&>(owner).lanes_[device].arguments[parameter];
  }
  return absl::OkStatus();
}

absl::Status PluginStepper::ShareResults(const Stepper& owner) {
  for (size_t device = 0; device < lanes_.size(); ++device)
    std::ranges::copy(static_cast<const PluginStepper&>(owner).lanes_[device].results,
                      lanes_[device].arguments.begin());
  return absl::OkStatus();
}

absl::Status PluginStepper::Enqueue() {
  for (Lane& lane : lanes_) {
    for (Buffer& result : lane.owned_results) result.reset();
  }
  XLA_DEV_RETURN_IF_ERROR(
      client_.Execute(executable(), {argument_lists_, result_lists_, events_, kept_parameters_}));
  for (size_t device = 0; device < lanes_.size(); ++device) {
    Lane& lane = lanes_[device];
    lane.done = Event(events_[device], {&client_});
    for (size_t i = 0; i < lane.results.size(); ++i)
      lane.owned_results[i] = Buffer(lane.results[i], {&client_});
    for (size_t i = 0; i < lane.arguments.size(); ++i) {
      if (!IsState(i)) continue;
      lane.owned_arguments[i] = std::move(lane.owned_results[*state_from()[i]]);
      lane.arguments[i] = lane.owned_arguments[i].get();
    }
  }
  return absl::OkStatus();
}

absl::Status PluginStepper::Await() {
  for (const Lane& lane : lanes_) {
    if (lane.done) XLA_DEV_RETURN_IF_ERROR(client_.Await(lane.done.get()));
  }
  return absl::OkStatus();
}

absl::Status PluginStepper::Release() {
  for (Lane& lane : lanes_) {
    for (Buffer& result : lane.owned_results) result.reset();
    for (size_t i = 0; i < lane.arguments.size(); ++i) {
      if (signature().uses[i].is_donated) lane.owned_arguments[i].reset();
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Stepper::Reader>> PluginStepper::NewReader(
    std::vector<size_t> results) {
  std::vector<Shards> areas;
  for (const size_t result : results) {
    for (Shards& shards = areas.emplace_back(); shards.size() < lanes_.size();) {
      XLA_DEV_ASSIGN_OR_RETURN(Literal shard, CreateArray(signature().results[result].shard));
      shards.push_back(std::move(shard));
    }
  }
  return std::make_unique<EventReader>(*this, std::move(results), std::move(areas));
}

absl::StatusOr<Timeline> Xla::Profile(absl::FunctionRef<absl::Status()> work, size_t most_spans) {
  if (description().has_profiler) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string profile, Collect(work));
    const absl::StatusOr<Timeline> timeline =
        profile.empty() ? Timeline() : ReadTimeline(profile, most_spans);
    return timeline.ok() ? timeline : DataLoss("what XLA's profiler collected cannot be read");
  }
  const Nanos start = Now();
  XLA_DEV_RETURN_IF_ERROR(work());
  return Timeline{.spans = {{.stream = 1,
                             .kind = "kernel",
                             .kernel = "all operations (the plug-in has no profiler)",
                             .end = Now() - start}}};
}

}  // namespace xla_dev::pjrt
