#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include "xla_dev/backends/host/progress.h"

namespace xla_dev {

// An unbounded queue from any number of threads to one at a time. Items lie in linked blocks of
// slots, and a producer claims a slot with one compare-and-swap.
template <typename Item>
class WorkQueue {
 public:
  WorkQueue() = default;
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;

  // The queue must be empty.
  ~WorkQueue() {
    delete head_block_;
    for (Block* block = spare_.load(); block != nullptr;) delete std::exchange(block, block->next);
  }

  // How many items have ever been pushed.
  uint64_t pushed() const { return tail_.load() / kClaim; }

  template <typename Value>
  void Push(Value&& value) {
    Slot& slot = ClaimSlot();
    slot.item.emplace(std::forward<Value>(value));
    slot.full.store(true);
  }

  // Null if the queue is empty. Both this and Push are sequentially consistent.
  Item* Front() {
    Slot& slot = head_block_->slots[head_];
    return slot.full.load() ? &*slot.item : nullptr;
  }

  void Pop() {
    Slot& slot = head_block_->slots[head_];
    slot.item.reset();
    slot.full.store(false, std::memory_order_relaxed);
    if (++head_ < kSlots) return;
    head_ = 0;
    KeepAsSpare(std::exchange(head_block_, head_block_->next));
  }

 private:
  static constexpr size_t kSlots = 64;
  static constexpr int kMostSpares = 32;

  // The tail counts claims in twos. It is odd while the next block is being linked.
  static constexpr uint64_t kClaim = 2;
  static constexpr uint64_t kLinking = 1;

  struct alignas(kCacheLine) Slot {
    std::atomic<bool> full = false;
    std::optional<Item> item;
  };
  struct Block {
    std::array<Slot, kSlots> slots;
    Block* next = nullptr;  // Published by filling the last slot.
  };

  static void PrefetchForWriting(const Slot& slot) {
#if defined(__x86_64__)
    asm("prefetchw %0" : : "m"(slot));  // The builtin only reads, unless a flag names the CPU.
#else
    __builtin_prefetch(&slot, 1);
#endif
  }

  void KeepAsSpare(Block* block) {
    if (spares_.load() >= kMostSpares) return delete block;
    ++spares_;
    block->next = spare_.load();
    while (!spare_.compare_exchange_weak(block->next, block)) continue;
  }

  // Only the producer that is linking takes spares, so the top one cannot go and come back.
  Block* SpareOrNewBlock() {
    for (Block* block = spare_.load(); block != nullptr;) {
      if (!spare_.compare_exchange_weak(block, block->next)) continue;
      --spares_;
      return block;
    }
    return new Block;
  }

  Slot& ClaimSlot() {
    while (true) {
      uint64_t tail = tail_.load(std::memory_order_acquire);
      if (tail % kClaim == kLinking) {
        std::this_thread::yield();
        continue;
      }
      // The block is only touched after a claim, and a block with a claimed slot stays alive.
      Block* const block = tail_block_.load(std::memory_order_acquire);
      const size_t index = tail / kClaim % kSlots;
      const bool last = index == kSlots - 1;
      if (!tail_.compare_exchange_weak(tail, tail + kClaim + (last ? kLinking : 0))) continue;
      if (last) {
        block->next = SpareOrNewBlock();
        tail_block_.store(block->next, std::memory_order_release);
        tail_.store(tail + kClaim, std::memory_order_release);
      }
      // The consumer had these lines last, and fetching them back is most of the cost of a push.
      constexpr size_t kAhead = 4;
      if (index + kAhead < kSlots) PrefetchForWriting(block->slots[index + kAhead]);
      return block->slots[index];
    }
  }

  alignas(kCacheLine) Block* head_block_ = new Block;
  size_t head_ = 0;

  alignas(kCacheLine) std::atomic<uint64_t> tail_ = 0;
  std::atomic<Block*> tail_block_ = head_block_;

  alignas(kCacheLine) std::atomic<Block*> spare_ = nullptr;  // The top of a stack.
  std::atomic<int> spares_ = 0;
};

}  // namespace xla_dev
