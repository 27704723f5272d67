#include <algorithm>

#include <absl/strings/match.h>

#include "reports/model/lists.h"
#include "scenarios/profile/losses.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {
namespace {

using Operations = std::vector<const OperationTime*>;

constexpr double kMuchOfAStep = 0.3;

// Whether XLA has to write a whole array of the state only because it may not reuse the old one.
bool CopiesState(const OperationTime& operation, const Site& site) {
  const bool copies =
      operation.facts.kind == "copy" || operation.facts.kind == "dynamic-update-slice" ||
      operation.facts.kind == "scatter" || absl::StrContains(operation.name, "copy");
  return copies && operation.facts.runs_once &&
         std::ranges::any_of(site.arguments, [&](const Argument& argument) {
           return std::ranges::count(argument.state_sizes, operation.facts.result_bytes) > 0;
         });
}

std::optional<Loss> FindMissingDonation(const Recording& recording, const Accounts& accounts,
                                        const SiteTime& time) {
  const Site& site = *time.site;
  const double state = site.Total(&Argument::state_bytes);
  const ProgramTime* const program = accounts.ProgramOf(site);
  if (site.kind != Site::Kind::kCall || site.calls < 5 || state < kMiB || site.keeps_old_state ||
      program == nullptr)
    return std::nullopt;
  const double share = site.calls / program->calls;
  double copying = 0;
  for (const OperationTime& operation : program->operations) {
    if (CopiesState(operation, site)) copying += share * operation.seconds;
  }
  // On a CPU, the kernel also has to supply fresh pages for each new array, and take the old back.
  const double system = recording.cpu[1] - site.cpu_before[1];
  const double all = system + recording.cpu[0] - site.cpu_before[0];
  double paging = 0;
  if (recording.platform == "cpu" && all > 0)
    paging =
        share * program->seconds * system / all * state / std::max(program->temporary_bytes, state);
  double freeing = 0;
  for (const HostLine& line : time.lines)
    freeing += line.source() == site.source() && line.library.empty() ? line.idle : 0;
  const double saving = std::max(copying, paging) + std::min(freeing, system);
  if (!IsWorthSaying(saving, accounts, 0.08)) return std::nullopt;

  std::vector<std::string> sizes;
  std::vector<std::string> names;
  for (const Argument& argument : site.arguments) {
    if (argument.state_bytes < state / 20) continue;
    sizes.push_back(fmt::format("{} ({})", argument.name,
                                FormatQuantity(Quantity::kBytes, argument.state_bytes)));
    names.push_back("'" + argument.name + "'");
  }
  if (site.library == "equinox") {  // The arguments that jax.jit sees are Equinox's own.
    return Loss{
        LossCause::kNoDonation, saving, site.source(),
        fmt::format(
            "Each of {:.0f} calls of {} replaces {} of state, and writes the result to new memory.",
            site.calls, site.name, FormatQuantity(Quantity::kBytes, state)),
        fmt::format("Let the step reuse that memory: eqx.filter_jit({}, donate='all'), or "
                    "'all-except-first'",
                    site.name)};
  }
  return Loss{
      LossCause::kNoDonation, saving, site.source(),
      fmt::format("Each of {:.0f} calls of {} replaces {}, and writes the result to new memory.",
                  site.calls, site.name, Join(sizes, " and ")),
      fmt::format("Let the step reuse that memory: jax.jit({}, donate_argnames=[{}])", site.name,
                  Join(names, ", "))};
}

bool IsCallback(const OperationTime& operation) {
  return absl::StrContains(operation.facts.kind, "callback");
}

// The least that one run could take, by the roofline.
double FastestRun(const OperationTime& operation, const engine::Peaks& peaks) {
  constexpr double kStart = 0.3e-6;
  const pjrt::InstructionFacts& facts = operation.facts;
  // Only a matrix product keeps all of the arithmetic units busy.
  const double flops = facts.product_flops + 4 * facts.other_flops;
  return kStart + std::max(flops / peaks.flops_per_second, facts.bytes / peaks.bytes_per_second);
}

std::string AdviseOn(const OperationTime& operation, bool is_tiny) {
  const std::string& kind = operation.facts.kind;
  if (IsCallback(operation))
    return "Return the value from the step and use it outside, or call back less often: "
           "jax.lax.cond(step % 100 == 0, log, skip)";
  if (is_tiny)
    return "Work on whole arrays, and not one element in each round: jax.vmap(f), jnp.cumsum or "
           "jax.lax.associative_scan";
  if (kind == "sort")
    return "Do not sort more than is needed: jax.lax.top_k(x, k), jnp.argmax(x), or sort once "
           "outside the loop";
  if (kind == "scatter" || kind == "gather" || kind == "dynamic-update-slice")
    return "Index whole rows or slices, and not single elements, or use a product: "
           "jax.nn.one_hot(i, n) @ table";
  if (kind == "convolution")
    return "Try the layout NHWC and float32. Write a small or depthwise kernel as shifted sums: "
           "sum(w[k] * x[:, k:k + n] for k in range(K))";
  if (operation.facts.product_flops > 0)
    return "Use a type that this device multiplies fast, and join small products into a large one: "
           "jnp.einsum('bij,bjk->bik', a, b)";
  if (absl::StrContains(kind, "reduce"))
    return "Reduce along the last axis, and write sums of products as a matrix product: a @ b.T, "
           "or jnp.einsum";
  return "Write this line with other operations, or move it out of the step if its result does not "
         "change. "
         "To time each form, use --save DIR and then xla-dev bench --program DIR/NAME";
}

// `operations` are those of one line.
std::optional<Loss> FindSlowLine(const Operations& operations, const ProgramTime& program,
                                 const Accounts& accounts, const engine::Peaks& peaks) {
  double seconds = 0;
  double fastest = 0;
  for (const OperationTime* one : operations) {
    seconds += one->seconds;
    fastest += one->count * FastestRun(*one, peaks);
  }
  const OperationTime& worst = *std::ranges::max(operations, {}, &OperationTime::seconds);
  constexpr double kFarBelow = 0.08;
  constexpr double kUsualShortfall = 3;  // A sound operation is about this far from the roofline.
  if (seconds < kMuchOfAStep * program.seconds || fastest > kFarBelow * seconds)
    return std::nullopt;
  const double saving = std::min(seconds - kUsualShortfall * fastest, accounts.waiting);
  if (!IsWorthSaying(saving, accounts, 0.15)) return std::nullopt;
  return Loss{
      LossCause::kSlowOp,
      saving,
      {worst.facts.file, worst.facts.line},
      fmt::format(
          "{} ({}, giving {}) takes {:.0f}% of {}, and runs at {} of what the device can do.",
          IsCallback(worst) ? "A callback to Python" : "The " + worst.facts.kind, worst.name,
          worst.facts.shape, 100 * seconds / program.seconds, program.name,
          FormatPercent(fastest / seconds)),
      AdviseOn(worst, /*is_tiny=*/false)};
}

// A loop whose rounds are too small for the device has no one operation to blame.
std::optional<Loss> FindTinyRounds(const Operations& operations, const ProgramTime& program,
                                   const Accounts& accounts) {
  Operations tiny;
  double seconds = 0;
  double rounds = 0;
  for (const OperationTime* one : operations) {
    const bool is_loop = one->facts.kind == "while";
    if (!is_loop && (one->facts.runs_once || one->facts.bytes > 256)) continue;
    seconds += one->seconds;
    if (!is_loop) tiny.push_back(one);
    rounds = std::max(rounds, one->count / std::max(program.calls, 1.0));
  }
  if (tiny.empty() || rounds < 10'000 || seconds < 0.7 * program.seconds ||
      !IsWorthSaying(seconds, accounts, 0.4))
    return std::nullopt;
  const OperationTime& worst = *std::ranges::max(tiny, {}, &OperationTime::seconds);
  return Loss{LossCause::kSlowOp,
              std::min(seconds, accounts.waiting),
              {worst.facts.file, worst.facts.line},
              fmt::format("A loop in {} runs over 10,000 rounds at each call, on a few numbers "
                          "each, such as {} giving {}.",
                          program.name, worst.facts.kind, worst.facts.shape),
              AdviseOn(worst, /*is_tiny=*/true)};
}

}  // namespace

std::vector<Loss> FindMissingDonations(const Recording& recording, const Accounts& accounts) {
  std::vector<Loss> losses;
  for (const SiteTime& time : accounts.sites) {
    if (std::optional<Loss> loss = FindMissingDonation(recording, accounts, time))
      losses.push_back(*std::move(loss));
  }
  return losses;
}

std::vector<Loss> FindSlowOperations(const Accounts& accounts, const engine::Peaks& peaks,
                                     const std::vector<Loss>& earlier) {
  std::vector<Loss> losses;
  // While the state is copied, the other operations wait for memory and for threads.
  const auto mostly_copies = [&](const ProgramTime& program) {
    return std::ranges::any_of(earlier, [&](const Loss& loss) {
      return loss.cause == LossCause::kNoDonation &&
             loss.seconds >= kMuchOfAStep * program.seconds &&
             std::ranges::any_of(accounts.sites, [&](const SiteTime& time) {
               return time.site->source() == loss.source &&
                      accounts.ProgramOf(*time.site) == &program;
             });
    });
  };
  if (peaks.flops_per_second <= 0 || peaks.bytes_per_second <= 0) return losses;
  const bool has_eager = std::ranges::count(earlier, LossCause::kEager, &Loss::cause) > 0;
  for (const ProgramTime& program : accounts.programs) {
    if (mostly_copies(program)) continue;
    Operations judged;
    for (const OperationTime& one : program.operations) {
      const bool is_fusible =
          program.is_eager && has_eager && one.facts.kind != "sort" && one.facts.product_flops == 0;
      // Half of an asynchronous pair only waits for work that is done elsewhere.
      const bool waits = IsCollective(one) || one.facts.kind.ends_with("-done") ||
                         one.facts.kind.ends_with("-start");
      if ((one.facts.has_cost || IsCallback(one)) && !waits && !is_fusible) judged.push_back(&one);
    }
    const size_t before = losses.size();
    for (const auto& line : GroupBy(judged, [](const OperationTime* one) {
           return std::pair(one->facts.file, one->facts.line);
         })) {
      Operations operations;
      for (const OperationTime* const* one : line) {
        if ((*one)->facts.kind != "while") operations.push_back(*one);
      }
      if (operations.empty()) continue;
      if (std::optional<Loss> loss = FindSlowLine(operations, program, accounts, peaks))
        losses.push_back(*std::move(loss));
    }
    if (losses.size() > before) continue;
    if (std::optional<Loss> loss = FindTinyRounds(judged, program, accounts))
      losses.push_back(*std::move(loss));
  }
  return losses;
}

}  // namespace xla_dev::profile
