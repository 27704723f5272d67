#pragma once

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

namespace xla_dev {

inline int64_t DamageTrials(int64_t usual) {
  const char* const asked = std::getenv("XLA_DEV_TEST_DAMAGE");
  return asked != nullptr ? std::strtol(asked, nullptr, 10) : usual;
}

// Inserts, erases, replaces or repeats a piece of `text`.
inline void Damage(std::string& text, std::mt19937_64& random) {
  const std::vector<std::string> splinters = {"\"",
                                              "{",
                                              "}",
                                              "[",
                                              "]",
                                              ",",
                                              ";",
                                              ":",
                                              "\n",
                                              "\\",
                                              "\xff",
                                              "-nan",
                                              "1e999",
                                              "0",
                                              "null",
                                              "true",
                                              "_mean",
                                              "\"benchmarks\":",
                                              "\"context\":{",
                                              "\"skipped\":[[1]],",
                                              "\"real_time\":",
                                              "\\ud800",
                                              "-",
                                              "99999999999",
                                              "[1-9999999]",
                                              "%"};
  const size_t at = random() % (text.size() + 1);
  switch (random() % 4) {
    case 0:
      text.insert(at, splinters[random() % splinters.size()]);
      break;
    case 1:
      text.erase(at, random() % 40);
      break;
    case 2:
      text.replace(at, 1, splinters[random() % splinters.size()]);
      break;
    default:
      text.insert(random() % (text.size() + 1), text.substr(at, random() % 400));
  }
}

}  // namespace xla_dev
