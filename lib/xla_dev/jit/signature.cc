#include "xla_dev/jit/signature.h"

namespace xla_dev {

Signature::Signature(const DeviceContext& context, std::span<const Argument> arguments,
                     Detail detail) {
  const DeviceContext::Shared& device = context.shared();
  words_ = {static_cast<uint64_t>(device.metadata.ordinal), device.representation,
            arguments.size()};
  for (const Argument& argument : arguments) {
    const Shape* const shape = argument.value ? &argument.value->shape() : nullptr;
    const Shape* const stored = argument.stored_shape();
    const bool stored_otherwise = stored != nullptr && *stored != *shape;
    const PrimitiveType type = shape != nullptr ? shape->element_type() : argument.variable->type();
    Append(static_cast<uint64_t>(argument.kind) << 16 | static_cast<uint64_t>(type) << 8 |
           (shape != nullptr ? 2 : 0) | (stored_otherwise ? 1 : 0));
    if (shape == nullptr) continue;
    Append(shape->dimensions());
    if (stored_otherwise) {
      Append(stored->dimensions());
      Append(stored->layout().minor_to_major());
    }
    if (stored == nullptr && detail == kWithValues) {
      const ConstBytes constant = argument.value->bytes();
      Append(std::string_view(reinterpret_cast<const char*>(constant.data()), constant.size()));
    }
  }
}

void Signature::Append(std::string_view text) {
  Append(text.size());
  const size_t start = words_.size();
  words_.resize(start + (text.size() + sizeof(uint64_t) - 1) / sizeof(uint64_t));
  text.copy(reinterpret_cast<char*>(words_.data() + start), text.size());
}

void Signature::Append(const Dimensions& list) {
  Append(list.size());
  for (const int64_t entry : list) Append(entry);
}

}  // namespace xla_dev
