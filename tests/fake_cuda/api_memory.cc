// Allocations and copies.

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/fake_cuda/driver.h"

using namespace fake_cuda;

namespace {

Place OnDevice(const Call& call, CUdeviceptr address, size_t size) {
  Place place = call->device_memory.Find(address, size);
  if (!place.allocation) Breach("a copy names device memory that is not allocated");
  return place;
}

constexpr double kPageablePenalty = 2;
constexpr double kCacheGain = 4;

double LinkTime(const Call& call, size_t size) {
  return static_cast<double>(size) / call->settings.CardOf(call.context().device).HostRate() *
         (call.Has("slow_link") ? 4 : 1);
}

double PeerTime(const Settings& settings, int from, int to, size_t size) {
  const Card& one = settings.CardOf(from);
  const Card& other = settings.CardOf(to);
  const bool linked = one.nvlinks_reach_switch || (settings.slots[from] ^ 1) == settings.slots[to];
  const double nvlink = linked ? std::min(one.PeerRate(), other.PeerRate()) : 0;
  return static_cast<double>(size) /
         (nvlink > 0 ? nvlink : std::min(one.HostRate(), other.HostRate())) *
         (settings.Has("slow_peer", from) || settings.Has("slow_peer", to) ? 2 : 1);
}

// A copy with pageable memory may or may not wait for its stream, so every second one does.
CUresult EnqueueHostCopy(Call& call, CUstream stream, const void* host, size_t size,
                         Operation copy) {
  Place pinned = call->pinned_memory.Find(reinterpret_cast<uint64_t>(host), size);
  const bool waits = !pinned.allocation && call->pageable_copies++ % 2 == 0;
  copy.uses.push_back(std::move(pinned.allocation));
  copy.nanoseconds = LinkTime(call, size) * (copy.uses.back() ? 1 : kPageablePenalty);
  call.Enqueue(stream, std::move(copy));
  return waits ? call.Await(stream->end()) : CUDA_SUCCESS;
}

std::function<CUresult()> Copy(void* target, const void* source, size_t size, bool flips = false) {
  return [=] {
    std::memcpy(target, source, size);
    if (flips) static_cast<std::byte*>(target)[size / 3] ^= std::byte{0x10};
    return CUDA_SUCCESS;
  };
}

}  // namespace

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  *total = kDeviceMemory;
  *free = kDeviceMemory - call->device_memory.BytesOf(call.context().device);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  const int device = call.context().device;
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (size > kDeviceMemory - call->device_memory.BytesOf(device)) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = call->next_address;
  call->next_address += (size / 256 + 2) * 256;
  const auto allocation = std::make_shared<Allocation>(size, device);
  // Memory is handed out from the bottom, so only whoever takes most of it meets the bad cell.
  constexpr size_t kBadCell = kDeviceMemory / 16 * 13 + 5;
  const size_t offset = kBadCell - call->device_memory.BytesOf(device);
  if (call.Has("bad_cell") && offset < size) allocation->BreakCell(offset);
  call->device_memory.Add(*address, allocation);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  const Call call(Call::kHealthyContext);
  if (call) call->device_memory.Free(address);
  return call.refusal();
}

CUresult cuMemHostAlloc(void** address, size_t size, unsigned flags) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  if ((flags & CU_MEMHOSTALLOC_PORTABLE) == 0) {
    Breach("pinned memory was allocated for one context only");
  }
  if (size > 4 * kDeviceMemory) return CUDA_ERROR_OUT_OF_MEMORY;
  const auto allocation = std::make_shared<Allocation>(size, call.context().device);
  *address = allocation->data();
  call->pinned_memory.Add(reinterpret_cast<uint64_t>(*address), allocation);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* address) {
  Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  call->pinned_memory.Free(reinterpret_cast<uint64_t>(address));
  // A real driver may wait for the whole device here, and would never return.
  if (!call.CallbacksFinish()) Breach("pinned memory was freed while a callback holds up a stream");
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
  Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  Place to = OnDevice(call, target, size);
  const bool flips = size >= kLargeCopy && call.Has("bitflip");
  Operation copy{.work = Copy(to.data, source, size, flips)};
  copy.uses.push_back(std::move(to.allocation));
  return EnqueueHostCopy(call, stream, source, size, std::move(copy));
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t size, CUstream stream) {
  Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  Place from = OnDevice(call, source, size);
  const bool hangs =
      size >= kLargeCopy && call.Has("hang") && !std::exchange(call.context().has_hung, true);
  Operation copy{.work = Copy(target, from.data, size), .hangs = hangs};
  copy.uses.push_back(std::move(from.allocation));
  return EnqueueHostCopy(call, stream, target, size, std::move(copy));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  const Place to = OnDevice(call, target, size);
  const Place from = OnDevice(call, source, size);
  const bool cached = call.Touch(source, size);
  call.Touch(target, size);
  call.Enqueue(stream,
               {.work = Copy(to.data, from.data, size),
                .uses = {to.allocation, from.allocation},
                .nanoseconds = 2 * static_cast<double>(size) / kMemoryBytesPerNanosecond /
                               (cached ? kCacheGain : 1) * (call.Has("slow_memory") ? 2 : 1)});
  return CUDA_SUCCESS;
}

CUresult cuMemcpyPeerAsync(CUdeviceptr target, CUcontext target_context, CUdeviceptr source,
                           CUcontext source_context, size_t size, CUstream stream) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  const Place to = OnDevice(call, target, size);
  const Place from = OnDevice(call, source, size);
  if (to.allocation->device() != target_context->device ||
      from.allocation->device() != source_context->device) {
    Breach("a peer copy names the wrong context for its memory");
  }
  const bool flips = call->settings.Has("bad_peer", source_context->device) ||
                     call->settings.Has("bad_peer", target_context->device);
  const bool direct = source_context->peers.contains(target_context->device) &&
                      target_context->peers.contains(source_context->device);
  call.Enqueue(stream, {.work = Copy(to.data, from.data, size, flips),
                        .uses = {to.allocation, from.allocation},
                        .nanoseconds = direct ? PeerTime(call->settings, source_context->device,
                                                         target_context->device, size)
                                              : 2 * LinkTime(call, size)});
  return CUDA_SUCCESS;
}
