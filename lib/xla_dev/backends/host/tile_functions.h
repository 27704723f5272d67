#pragma once

#include <cstddef>
#include <cstdint>

#include "xla_dev/base/thread_pool.h"
#include "xla_dev/compiler/scalar_op.h"
#include "xla_dev/compiler/schedule.h"

namespace xla_dev::host {

// Loops over a tile of contiguous elements, in the widest instructions that this CPU has.

// The result may be one of the operands, but must not overlap one in any other way.
using MapFunction = void (*)(void* result, const void* const* operands, size_t count);
using ReduceFunction = void (*)(void* result, const void* operand, size_t rows, size_t length);

// `operand` is the type of the op's last operand.
MapFunction FindMapFunction(compiler::ScalarOp op, PrimitiveType operand, PrimitiveType result);
ReduceFunction FindReduceFunction(compiler::ScalarOp op, PrimitiveType type);

// Null unless the op is one that the C++ compiler cannot vectorise and Highway can.
MapFunction FindTranscendental(compiler::ScalarOp op, PrimitiveType type);

// A rectangle of elements in memory. Strides are in elements.
struct Patch {
  std::byte* data;
  int64_t row_stride;
  int64_t column_stride;
};

struct Extent {
  int64_t rows;
  int64_t columns;
};

// Copies elements of `width` bytes. A stride of 0 in `from` repeats them.
void MoveTile(Patch from, Patch to, Extent extent, int width);

// `buffers` has the addresses of the step's.
void RunMatMul(const compiler::MatMul& matmul, const uint64_t* buffers, ThreadPool* pool);

}  // namespace xla_dev::host
