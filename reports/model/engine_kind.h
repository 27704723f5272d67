#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace xla_dev {

// What runs the work that is measured.
enum class EngineKind : uint8_t {
  kRuntime,  // xla-dev's own runtime and compiler.
  kPlugin,   // A PJRT plug-in.
  kJax,      // The JAX of the user's Python.
};

struct EngineNames {
  EngineKind kind;
  const char* word;    // In a report's `runtime`. The runtime's own rows have none.
  const char* suffix;  // Of a scenario's topic.
  const char* name;    // In a sentence.
  const char* flag;    // What asks for it.
};

inline constexpr auto kEngineNames = std::to_array<EngineNames>({
    {EngineKind::kRuntime, "", "", "xla-dev's own runtime", "--platform"},
    {EngineKind::kPlugin, "pjrt", " on the plug-in", "the plug-in", "--plugin"},
    {EngineKind::kJax, "jax", " on JAX", "JAX", "--python"},
});

inline const EngineNames& NamesOf(EngineKind kind) {
  return kEngineNames[static_cast<size_t>(kind)];
}

inline EngineKind EngineOfWord(std::string_view word) {
  for (const EngineNames& names : kEngineNames) {
    if (names.word == word) return names.kind;
  }
  return EngineKind::kRuntime;
}

}  // namespace xla_dev
