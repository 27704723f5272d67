#pragma once

#include <string>
#include <string_view>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/shape/literal.h"

namespace xla_dev {

// Reads the contents of a .npy file: format versions 1 to 3, booleans, integers and floats of up
// to 64 bits, in either byte order. A Fortran-ordered file gives a column-major literal. Anything
// else is InvalidArgument, with the cause.
absl::StatusOr<Literal> ParseNpy(std::string_view file);

// The file that NumPy would write: version 1, little-endian, in C order.
absl::StatusOr<std::string> SerializeNpy(const Literal& array);

// NumPy's elements that no literal has, and how one holds them.
enum class NpyElement : uint8_t {
  kPlain,
  kComplex,     // Floats, with a last dimension of 2.
  kOpaqueByte,  // u8. This is how ml_dtypes saves a type of 8 bits or fewer.
};
struct NpyArray {
  Literal values;
  NpyElement element = NpyElement::kPlain;
};

// Gives the memory for an array that a header announces, or refuses it before its data is touched.
using NpyAllocator = absl::FunctionRef<absl::StatusOr<Literal>(const Shape&, NpyElement)>;

// As the functions above, for those elements too.
absl::StatusOr<NpyArray> ParseAnyNpy(std::string_view file, NpyAllocator allocate);
absl::StatusOr<std::string> SerializeAnyNpy(const NpyArray& array);

}  // namespace xla_dev
