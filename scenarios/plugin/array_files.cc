#include "scenarios/plugin/array_files.h"

#include "scenarios/workloads/array_files.h"
#include "system/output_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::plugin {
namespace {

NpyElement NpyElementOf(const pjrt::ElementType& element) {
  return element.is_complex()  ? NpyElement::kComplex
         : element.is_narrow() ? NpyElement::kOpaqueByte
                               : NpyElement::kPlain;
}

}  // namespace

absl::StatusOr<Literal> ReadArray(const std::string& path, const pjrt::ArrayType& type,
                                  std::string_view role) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape stored, type.Stored());
  XLA_DEV_ASSIGN_OR_RETURN(
      const Literal array,
      ReadArrayFile(path, {stored, NpyElementOf(*type.element), type.ToString(), role}));
  return array.shape() == stored ? array : array.Relayout(stored);
}

absl::Status WriteArray(const std::string& path, const pjrt::ArrayType& type,
                        const Literal& array) {
  return WriteArrayFile(path, {array, NpyElementOf(*type.element)});
}

}  // namespace xla_dev::plugin
