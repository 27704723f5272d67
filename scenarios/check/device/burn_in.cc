#include "scenarios/check/device/burn_in.h"

#include <algorithm>

#include "reports/stats/statistics.h"
#include "scenarios/check/device/card_models.h"
#include "scenarios/workloads/verified_copy.h"
#include "scenarios/workloads/verified_matmul.h"
#include "system/running_clock.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

void JudgeRates(DeviceResults& results, const std::vector<BurnInPoint>& points) {
  std::vector<double> rates;
  for (const BurnInPoint& point : points) rates.push_back(point.flops_per_second);
  const double rate = Median(rates);
  const std::string message =
      fmt::format("{} of verified matrix products and copies, at {}",
                  FormatDuration(1e9 * points.back().seconds), FormatFlopRate(rate));
  if (results.limits.Find(Check::kBurnIn)) {
    results.Judge(Check::kBurnIn, rate, message,
                  {.advice = {"low clocks", "see throttle, clock and power"}});
  } else {
    results.Pass(Check::kBurnIn, message).value = rate;
  }

  const ptrdiff_t quarter = std::max<ptrdiff_t>(std::ssize(rates) / 4, 1);

  const double loss = std::max(0.0, 1 - Median({rates.end() - quarter, rates.end()}) /
                                            Median({rates.begin(), rates.begin() + quarter}));
  // Other work on the machine slows the host's cores as heat would.
  results.Judge(
      Check::kSlowdown, loss,
      fmt::format("the last quarter of the burn-in was {} slower than the first",
                  FormatPercent(loss)),
      {0.15,
       "the drop is larger than the usual loss of boost as a card warms up",
       results.device.runs_on_host ? CheckStatus::kWarn : CheckStatus::kFail,
       {"heat builds up, or other work began", "check the cooling and the power supply"}});
}

void JudgeSensors(DeviceResults& results, const std::vector<BurnInPoint>& points) {
  const auto most = [&](Gauge gauge) { return results.log(gauge).most; };
  const auto share_of = [&](Gauge gauge, double share, const std::string& source,
                            CheckStatus otherwise, const Advice& advice) {
    if (!results.Knows(gauge))
      return Expectation{.source = "the device does not report an expected value",
                         .advice = advice};
    return Expectation{share * most(gauge), source, otherwise, advice};
  };
  if (results.Require(Check::kTemperature, {Gauge::kCelsius})) {
    results.Judge(Check::kTemperature, most(Gauge::kCelsius),
                  fmt::format("it reached {:.0f} C", most(Gauge::kCelsius)),
                  share_of(Gauge::kSlowdownCelsius, 1, "where the device slows itself down",
                           CheckStatus::kFail,
                           {"it overheats", "check the airflow, the fans and the heat sink"}));
  }
  if (results.Require(Check::kPower, {Gauge::kWatts})) {
    CheckResult& result =
        results.Judge(Check::kPower, most(Gauge::kWatts),
                      fmt::format("it drew up to {:.0f} W", most(Gauge::kWatts)),
                      share_of(Gauge::kLimitWatts, 1.25, "a quarter over its power limit",
                               CheckStatus::kWarn, {"a faulty regulator or sensor", kReturnIt}));
    if (result.status == CheckStatus::kPass && !results.limits.Find(Check::kPower) &&
        most(Gauge::kLimitWatts) < most(Gauge::kDefaultLimitWatts)) {
      result.status = CheckStatus::kWarn;
      result.message += fmt::format(", under a limit of {:.0f} W where {:.0f} W is usual",
                                    most(Gauge::kLimitWatts), most(Gauge::kDefaultLimitWatts));
      result.advice = {"its power limit was lowered",
                       "if that is by design, set power in --limits"};
    }
  }
  if (results.Require(Check::kClock, {Gauge::kCoreMegahertz})) {
    std::vector<double> clocks;
    for (const BurnInPoint& point : points) clocks.push_back(point.megahertz.value_or(0));
    results.Judge(
        Check::kClock, Median(clocks), fmt::format("its clock held {:.0f} MHz", Median(clocks)),
        share_of(Gauge::kTopCoreMegahertz, 0.4, "40% of its highest clock", CheckStatus::kWarn,
                 {"its clocks are locked low, or throttled", "see nvidia-smi -q -d CLOCK"}));
  }
}

class BurnIn {
 public:
  // `peer` may be null.
  static absl::StatusOr<std::unique_ptr<BurnIn>> Create(StreamExecutor& executor,
                                                        StreamExecutor* peer, Heartbeat heartbeat);

  absl::StatusOr<BurnInStretch> RunUntil(Nanos until, Heartbeat heartbeat);
  absl::Status HoldPeakUntil(Nanos until, Heartbeat heartbeat);

 private:
  // Products of one type, which run at the same time.
  struct Phase {
    std::string tensor_type;  // Empty for the plain ones.
    std::vector<std::unique_ptr<VerifiedMatmul>> products;
    int batch = 1;
  };

  absl::Status AddTensorPhases(StreamExecutor& executor, bool is_large, Heartbeat heartbeat);
  absl::StatusOr<double> RunBatch(const Phase& phase);

  std::unique_ptr<TensorCores> cores_;
  std::vector<Phase> phases_;
  VerifiedCopies copies_;
  std::unique_ptr<VerifiedCopy> peer_copy_;
  absl::Status peer_status_;  // The copy is left alone once it has failed.
};

absl::StatusOr<std::unique_ptr<BurnIn>> BurnIn::Create(StreamExecutor& executor,
                                                       StreamExecutor* peer, Heartbeat heartbeat) {
  const DeviceDescription& device = executor.description();
  const bool is_large = IsLargeGpu(device);
  auto burn_in = std::make_unique<BurnIn>();
  Phase& plain = burn_in->phases_.emplace_back(Phase{.batch = is_large ? 16 : 2});
  plain.products.resize(device.runs_on_host ? device.multiprocessors : 1);
  for (std::unique_ptr<VerifiedMatmul>& product : plain.products) {
    XLA_DEV_ASSIGN_OR_RETURN(product, VerifiedMatmul::Create(executor, is_large ? 4096 : 512));
  }
  XLA_DEV_RETURN_IF_ERROR(burn_in->AddTensorPhases(executor, is_large, heartbeat));
  using enum VerifiedCopy::Route;
  const int64_t bytes = is_large ? 32 * kMiB : kMiB;
  for (const VerifiedCopy::Route route : {kUpload, kDownload, kOnDevice}) {
    XLA_DEV_ASSIGN_OR_RETURN(burn_in->copies_.emplace_back(),
                             VerifiedCopy::Create(executor, route, bytes));
  }
  if (peer != nullptr && executor.EnablePeerAccess(*peer).value_or(false))
    burn_in->peer_copy_ =
        VerifiedCopy::Create(executor, kToPeer, is_large ? 256 * kMiB : bytes, peer)
            .value_or(nullptr);
  return burn_in;
}

absl::Status BurnIn::AddTensorPhases(StreamExecutor& executor, bool is_large, Heartbeat heartbeat) {
  auto* const owner = dynamic_cast<HasTensorCores*>(&executor);
  if (owner == nullptr) return absl::OkStatus();
  XLA_DEV_ASSIGN_OR_RETURN(cores_, owner->OpenTensorCores());
  const bool is_deep = is_large && cores_->is_fast();
  for (const TensorType type : cores_->types()) {
    heartbeat();
    auto product = VerifiedMatmul::Create(executor, *cores_, type, is_large ? 4096 : 32,
                                          is_deep    ? 16'384
                                          : is_large ? 4096
                                                     : 64);
    if (absl::IsUnimplemented(product.status())) continue;  // This cuBLAS has no such product.
    XLA_DEV_RETURN_IF_ERROR(product.status());
    phases_.push_back({NameOf(type),
                       {},
                       is_deep    ? VerifiedMatmul::kMostQueued
                       : is_large ? 16
                                  : 2});
    phases_.back().products.push_back(*std::move(product));
  }
  return absl::OkStatus();
}

absl::StatusOr<BurnInStretch> BurnIn::RunUntil(Nanos until, Heartbeat heartbeat) {
  std::vector<std::vector<double>> rates(phases_.size());
  while (std::ranges::any_of(rates, &std::vector<double>::empty) || RunningTime() < until) {
    for (size_t i = 0; i < phases_.size(); ++i) {
      const Nanos stopped = StoppedTime();
      XLA_DEV_ASSIGN_OR_RETURN(const double rate, RunBatch(phases_[i]));
      if (StoppedTime() == stopped) rates[i].push_back(rate);
      heartbeat();
    }
  }
  BurnInStretch stretch{.flops_per_second = Median(rates.front()),
                        .uses_cublas = cores_ && cores_->is_fast(),
                        .copies_to_peer = peer_copy_ != nullptr,
                        .peer_error = Message(peer_status_)};
  for (size_t i = 1; i < phases_.size(); ++i)
    stretch.tensor_rates[phases_[i].tensor_type] = Median(rates[i]);
  return stretch;
}

// It has no copies, because the device would wait while the host checks them.
absl::Status BurnIn::HoldPeakUntil(Nanos until, Heartbeat heartbeat) {
  const Phase& phase = phases_.at(std::min<size_t>(phases_.size() - 1, 1));
  while (RunningTime() < until) {
    for (const auto& product : phase.products)
      XLA_DEV_RETURN_IF_ERROR(product->Enqueue(phase.batch));
    for (const auto& product : phase.products) XLA_DEV_RETURN_IF_ERROR(product->Verify().status());
    heartbeat();
  }
  return absl::OkStatus();
}

// The host lays down and checks the copies' data while the products run.
absl::StatusOr<double> BurnIn::RunBatch(const Phase& phase) {
  const auto start = [&](VerifiedCopy& copy) {
    absl::Status status = copy.Prepare();
    for (int i = 0; i < std::min(phase.batch, 16) && status.ok(); ++i) status = copy.Enqueue();
    return status;
  };
  const bool copies_to_peer = peer_copy_ && peer_status_.ok();
  for (const auto& product : phase.products) XLA_DEV_RETURN_IF_ERROR(product->Enqueue(phase.batch));
  if (copies_to_peer) peer_status_ = start(*peer_copy_);
  for (const auto& copy : copies_) XLA_DEV_RETURN_IF_ERROR(start(*copy));
  for (const auto& copy : copies_) XLA_DEV_RETURN_IF_ERROR(copy->Verify());
  double rate = 0;
  for (const auto& product : phase.products) {
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos time, product->Verify());
    if (time <= 0) return Internal("the device's clock did not advance during a product");
    rate += 1e9 * product->flops_per_product() * phase.batch / static_cast<double>(time);
  }
  // Last, because checking it runs a kernel on the peer, which takes turns with the peer's
  // products.
  if (copies_to_peer && peer_status_.ok()) peer_status_ = peer_copy_->Verify();
  return rate;
}

void JudgeTensorRate(DeviceResults& results, const std::vector<BurnInStretch>& stretches,
                     Check check, const std::string& type, double of_bf16) {
  // The best shapes reach 70% to 85% of the rated figure, and less under lasting load.
  constexpr double kRatedShare = 0.6;
  if (!stretches.back().tensor_rates.contains(type)) {
    results.NotApplicable(check, fmt::format("no {} product ran through cuBLAS", type));
    return;
  }
  std::vector<double> rates;
  for (const BurnInStretch& stretch : stretches) rates.push_back(stretch.tensor_rates.at(type));
  const double rate = Median(rates);
  const CardModel& model = ModelOf(results.device.name);
  // A MIG instance has a part of the cores. A small device multiplies matrices too small to rate.
  const double rated =
      model.bf16_rate == 0 || !IsLargeGpu(results.device)
          ? 0
          : model.bf16_rate * of_bf16 *
                std::min(1.0, 1.0 * results.device.multiprocessors / model.multiprocessors);
  const std::string message = fmt::format(
      "its tensor cores multiply {} at {}{}", type, FormatFlopRate(rate),
      rated > 0 ? fmt::format(", {} of the rated figure", FormatPercent(rate / rated)) : "");
  if (rated == 0 && !results.limits.Find(check)) {
    results.Pass(check, message).value = rate;
    return;
  }
  results.Judge(
      check, rate, message,
      {kRatedShare * rated,
       fmt::format("{} of the rated {}", FormatPercent(kRatedShare), FormatFlopRate(rated)),
       CheckStatus::kWarn,
       {"low clocks, or a low power limit", "see throttle, clock, power and siblings"}});
}

void JudgePowerShare(DeviceResults& results, bool is_full_load) {
  constexpr Check check = Check::kPowerShare;
  if (!results.Require(check, {Gauge::kWatts, Gauge::kLimitWatts})) return;
  const double limit = std::max(results.log(Gauge::kLimitWatts).most, 1.0);
  const double share = results.log(Gauge::kWatts).most / limit;
  const std::string message =
      fmt::format("it reached {} of its power limit of {:.0f} W", FormatPercent(share), limit);
  if (!is_full_load && !results.limits.Find(check)) {
    results.NotApplicable(check, message).value = share;
    results.not_tested.insert(
        "power and cooling at full load, which needs cuBLAS and a whole GPU from Ampere on");
    return;
  }
  results.Judge(
      check, share, message,
      {0.75,
       "DCGM's rule",
       CheckStatus::kWarn,
       {"the load was too low to test power and cooling",
        "see clock and bf16_rate; if the model never draws more, set power_share in --limits"}});
}

}  // namespace

int BurnInProbe::NextInRing(int device) const {
  return ring[(std::ranges::find(ring, device) - ring.begin() + 1) % ring.size()];
}

absl::StatusOr<BurnInStretch> BurnInProbe::Run(StreamExecutor& executor, Prober& prober) const {
  auto& burn_in = prober.Kept<std::unique_ptr<BurnIn>>();
  if (!burn_in) {
    // A device in exclusive mode does not open for a second process.
    StreamExecutor* const peer =
        ring.size() > 1
            ? prober.platform().ExecutorForDevice(NextInRing(prober.ordinal)).value_or(nullptr)
            : nullptr;
    XLA_DEV_ASSIGN_OR_RETURN(burn_in, BurnIn::Create(executor, peer, prober.heartbeat()));
  }
  const Nanos start = RunningTime();
  BurnInStretch stretch;
  if (holds_peak) {
    XLA_DEV_RETURN_IF_ERROR(burn_in->HoldPeakUntil(start + duration, prober.heartbeat()));
  } else {
    XLA_DEV_ASSIGN_OR_RETURN(stretch, burn_in->RunUntil(start + duration, prober.heartbeat()));
  }
  stretch.elapsed = RunningTime() - start;
  return stretch;
}

void JudgeBurnIn(DeviceResults& results, const std::vector<BurnInPoint>& all_points) {
  std::vector<BurnInPoint> points = all_points;
  std::erase_if(points,
                [&](const BurnInPoint& point) { return point.device != results.device.ordinal; });
  if (points.empty()) return;
  if (!results.stopped_by) JudgeRates(results, points);
  if (!results.device.runs_on_host) JudgeSensors(results, points);
}

void JudgeTensorCores(DeviceResults& results, const std::vector<BurnInStretch>& stretches) {
  if (results.stopped_by || stretches.empty()) return;
  const bool uses_cublas = stretches.back().uses_cublas;
  if (!stretches.back().copies_to_peer && results.log(Gauge::kNvLinksUp).most > 0)
    results.not_tested.insert(
        "NVLink under lasting load, which needs a peer that two processes may open");
  std::vector<std::string> types;
  for (const auto& entry : stretches.back().tensor_rates) types.push_back(entry.first);
  if (types.empty()) {
    results.NotApplicable(Check::kTensorCores, "the device has no tensor cores");
  } else {
    results.Pass(
        Check::kTensorCores,
        fmt::format("every product of {} on the tensor cores was exact", Join(types, ", ")));
    if (!uses_cublas)
      results.not_tested.insert(
          "the speed of the tensor cores, which needs cuBLAS and a GPU from Ampere on");
  }
  JudgeTensorRate(results, stretches, Check::kBf16Rate, "bf16", 1);
  JudgeTensorRate(results, stretches, Check::kTf32Rate, "tf32", 0.5);
  JudgeTensorRate(results, stretches, Check::kFp8Rate, "fp8", 2);
  JudgePowerShare(results, uses_cublas && results.log(Gauge::kPartitioned).most == 0);
}

}  // namespace xla_dev::check
