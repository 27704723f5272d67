// GoogleTest's main. It also fails if XLA_DEV_ALLOWED_SKIPS names a list of reasons to skip, and a
// test was skipped for another.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include <gtest/gtest.h>

namespace {

bool IsListed(const std::string& reason, const char* list) {
  std::ifstream lines(list);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with('#') && reason.starts_with(line)) return true;
  }
  return false;
}

class SkipChecker : public testing::EmptyTestEventListener {
 public:
  bool found_unlisted() const { return found_unlisted_; }

 private:
  void OnTestPartResult(const testing::TestPartResult& result) override {
    const char* const list = std::getenv("XLA_DEV_ALLOWED_SKIPS");
    if (!result.skipped() || list == nullptr || *list == '\0') return;
    if (IsListed(result.message(), list)) return;
    std::printf("%s does not allow this skip: %s\n", list, result.message());
    found_unlisted_ = true;
  }

  bool found_unlisted_ = false;
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  auto* const skips = new SkipChecker;  // GoogleTest owns its listeners.
  testing::UnitTest::GetInstance()->listeners().Append(skips);
  return RUN_ALL_TESTS() != 0 || skips->found_unlisted() ? 1 : 0;
}
