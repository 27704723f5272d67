#include "pjrt/stepper.h"

#include <algorithm>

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

absl::StatusOr<Shards> Distribute(const Client& client, const Placement& placement,
                                  const Literal& array) {
  XLA_DEV_ASSIGN_OR_RETURN(Shards shards, placement.Split(array));
  XLA_DEV_ASSIGN_OR_RETURN(const Shape ordered, StoredInOrder(placement.shard, placement.layout));
  if (!OrdersOnHost(client) || SameElementOrder(ordered, shards.front().shape())) return shards;
  for (Literal& shard : shards) {
    XLA_DEV_ASSIGN_OR_RETURN(shard, shard.Relayout(ordered));
  }
  return shards;
}

absl::Status AwaitAll(Client& client, std::vector<Event>& events) {
  absl::Status status;
  for (const Event& event : events) status.Update(client.Await(event.get()));
  events.clear();
  return status;
}

Stepper::Stepper(Client& client, const Executable& executable, const Options& options)
    : client_(client),
      executable_(executable),
      first_device_(options.first_device),
      state_from_(signature().overwritten_by),
      lanes_(executable.devices),
      events_(executable.devices) {
  for (size_t i = 0; i < state_from_.size(); ++i) {
    // XLA may reuse a parameter's memory for a result of another shape, which is no new value of
    // it.
    const Placement& parameter = signature().parameters[i];
    const Placement* const result = IsState(i) ? &signature().results.at(*state_from_[i]) : nullptr;
    if (options.carries_state && result != nullptr && result->shard == parameter.shard &&
        result->layout == parameter.layout) {
      continue;
    }
    state_from_[i].reset();
    if (result != nullptr) kept_parameters_.push_back(static_cast<int64_t>(i));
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

bool Stepper::IsNewState(size_t result) const {
  return std::ranges::count(state_from_, result) > 0;
}

absl::Status Stepper::StartUpload(size_t parameter, const Shards& shards) {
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

absl::Status Stepper::Upload(size_t parameter, const Shards& shards) {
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

absl::Status Stepper::UploadAll(std::span<const Literal> arrays) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Shards shards,
                             Distribute(client_, signature().parameters.at(i), arrays[i]));
    XLA_DEV_RETURN_IF_ERROR(Upload(i, shards));
  }
  return absl::OkStatus();
}

absl::Status Stepper::Enqueue() {
  for (Lane& lane : lanes_) {
    for (Buffer& result : lane.owned_results) result.reset();
  }
  XLA_DEV_RETURN_IF_ERROR(
      client_.Execute(executable_, {argument_lists_, result_lists_, events_, kept_parameters_}));
  for (size_t device = 0; device < lanes_.size(); ++device) {
    Lane& lane = lanes_[device];
    lane.done = Event(events_[device], {&client_});
    for (size_t i = 0; i < lane.results.size(); ++i)
      lane.owned_results[i] = Buffer(lane.results[i], {&client_});
    for (size_t i = 0; i < lane.arguments.size(); ++i) {
      if (!IsState(i)) continue;
      lane.owned_arguments[i] = std::move(lane.owned_results[*state_from_[i]]);
      lane.arguments[i] = lane.owned_arguments[i].get();
    }
  }
  return absl::OkStatus();
}

absl::Status Stepper::Await() {
  for (const Lane& lane : lanes_) XLA_DEV_RETURN_IF_ERROR(client_.Await(lane.done.get()));
  return absl::OkStatus();
}

std::vector<Event> Stepper::TakeEvents() {
  std::vector<Event> events;
  for (Lane& lane : lanes_) events.push_back(std::move(lane.done));
  return events;
}

absl::StatusOr<std::vector<Literal>> Stepper::Download() {
  std::vector<Literal> arrays;
  for (size_t i = 0; i < signature().results.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Shards shards, AllocateShards(i));
    std::vector<Event> pending;
    XLA_DEV_RETURN_IF_ERROR(StartDownload(i, shards, pending));
    XLA_DEV_RETURN_IF_ERROR(AwaitAll(client_, pending));
    XLA_DEV_ASSIGN_OR_RETURN(Literal array, Assemble(i, shards));
    arrays.push_back(std::move(array));
  }
  return arrays;
}

absl::StatusOr<Shards> Stepper::AllocateShards(size_t result) const {
  Shards shards;
  while (shards.size() < lanes_.size()) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal shard, CreateArray(signature().results[result].shard));
    shards.push_back(shard);
  }
  return shards;
}

absl::Status Stepper::StartDownload(size_t result, const Shards& to, std::vector<Event>& pending) {
  for (size_t device = 0; device < lanes_.size(); ++device) {
    XLA_DEV_ASSIGN_OR_RETURN(
        Event done, client_.StartDownload(lanes_[device].results[result], to[device].bytes()));
    pending.push_back(std::move(done));
  }
  return absl::OkStatus();
}

absl::StatusOr<Literal> Stepper::Assemble(size_t result, const Shards& downloaded) const {
  const Placement& placement = signature().results[result];
  XLA_DEV_ASSIGN_OR_RETURN(const Shape ordered, StoredInOrder(placement.shard, placement.layout));
  if (SameElementOrder(ordered, downloaded.front().shape())) return placement.Join(downloaded);
  Shards shards;
  for (const Literal& came : downloaded) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal rows, CreateArray(placement.shard));
    RelayoutArray(ordered, came.bytes(), rows.shape(), rows.bytes());
    shards.push_back(rows);
  }
  return placement.Join(shards);
}

}  // namespace xla_dev::pjrt
