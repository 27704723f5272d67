#include "tests/report/damage.h"

#include "reports/check/fleet/host_list.h"
#include "reports/check/limits.h"
#include "reports/formats/text.h"
#include "reports/report/reports.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_checks.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

std::string Stored(const char* kind) {
  return ReadFile(fmt::format("{}/reports/{}-format-1.json", XLA_DEV_TEST_DATA, kind), kMiB)
      .value();
}

// As TryDamagedCopies, but `read` is given the path of each copy.
void TryDamaged(const std::string& original, int64_t usual_trials,
                absl::FunctionRef<absl::Status(const std::string&)> read) {
  const ScratchFolder folder;
  TryDamagedCopies(original, usual_trials, Damage, [&](const std::string& text) {
    folder.Write("in.json", text);
    return read(folder.path("in.json"));
  });
}

TEST(DamageTest, AReportOfAnyKindIsRefusedOrDrawn) {
  for (const char* kind : {"bench", "check", "compare", "fleet", "gate", "history"}) {
    SCOPED_TRACE(kind);
    TryDamaged(Stored(kind), 25, [](const std::string& path) -> absl::Status {
      XLA_DEV_ASSIGN_OR_RETURN(const StoredReports stored, ReadReports({path}, false));
      EXPECT_THAT(RenderPage(stored.reports, Together::kOverlaid), testing::HasSubstr("</html>"));
      EXPECT_NE(RenderCsv(stored.reports[0].sheet()), "");
      return absl::OkStatus();
    });
  }
}

TEST(DamageTest, AnotherToolsRunIsRefusedOrGivesAHistory) {
  const Policy policy = Must(Policy::Create({}));
  for (
      const std::string body :
      {R"("results": [{"command": "a", "median": 0.5, "times": [0.5, 1], "exit_codes": [0, 0]}])",
       R"("machine_info": {"cpu": {"count": 2}}, "benchmarks": [{"fullname": "a", "group": "b",
              "extra_info": {"c": 1}, "stats": {"median": 0.5, "iterations": 3, "data": [0.5]}}])",
       R"("schema_version": 2, "results": [{"command": "a", "name": "b", "measurements":
              [{"time_wall_clock": {"value": 0.5, "unit": "second"}, "exit_code": 0}]}])",
       R"("commit_hash": "9dafd68", "env_name": "e", "version": 2, "result_columns": ["result", "params"],
              "results": {"time_a": [[0.5, null, 1, 2], [["1", "2"], ["3", "4"]]], "mem_b": [null]})",
       R"("entries": {"s": [{"commit": {"id": "9dafd68"}, "date": 1798156800000, "tool": "go", "benches":
              [{"name": "a", "value": 5, "unit": "ns/op"}, {"name": "a - B/op", "value": 8, "unit": "B/op"}]}]})",
       R"("devices": [{"name": "T4"}], "benchmarks": [{"name": "a", "states": [{"name": "b",
              "summaries": [{"tag": "nv/cold/time/gpu/mean",
                             "data": [{"name": "value", "value": "0.5"}]}]}]}])"}) {
    const std::string run = R"({"context": {"date": "2026-12-25"}, )" + body + "}";
    TryDamaged(run, 200, [&](const std::string& path) -> absl::Status {
      const Filter everything;
      history::RunSet runs(policy, everything);
      XLA_DEV_ASSIGN_OR_RETURN(const RunFiles files,
                               ForEachRun({path}, 1, [&](const StoredRun& one) { runs.Add(one); }));
      XLA_DEV_ASSIGN_OR_RETURN(const history::HistoryReport report,
                               JudgeHistory(runs, files, {}, policy));
      EXPECT_THAT(RenderText(MakeDocument(report), false), testing::StartsWith("INCONCLUSIVE"));
      return absl::OkStatus();
    });
  }
}

TEST(DamageTest, AFleetWhoseLogIsUnreadableInPartNeverPasses) {
  const std::string log = "srun: starting\n" + Stored("check") + "done\n" + Stored("check");
  TryDamaged(log, 100, [](const std::string& path) -> absl::Status {
    XLA_DEV_ASSIGN_OR_RETURN(check::NodeReports read, check::ReadNodeReports({path}, {}));
    const check::Fleet fleet = check::MergeReports(read.reports, int64_t{1} << 32);
    const check::FleetReport report = check::JudgeFleet(read, fleet, {}, 3600 * kSecond);
    EXPECT_NE(RenderText(MakeDocument(report), false), "");
    if (read.unreadable.empty()) return absl::OkStatus();
    EXPECT_EQ(report.verdict(), Verdict::kFail);
    return InvalidArgument("unreadable");
  });
}

TEST(DamageTest, AHostListIsRefusedOrGivesNames) {
  const std::string list =
      "# rack 1\ngpu[01-04,9].example slots=8\nNodeName=a[1-2]b[3-4] CPUs=4\nc:8\n";
  TryDamaged(list, 500, [](const std::string& path) -> absl::Status {
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> hosts, check::ReadHostList(path));
    EXPECT_THAT(hosts, testing::Each(testing::Ne("")));
    return absl::OkStatus();
  });
}

TEST(DamageTest, LimitsAreRefusedOrFinite) {
  const std::string limits = R"({"upload_bandwidth": "24 GB/s", "waive": ["numa"],  // A comment.
      "devices": [{"pci_address": "0000:c1:00.0", "link_width": "x8", "temperature": "80 C"}]})";
  TryDamaged(limits, 500, [](const std::string& path) -> absl::Status {
    XLA_DEV_ASSIGN_OR_RETURN(const check::Limits read, check::ReadLimits(path));
    const check::DeviceLimits card = read.For({{"pci_address", "0000:c1:00.0"}});
    for (const auto& [id, value] : card.values) EXPECT_TRUE(std::isfinite(value)) << NameOf(id);
    return absl::OkStatus();
  });
}

TEST(DamageTest, APolicyIsRefusedOrCanBeApplied) {
  const std::string policy = R"({"threshold": "5%", "allow_missing": ["^old"],  // A comment.
      "rules": [{"match": "^a[0-9]+", "metric": "throughput", "floor": "20 GB/s",
                 "accept": "2x", "commit": "9dafd68"}]})";
  TryDamaged(policy, 500, [](const std::string& path) -> absl::Status {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string file, ReadPolicyFile(path));
    const BenchmarkRules rules = Must(Policy::Create({.file = file})).RulesFor({"a1"});
    EXPECT_GT(rules.threshold.value_or(1), 0);
    return absl::OkStatus();
  });
}

}  // namespace

}  // namespace xla_dev
