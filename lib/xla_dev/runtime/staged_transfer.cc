#include "xla_dev/runtime/staged_transfer.h"

#include "xla_dev/base/status.h"
#include "xla_dev/shape/relayout.h"

namespace xla_dev {

size_t DeviceByteSize(const Shape& shape) {
  return shape.is_array() ? shape.byte_size() : shape.elements().size() * sizeof(uint64_t);
}

absl::StatusOr<StagedTransfer> StagedTransfer::Stage(Direction direction, const Literal& literal,
                                                     const ShapedBuffer& buffer,
                                                     StreamExecutor& executor) {
  for (const Shape* expected : {&buffer.host_shape(), &buffer.device_shape()}) {
    if (literal.shape().IsCompatibleWith(*expected)) continue;
    return InvalidArgument("a literal of shape {} does not fit a buffer of shape {}",
                           literal.shape().ToString(), expected->ToString());
  }
  const auto on_host = literal.shape().Nodes();
  const auto on_device = buffer.device_shape().Nodes();
  for (size_t i = 0; i < on_device.size(); ++i) {
    const DeviceMemory region = buffer.regions()[i];
    if (region.size == DeviceByteSize(*on_device[i])) continue;
    return InvalidArgument("{} takes {} bytes on the device, but its region has {}",
                           on_device[i]->ToString(), DeviceByteSize(*on_device[i]), region.size);
  }

  StagedTransfer transfer(direction, executor);
  if (direction == Direction::kToDevice) XLA_DEV_RETURN_IF_ERROR(transfer.AddTables(buffer));
  for (size_t i = 0; i < on_device.size(); ++i) {
    if (on_device[i]->byte_size() == 0) continue;
    XLA_DEV_RETURN_IF_ERROR(
        transfer.AddArray(*on_host[i], literal.bytes(i), *on_device[i], buffer.regions()[i]));
  }
  return transfer;
}

absl::StatusOr<StagedTransfer> StagedTransfer::StageTables(const ShapedBuffer& buffer,
                                                           StreamExecutor& executor) {
  StagedTransfer transfer(Direction::kToDevice, executor);
  XLA_DEV_RETURN_IF_ERROR(transfer.AddTables(buffer));
  return transfer;
}

absl::Status StagedTransfer::AddTables(const ShapedBuffer& buffer) {
  if (buffer.device_shape().is_array()) return absl::OkStatus();
  const auto nodes = buffer.device_shape().Nodes();
  // Every node but the root is in one table.
  XLA_DEV_ASSIGN_OR_RETURN(tables_, executor_->staging().Borrow(nodes.size() * sizeof(uint64_t)));
  std::span<uint64_t> unused = ViewAs<uint64_t>(tables_.bytes());
  for (size_t i = 0; i < nodes.size(); ++i) {
    const std::span<const Shape> elements = nodes[i]->elements();
    if (elements.empty()) continue;
    for (size_t element = 0, child = i + 1; element < elements.size(); ++element) {
      unused[element] = buffer.regions()[child].address;
      child += elements[element].node_count();
    }
    copies_.push_back({std::as_writable_bytes(unused.first(elements.size())), buffer.regions()[i]});
    unused = unused.subspan(elements.size());
  }
  return absl::OkStatus();
}

absl::Status StagedTransfer::AddArray(const Shape& host_shape, Bytes host,
                                      const Shape& device_shape, DeviceMemory device) {
  if (SameElementOrder(host_shape, device_shape)) {
    copies_.push_back({host, device});
    return absl::OkStatus();
  }
  if (stream_converts()) {
    if (device.is_null()) return InvalidArgument("an array has no memory on the device");
    auto* const memory =
        reinterpret_cast<std::byte*>(device.address);  // NOLINT(performance-no-int-to-ptr)
    conversions_.push_back({device_shape, {memory, device.size}, host_shape, host});
    return absl::OkStatus();
  }
  XLA_DEV_ASSIGN_OR_RETURN(HostBuffer storage, executor_->staging().Borrow(host.size()));
  const Bytes converted = storage.bytes();
  copies_.push_back({converted, device});
  conversions_.push_back({device_shape, converted, host_shape, host, std::move(storage)});
  if (direction_ == Direction::kToDevice) Convert(direction_, conversions_.back());
  return absl::OkStatus();
}

void StagedTransfer::Convert(Direction direction, const Conversion& conversion) {
  const auto& [device_shape, device_order, host_shape, host_order, storage] = conversion;
  if (direction == Direction::kToDevice) {
    RelayoutArray(host_shape, host_order, device_shape, device_order);
  } else {
    RelayoutArray(device_shape, device_order, host_shape, host_order);
  }
}

absl::Status StagedTransfer::EnqueueCopy(Stream& stream, Direction direction, const Copy& copy) {
  return direction == Direction::kToDevice ? stream.CopyToDevice(copy.host, copy.device)
                                           : stream.CopyToHost(copy.device, copy.host);
}

absl::Status StagedTransfer::Enqueue(Stream& stream) const {
  for (const Copy& copy : copies_) XLA_DEV_RETURN_IF_ERROR(EnqueueCopy(stream, direction_, copy));
  return EnqueueConversions(stream);
}

absl::Status StagedTransfer::EnqueueConversions(Stream& stream) const {
  if (!stream_converts() || conversions_.empty()) return absl::OkStatus();
  XLA_DEV_RETURN_IF_ERROR(stream.status());
  // By a span, which stays where it is when this object is moved.
  return stream.Callback(
      [direction = direction_, conversions = std::span(conversions_)](const absl::Status& status) {
        for (const Conversion& conversion : conversions) {
          if (status.ok()) Convert(direction, conversion);
        }
        return status;
      });
}

void StagedTransfer::Finish() const {
  if (direction_ == Direction::kToDevice || stream_converts()) return;
  for (const Conversion& conversion : conversions_) Convert(direction_, conversion);
}

}  // namespace xla_dev
