// Reads just enough of MLIR's bytecode to find a module's counts of replicas and partitions. The
// plug-in has to be told those, and has no call that gives them.

#include <algorithm>
#include <bit>
#include <map>

#include "pjrt/formats/formats.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

enum SectionId : uint8_t { kStrings = 0, kDialects = 1, kAttributes = 2, kSizes = 3, kBody = 4 };
enum BuiltinAttribute : uint8_t { kDictionary = 1, kString = 2, kInteger = 8 };

// Reads bytecode from the front. Past the end it gives zeros, and overran() becomes true.
class BytecodeCursor {
 public:
  explicit BytecodeCursor(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  bool overran() const { return overran_; }

  std::string_view Take(uint64_t count) {
    overran_ |= count > rest_.size();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  uint8_t Byte() {
    const std::string_view byte = Take(1);
    return byte.empty() ? 0 : byte[0];
  }

  // The first byte's trailing zeros count the bytes that follow it.
  uint64_t Number() {
    const uint8_t first = Byte();
    const int more = std::countr_zero(first);
    uint64_t high = 0;
    for (int i = 0; i < more; ++i) high |= uint64_t{Byte()} << 8 * i;
    return first == 0 ? high : high << (7 - more) | first >> (more + 1);
  }

  std::pair<int, std::string_view> Section() {
    constexpr uint8_t kAligned = 0x80;
    const uint8_t id = Byte();
    const uint64_t length = Number();
    const uint64_t alignment = (id & kAligned) != 0 ? Number() : 1;
    while (alignment > 1 && rest_.starts_with('\xcb') && taken() % alignment != 0) Byte();
    return {id & ~kAligned, Take(length)};
  }

 private:
  size_t taken() const { return size_ - rest_.size(); }

  std::string_view rest_;
  size_t size_ = rest_.size();
  bool overran_ = false;
};

std::vector<std::string_view> ReadStringTable(std::string_view section) {
  BytecodeCursor cursor(section);
  std::vector<uint64_t> sizes;
  for (uint64_t left = cursor.Number(); left > 0 && !cursor.done(); --left)
    sizes.push_back(cursor.Number());
  std::ranges::reverse(sizes);
  std::vector<std::string_view> strings;
  for (const uint64_t size : sizes) strings.push_back(cursor.Take(size).substr(0, size - 1));
  return strings;
}

template <typename T>
T ItemOrEmpty(const std::vector<T>& list, uint64_t index) {
  return index < list.size() ? list[index] : T();
}

std::vector<std::string_view> ReadDialects(std::string_view section, uint64_t version,
                                           const std::vector<std::string_view>& strings) {
  BytecodeCursor cursor(section);
  std::vector<std::string_view> dialects;
  for (uint64_t left = cursor.Number(); left > 0 && !cursor.done(); --left) {
    const uint64_t name = cursor.Number();
    dialects.push_back(ItemOrEmpty(strings, version == 0 ? name : name / 2));
    if (version > 0 && name % 2 == 1) cursor.Section();  // The dialect's own version.
  }
  return dialects;
}

// The bytes of each attribute. Those of other dialects than `builtin` are left empty.
std::vector<std::string_view> ReadAttributes(std::string_view sizes_section, std::string_view data,
                                             const std::vector<std::string_view>& dialects) {
  BytecodeCursor sizes(sizes_section);
  BytecodeCursor bytes(data);
  const uint64_t count = sizes.Number();
  sizes.Number();  // The count of types, which follow the attributes.
  std::vector<std::string_view> attributes;
  while (attributes.size() < count && !sizes.done()) {
    const bool builtin = ItemOrEmpty(dialects, sizes.Number()) == "builtin";
    for (uint64_t left = sizes.Number(); left > 0 && !sizes.done(); --left) {
      const uint64_t size_and_is_binary = sizes.Number();
      const std::string_view attribute = bytes.Take(size_and_is_binary / 2);
      attributes.push_back(builtin && size_and_is_binary % 2 == 1 ? attribute : "");
    }
  }
  return attributes;
}

// The entries of all dictionaries whose values are integers.
std::map<std::string_view, int> NamedIntegers(const std::vector<std::string_view>& attributes,
                                              const std::vector<std::string_view>& strings) {
  std::map<std::string_view, int> integers;
  for (const std::string_view attribute : attributes) {
    BytecodeCursor dictionary(attribute);
    if (dictionary.Number() != kDictionary) continue;
    dictionary.Number();  // Skips the dictionary's size.
    while (!dictionary.done()) {
      BytecodeCursor name(ItemOrEmpty(attributes, dictionary.Number()));
      BytecodeCursor value(ItemOrEmpty(attributes, dictionary.Number()));
      if (name.Number() != kString || value.Number() != kInteger) continue;
      value.Number();  // Skips the integer's type.
      integers[ItemOrEmpty(strings, name.Number())] =
          static_cast<int>(std::min<uint64_t>(value.Number() / 2, INT32_MAX));
    }
  }
  return integers;
}

}  // namespace

absl::StatusOr<Program> ReadMlirBytecode(std::string_view code) {
  BytecodeCursor file(code);
  file.Take(kBytecodeMagic.size());
  const uint64_t version = file.Number();
  while (file.Byte() != 0) continue;  // The producer's name.
  std::map<int, std::string_view> sections;
  while (!file.done()) sections.insert(file.Section());
  if (file.overran() || !sections.contains(kStrings) || !sections.contains(kBody))
    return InvalidArgument("its MLIR bytecode is damaged or cut short");

  const auto strings = ReadStringTable(sections[kStrings]);
  const auto dialects = ReadDialects(sections[kDialects], version, strings);
  auto counts =
      NamedIntegers(ReadAttributes(sections[kSizes], sections[kAttributes], dialects), strings);
  if (counts["mhlo.num_partitions"] == 0 && std::ranges::count(dialects, "sdy") > 0) {
    return InvalidArgument(
        "it is sharded, and its bytecode does not say over how many devices; save it as text");
  }
  return Program{.code = std::string(code),
                 .replicas = std::max(counts["mhlo.num_replicas"], 1),
                 .partitions = std::max(counts["mhlo.num_partitions"], 1)};
}

}  // namespace xla_dev::pjrt
