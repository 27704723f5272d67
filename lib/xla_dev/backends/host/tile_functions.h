#pragma once

#include <cstddef>

#include "xla_dev/compiler/scalar_op.h"

// Loops over a tile of contiguous elements, in the widest instructions that this CPU has.
namespace xla_dev::host {

// The result may be one of the operands, but must not overlap one in any other way.
using MapFunction = void (*)(void* result, const void* const* operands, size_t count);
using ReduceFunction = void (*)(void* result, const void* operand, size_t rows, size_t length);

// `operand` is the type of the op's last operand.
MapFunction FindMapFunction(compiler::ScalarOp op, PrimitiveType operand, PrimitiveType result);
ReduceFunction FindReduceFunction(compiler::ScalarOp op, PrimitiveType type);

// Null unless the op is one that the C++ compiler cannot vectorise and Highway can.
MapFunction FindTranscendental(compiler::ScalarOp op, PrimitiveType type);

}  // namespace xla_dev::host
