#include "scenarios/bench/catalog.h"
#include "scenarios/workloads/verified_matmul.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

constexpr const char* kProductRateNote = "flops_per_second";

class MatrixProducts final : public Workload {
 public:
  explicit MatrixProducts(std::unique_ptr<VerifiedMatmul> matmul) : matmul_(std::move(matmul)) {}

  absl::Status TakeTurn(Turn& turn) override {
    XLA_DEV_RETURN_IF_ERROR(turn.MeasureEach([&] {
      XLA_DEV_RETURN_IF_ERROR(matmul_->Enqueue(1));
      return matmul_->Verify().status();
    }));
    turn.Note(kProductRateNote, 1e9 * matmul_->flops_per_product() / turn.OperationTime());
    return absl::OkStatus();
  }

 private:
  const std::unique_ptr<VerifiedMatmul> matmul_;
};

absl::StatusOr<std::vector<Group>> PlanCompute(const PlanRequest& request) {
  // The large default keeps a GPU's multiprocessors busy for milliseconds.
  const bool is_small = request.device.runs_on_host || request.device.multiprocessors < 8;
  std::vector<Group> groups;
  for (const Param& side : request.choices.Numbers("side", {is_small ? 256.0 : 4096.0})) {
    const int64_t bytes = 3 * side.integer() * side.integer() * int64_t{sizeof(float)};
    groups.push_back({.cases = {{.params = {{side}}}},
                      .device_bytes = bytes,
                      .host_bytes = bytes,
                      .user_chose_size = request.choices.IsSet("side"),
                      .long_turn = bytes * side.integer() / 8});
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpCompute(RuntimeTestbed& group,
                                                       const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<VerifiedMatmul> matmul,
                           VerifiedMatmul::Create(group.executor(), params.integer("side")));
  return std::make_unique<MatrixProducts>(std::move(matmul));
}

std::vector<Finding> ConcludeCompute(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const CaseResult* one : cases) {
    findings.push_back(
        {.text = fmt::format("A product of two {0}×{0} matrices of f32 takes {1}.",
                             one->params.integer("side"), FormatDuration(one->Time())),
         .is_answer = true});
  }
  return findings;
}

}  // namespace

Scenario ComputeScenario() {
  return {
      .name = "compute",
      .question = "How fast is the device's arithmetic?",
      .axes = {{.name = "side",
                .help = "the rows and columns of each matrix",
                .quantity = Quantity::kCount,
                .min = 64,
                .max = 4096,
                .multiple_of = 64}},
      .table = {.params = {"side"},
                .figures = {{"arithmetic", kProductRateNote, Quantity::kFlopRate}},
                .shows_throughput = false,
                .caption = "One operation is the product that check burns in with, and its "
                           "checksum. It uses no tensor cores."},
      .plan = PlanCompute,
      .set_up = SetUpCompute,
      .conclude = ConcludeCompute,
      .only_when_named = true,
  };
}

}  // namespace xla_dev::bench
