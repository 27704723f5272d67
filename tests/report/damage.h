#pragma once

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "tests/support/status_checks.h"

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

// As Damage, or else flips a bit, cuts `bytes` short, or overwrites some with an extreme value. The
// last three leave the other bytes in place, so that a binary reader gets past its first offset.
inline void DamageBytes(std::string& bytes, std::mt19937_64& random) {
  constexpr std::string_view kExtremes("\x00\x01\x7f\x80\xff", 5);
  const size_t at = random() % bytes.size();
  switch (random() % 4) {
    case 0:
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
      break;
    case 1:
      bytes.resize(at);
      break;
    case 2: {
      const size_t count = std::min<size_t>(1 + random() % 10, bytes.size() - at);
      bytes.replace(at, count, count, kExtremes[random() % kExtremes.size()]);
      break;
    }
    default:
      Damage(bytes, random);
  }
}

// `read` must accept the original and some damaged copies, and refuse the others as bad input.
inline void TryDamagedCopies(const std::string& original, int64_t usual_trials,
                             void (*damage)(std::string&, std::mt19937_64&),
                             absl::FunctionRef<absl::Status(const std::string&)> read) {
  ASSERT_OK(read(original));
  std::mt19937_64 random(1);
  const int64_t trials = DamageTrials(usual_trials);
  int64_t accepted = 0;
  for (int64_t trial = 0; trial < trials; ++trial) {
    std::string copy = original;
    damage(copy, random);
    copy.shrink_to_fit();  // So that AddressSanitizer sees a read past its end.
    const absl::Status status = read(copy);
    ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status) || absl::IsDataLoss(status))
        << status << "\n"
        << copy;
    accepted += status.ok() ? 1 : 0;
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, trials);
}

}  // namespace xla_dev
