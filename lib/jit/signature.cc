#include "jit/signature.h"

namespace xla_dev {

Signature::Signature(const DeviceContext& context, std::span<const Argument> arguments,
                     Detail detail) {
  Append(context.shared().metadata.ordinal);
  Append(context.shared().representation);
  Append(arguments.size());
  for (const Argument& argument : arguments) {
    Append(static_cast<uint64_t>(argument.kind));
    Append(static_cast<uint64_t>(argument.value ? argument.value->shape().element_type()
                                                : argument.variable->type()));
    Append(argument.value ? 1 : 0);
    if (!argument.value) continue;
    Append(argument.value->shape().dimensions());
    if (const Shape* const stored = argument.stored_shape()) {
      Append(stored->dimensions());
      Append(stored->layout().minor_to_major());
    } else if (detail == kWithValues) {
      const ConstBytes constant = argument.value->bytes();
      Append(std::string_view(reinterpret_cast<const char*>(constant.data()), constant.size()));
    }
  }
}

// Seven bits to a byte, since nearly all are small.
void Signature::Append(uint64_t number) {
  for (; number >= 0x80; number >>= 7) bytes_.push_back(static_cast<char>(number | 0x80));
  bytes_.push_back(static_cast<char>(number));
}

void Signature::Append(std::string_view text) {
  Append(text.size());
  bytes_.insert(bytes_.end(), text.begin(), text.end());
}

void Signature::Append(const Dimensions& list) {
  Append(list.size());
  for (const int64_t entry : list) Append(entry);
}

}  // namespace xla_dev
