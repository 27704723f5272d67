#include "scenarios/check/node/kernel_log.h"
#include "scenarios/check/record/record_file.h"
#include "system/checksum.h"
#include "tests/report/damage.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_checks.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// One event of each kind, in the forms of /dev/kmsg, dmesg and the journal.
constexpr const char* kLogOfEveryEvent = R"(6,7,1000,-;pci 0000:00:01.0: found
 SUBSYSTEM=pci
4,8,2000,-;NVRM: Xid (PCI:0000:1b:00): 45, pid=1, caused by previous Xid 119
4,9,3000,-;NVRM: Xid (PCI:0000:1b:00): 154, GPU recovery action changed from 0x1 to 0x0 (None)
[    9.5] NVRM: The NVIDIA GPU 0000:1c:00.0
  NVRM: fallen off the bus and is not responding
[   10.0] nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 12028, Non-fatal, Link 3 egress error
[   11.0] NVRM: GPU 0000:1d:00.0: RmInitAdapter failed!
[   12.0] NVRM: postRxDetLinkMask failed
[   13.0] pcieport 0000:00:01.0: PCIe Bus Error: severity=Uncorrected (Fatal)
[   14.0] pcieport 0000:00:01.0: AER: device recovery failed
[   15.0] {1}[Hardware Error]: event severity: fatal
[   70.0] mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 5: be00000000800400
Aug 30 11:43:09 gpu01 kernel: mlx5_core 0000:5e:00.0: firmware internal error detected
Aug 30 11:43:10 gpu01 kernel: mlx5_core 0000:5e:00.0: High temperature on sensors
)";

TEST(DamageTest, AKernelLogIsReadToItsEndAndKeepsTheXidOnAnUnharmedLine) {
  const ScratchFolder folder;
  const auto read = [&](const std::string& text) {
    folder.Write("kmsg", text + "\n4,99,9000,-;NVRM: Xid (PCI:0000:ff:00): 48, pid=1\n");
    return ReadKernelLog(folder.path("kmsg"));
  };
  std::set<LogEvent::Kind> kinds;
  for (const LogEvent& event : read(kLogOfEveryEvent).events) kinds.insert(event.kind);
  ASSERT_EQ(kinds.size(), 10);

  TryDamagedCopies(kLogOfEveryEvent, 1000, DamageBytes, [&](const std::string& text) {
    const KernelLog log = read(text);
    EXPECT_EQ(log.error, "");
    const auto is_the_last = [](const LogEvent& event) {
      return event.address == "0000:ff:00.0" && event.number == 48 && !event.mended;
    };
    EXPECT_EQ(std::ranges::count_if(log.events, is_the_last), 1) << text;
    return log.damage.empty() ? absl::OkStatus() : absl::DataLossError(log.damage);
  });
}

std::string RecordWithAFault() {
  return RenderRecord({.boot_id = "first",
                       .generation = 3,
                       .counters = {{"link_downed", {9, 1798941290.5}}},
                       .refused_files = {"symbol_error"},
                       .cards = {{"0000:1b:00.0", {"H100", 16, 18}}},
                       .ports = {{"mlx5_0", "1", "0000:5e:00.0", false, 4e11, 4}},
                       .faults = {{.part = "0000:1b:00.0", .message = "slow", .floor = 2.5}},
                       .repaired = {{"xid 0000:1b:00.0 79", {"0badf00d", 2}}}});
}

TEST(DamageTest, ARecordIsRefusedOrUnchanged) {
  const std::string original = RecordWithAFault();
  TryDamagedCopies(original, 1000, Damage, [&](const std::string& text) -> absl::Status {
    XLA_DEV_ASSIGN_OR_RETURN(const NodeRecord record, ParseRecord(text));
    EXPECT_EQ(RenderRecord(record), original) << text;
    return absl::OkStatus();
  });
}

// The checksum is made to fit, so that the damage reaches the code that reads the fields.
TEST(DamageTest, ARecordWithAFittingChecksumIsRefusedOrCanBeSavedAgain) {
  constexpr std::string_view kNodeKey = R"("node":)";
  const std::string whole = RecordWithAFault();
  const size_t start = whole.find(kNodeKey) + kNodeKey.size();
  const std::string original = whole.substr(start, whole.rfind('}') - start);
  TryDamagedCopies(original, 1000, Damage, [](const std::string& node) -> absl::Status {
    const std::string line = node + "\n";
    const std::string text =
        fmt::format(R"({{"xla_dev_record":1,"checksum":{},"node":{}}})", Checksum(line), node);
    XLA_DEV_ASSIGN_OR_RETURN(const NodeRecord record, ParseRecord(text));
    EXPECT_OK(ParseRecord(RenderRecord(record))) << text;
    return absl::OkStatus();
  });
}

TEST(DamageTest, TheCountersOfAnEarlierReleaseAreRefusedOrCanBeSavedAsARecord) {
  const std::string original = Must(ReadFile(XLA_DEV_TEST_DATA "/records/counters-0.2.0", kMiB));
  TryDamagedCopies(original, 1000, Damage, [](const std::string& text) -> absl::Status {
    XLA_DEV_ASSIGN_OR_RETURN(const NodeRecord record, ParseRecord(text));
    EXPECT_OK(ParseRecord(RenderRecord(record))) << text;
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace xla_dev::check
