#include <flatbuffers/flatbuffers.h>

#include <algorithm>

#include "pjrt/formats/formats.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

// The fields of JAX's table Exported that are read.
enum class ExportField : uint8_t {
  kArguments = 3,
  kOldDeviceCount = 6,
  kPlatforms = 9,
  kModule = 13,
  kUsedArguments = 15,
  kDeviceCount = 18,
  kArgumentIndices = 22,
};

class ExportTable {
 public:
  explicit ExportTable(std::string_view file)
      : verifier_(reinterpret_cast<const uint8_t*>(file.data()), file.size()) {
    if (verifier_.VerifyOffset(0) == 0) return;
    table_ = flatbuffers::GetRoot<flatbuffers::Table>(file.data());
    sound_ = table_->VerifyTableStart(verifier_);
  }

  // Whether all that has been read lay inside the file.
  bool sound() const { return sound_; }

  template <typename T>
  T Number(ExportField field) {
    sound_ = sound_ && table_->VerifyField<T>(verifier_, Offset(field), sizeof(T));
    return sound_ ? table_->GetField<T>(Offset(field), 0) : 0;
  }

  // Null if the field is absent.
  template <typename T>
  const flatbuffers::Vector<T>* List(ExportField field) {
    sound_ = sound_ && table_->VerifyOffset(verifier_, Offset(field));
    if (!sound_) return nullptr;
    const auto* const list = table_->GetPointer<const flatbuffers::Vector<T>*>(Offset(field));
    sound_ = verifier_.VerifyVector(list);
    return sound_ ? list : nullptr;
  }

  std::vector<std::string> Strings(ExportField field) {
    const auto* const list = List<flatbuffers::Offset<flatbuffers::String>>(field);
    sound_ = sound_ && verifier_.VerifyVectorOfStrings(list);
    std::vector<std::string> strings;
    for (size_t i = 0; sound_ && i < flatbuffers::VectorLength(list); ++i)
      strings.push_back(list->Get(i)->str());
    return strings;
  }

 private:
  static flatbuffers::voffset_t Offset(ExportField field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }

  flatbuffers::Verifier verifier_;
  const flatbuffers::Table* table_ = nullptr;
  bool sound_ = false;
};

}  // namespace

std::optional<absl::StatusOr<Program>> ReadJaxExport(std::string_view file) {
  using enum ExportField;
  ExportTable table(file);
  const auto* const module = table.List<char>(kModule);
  const auto* const used = table.List<uint16_t>(kUsedArguments);
  const size_t arguments =
      std::max(flatbuffers::VectorLength(table.List<uint32_t>(kArguments)),
               flatbuffers::VectorLength(table.List<uint32_t>(kArgumentIndices)));
  const int devices =
      std::max<int>(table.Number<int32_t>(kDeviceCount), table.Number<int16_t>(kOldDeviceCount));
  std::vector<std::string> platforms = table.Strings(kPlatforms);
  if (!table.sound() || module == nullptr) return std::nullopt;
  const std::string_view code(module->data(), module->size());
  if (!code.starts_with(kBytecodeMagic)) return std::nullopt;

  XLA_DEV_ASSIGN_OR_RETURN(Program program, ReadMlirBytecode(code));
  program.partitions = std::max(program.partitions, devices / program.replicas);
  program.platforms = std::move(platforms);
  program.arguments = arguments;
  if (used != nullptr) program.used_arguments.assign(used->begin(), used->end());
  if (std::ranges::any_of(program.used_arguments, [&](size_t i) { return i >= arguments; }))
    return std::nullopt;
  return program;
}

}  // namespace xla_dev::pjrt
