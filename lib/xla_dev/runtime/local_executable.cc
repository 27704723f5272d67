#include "xla_dev/runtime/local_executable.h"

#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/runtime/run_options.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {

absl::StatusOr<StreamPool::Lease> RunOptions::BorrowStream(int ordinal) const {
  if (!stream_borrower) return Unimplemented("these run options have no stream borrower");
  return stream_borrower(ordinal);
}

absl::Status Execution::Rejoin() {
  return side_streams_.Rejoin([&](const Event& finished) {
    result_.RecordUse(finished);
    for (const ScopedShapedBuffer* argument : arguments_) argument->RecordUse(finished);
  });
}

LocalExecutable::LocalExecutable(Backend& backend, int target_ordinal, Program program)
    : backend_(backend), target_ordinal_(target_ordinal), program_(std::move(program)) {}

absl::StatusOr<ScopedShapedBuffer> LocalExecutable::Run(Arguments arguments,
                                                        const RunOptions& options) const {
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  XLA_DEV_ASSIGN_OR_RETURN(Pending pending, RunAsync(arguments, options));
  XLA_DEV_RETURN_IF_ERROR(pending.done.Await());
  return std::move(pending.result);
}

absl::StatusOr<LocalExecutable::Pending> LocalExecutable::RunAsync(
    Arguments arguments, const RunOptions& options) const {
  XLA_DEV_ASSIGN_OR_RETURN(const int ordinal, ChooseDevice(options));
  XLA_DEV_RETURN_IF_ERROR(CheckArguments(arguments, options.allocator->executor()));
  StreamPool::Lease lease;
  if (options.stream == nullptr) {
    XLA_DEV_ASSIGN_OR_RETURN(lease, backend_.BorrowStream(ordinal));
  }
  Stream& stream = options.stream != nullptr ? *options.stream : *lease;

  const TransferManager& transfers = backend_.transfer_manager();
  XLA_DEV_ASSIGN_OR_RETURN(
      ScopedShapedBuffer result,
      transfers.AllocateScopedShapedBuffer(program_.result, *options.allocator, &stream));
  Execution execution(options, stream, arguments, result);
  absl::Status status = transfers.WriteTupleIndexTablesAsync(stream, result);
  if (status.ok()) status = program_.enqueue(execution);
  status.Update(execution.Rejoin());

  // Also after a failure, which may have left work queued.
  Event done = stream.RecordEvent();
  result.RecordUse(done);
  for (const ScopedShapedBuffer* argument : arguments) argument->RecordUse(done);
  XLA_DEV_RETURN_IF_ERROR(status);
  return Pending{std::move(result), std::move(done)};
}

absl::StatusOr<int> LocalExecutable::ChooseDevice(const RunOptions& options) const {
  const bool has_ordinal = options.device_ordinal != RunOptions::kUnset;
  int ordinal = has_ordinal ? options.device_ordinal : backend_.default_ordinal();
  if (const Stream* const stream = options.stream) {
    if (has_ordinal) return InvalidArgument("the run options give both a stream and an ordinal");
    if (!stream->ok()) {
      return InvalidArgument("the stream has failed: {}", Message(stream->status()));
    }
    if (&stream->executor().platform() != &backend_.platform()) {
      return InvalidArgument("the stream belongs to another platform");
    }
    ordinal = stream->executor().ordinal();
  }
  XLA_DEV_ASSIGN_OR_RETURN(const StreamExecutor* executor, backend_.stream_executor(ordinal));
  if (options.allocator == nullptr) return InvalidArgument("the run options give no allocator");
  if (&options.allocator->executor() != executor) {
    return InvalidArgument("the allocator belongs to another platform or device");
  }
  XLA_DEV_ASSIGN_OR_RETURN(const bool equivalent,
                           backend_.DevicesEquivalent(ordinal, target_ordinal_));
  if (!equivalent) {
    return InvalidArgument("the program was built for device {}, and device {} is of another kind",
                           target_ordinal_, ordinal);
  }
  return ordinal;
}

absl::Status LocalExecutable::CheckArguments(Arguments arguments,
                                             const StreamExecutor& executor) const {
  if (arguments.size() != program_.parameters.size()) {
    return InvalidArgument("the program takes {} arguments, not {}", program_.parameters.size(),
                           arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == nullptr || &arguments[i]->allocator().executor() != &executor) {
      return InvalidArgument("argument {} is not on device {}", i, executor.ordinal());
    }
    if (arguments[i]->device_shape() != program_.parameters[i]) {
      return InvalidArgument("argument {} must have shape {}, not {}", i,
                             program_.parameters[i].ToString(),
                             arguments[i]->device_shape().ToString());
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_dev
