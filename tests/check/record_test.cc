#include <gtest/gtest.h>

#include "scenarios/check/record/record_file.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// Each check finds an error that no earlier one has. Every tenth of the first half follows a
// repair, so that both the repairs and the open faults reach their limits.
TEST(RecordTest, StaysUnderAMebibyteAfter100000Checks) {
  NodeRecord record;
  size_t largest = 0;
  for (int run = 0; run < 100'000; ++run) {
    record.EnterBoot("one boot");
    record.generation += 1;
    const std::string part = fmt::format("0000:{:02x}:00.0", run / 10 % 256);
    const bool repairs = run % 10 == 9 && run < 50'000;
    Events events(record, repairs ? std::set{part} : std::set<std::string>(), 0);
    record.NoteCounter(part + "/aer_dev_correctable", {1.0 * run, 60.0 * run});
    Fault event{.check = Check::kXid,
                .part = part,
                .kind = std::to_string(run),
                .status = repairs ? CheckStatus::kWarn : CheckStatus::kFail,
                .message = std::string(5000, 'x')};
    events.Add(std::move(event), {"checksum", 1});
    if (run % 10'000 == 9998) largest = std::max(largest, RenderRecord(record).size());
  }
  EXPECT_LT(largest, kMiB);
  const absl::StatusOr<NodeRecord> read = ParseRecord(RenderRecord(record));
  ASSERT_TRUE(read.ok()) << read.status();
  EXPECT_EQ(read->generation, 100'000);
  EXPECT_EQ(read->faults.size(), 300);
  EXPECT_EQ(read->repaired.size(), 2000);
}

}  // namespace
}  // namespace xla_dev::check
