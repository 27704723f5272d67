#include <algorithm>

#include <absl/strings/match.h>

#include "reports/model/lists.h"
#include "scenarios/profile/losses.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {
namespace {

// Why a function was built again, from the most to the least certain to be a mistake.
enum class Reason : uint8_t { kMadeAnew, kNewObject, kKindOfArray, kStaticValue, kShape, kUnknown };

// "float32[32,40]", of "float32[32,40] from NumPy". Empty for what is no array.
std::string_view ArrayTypeIn(std::string_view text) {
  const size_t bracket = text.find(']');
  const bool is_array =
      bracket != std::string::npos && text.find(' ') > bracket && !text.starts_with('\'');
  return is_array ? text.substr(0, bracket + 1) : "";
}

Reason ReasonOf(const ArgumentChange& change) {
  if (change.argument.empty()) return Reason::kMadeAnew;
  if (absl::StrContains(change.after, "(object ") || absl::StrContains(change.after, " at 0x"))
    return Reason::kNewObject;
  const std::string_view before = ArrayTypeIn(change.before);
  const std::string_view after = ArrayTypeIn(change.after);
  if (change.argument.starts_with("the structure") || change.before == "absent")
    return Reason::kShape;
  if (before.empty() && after.empty() && !change.after.starts_with("a Python"))
    return Reason::kStaticValue;
  const auto dimensions = [](std::string_view type) {
    return type.empty() ? "[]" : type.substr(type.find('['));
  };
  return dimensions(before) == dimensions(after) ? Reason::kKindOfArray : Reason::kShape;
}

// The change that explains most of the builds.
std::optional<ArgumentChange> UsualChange(const Site& site) {
  std::vector<ArgumentChange> chosen;
  for (const std::vector<ArgumentChange>& changes : site.changes) {
    if (changes.empty()) continue;
    chosen.push_back(std::ranges::min(changes, {}, [](const ArgumentChange& one) {
      // A NumPy array and a JAX array of one type share their compiled code.
      return absl::StrContains(one.before, "NumPy") != absl::StrContains(one.after, "NumPy") &&
             ArrayTypeIn(one.before) == ArrayTypeIn(one.after);
    }));
  }
  const auto groups = GroupBy(chosen, ReasonOf);
  if (groups.empty()) return std::nullopt;
  ArgumentChange usual =
      *std::ranges::max(groups, {}, [](const auto& group) { return group.size(); }).front();
  // Equinox's filter_jit passes all arrays on in one argument of its own, which the user never
  // sees.
  if (usual.argument.starts_with("dynamic_") && absl::StrContains(usual.argument, "donate['"))
    usual.argument = "array";
  return usual;
}

// "np.pad(x, [(0, 0), (0, LENGTH - x.shape[1])])", for the dimensions that have changed.
std::string PaddingCode(const ArgumentChange& change) {
  const auto sizes = [](std::string_view type) {
    return Split(std::string(type.substr(type.find('[') + 1)), ',');
  };
  const std::vector<std::string> before = sizes(ArrayTypeIn(change.before));
  const std::vector<std::string> after = sizes(ArrayTypeIn(change.after));
  if (before.size() != after.size() || before == after) return "np.pad(np.stack(parts), widths)";
  std::vector<std::string> widths;
  for (size_t i = 0; i < before.size(); ++i)
    widths.push_back(before[i] == after[i]
                         ? "(0, 0)"
                         : fmt::format("(0, LENGTH - {}.shape[{}])", change.argument, i));
  return fmt::format("np.pad({}, [{}])", change.argument, Join(widths, ", "));
}

bool IsControlFlow(const Site& site) {
  return site.kind == Site::Kind::kEager &&
         (site.name == "scan" || site.name == "while" || site.name == "cond");
}

std::pair<std::string, std::string> ExplainRebuilds(const Site& site, Reason reason,
                                                    const ArgumentChange& change) {
  // Where an array comes from is beside the point, unless it is all that differs.
  const auto brief = [&](const std::string& text) {
    return reason == Reason::kShape && !ArrayTypeIn(text).empty() ? std::string(ArrayTypeIn(text))
                                                                  : text;
  };
  const std::string changed = fmt::format("{} changed from {} to {}", change.argument,
                                          brief(change.before), brief(change.after));
  if (IsControlFlow(site) && reason != Reason::kShape)
    return {"its body is a new function each time",
            "Define the body once, and call the loop inside a jitted function: run = "
            "jax.jit(lambda x: jax.lax.scan(body, x, xs))"};
  if (site.kind == Site::Kind::kEager)
    return {reason == Reason::kShape ? changed : "its sizes or indices keep changing",
            "Outside jit, each new shape compiles each operation. Do this part in NumPy, or keep "
            "one shape: "
            "jnp.where(mask, x, 0) in place of x[mask] or x[:n]"};
  switch (reason) {
    case Reason::kMadeAnew:
      return {"the function was made anew each time",
              "Call jax.jit once, outside the loop, and pass what changes as an argument: step = "
              "jax.jit(f), then step(x, rate)"};
    case Reason::kNewObject:
      return {changed + ", a new object that does not equal the last",
              "Make it once, outside the loop, or compare it by value: "
              "@dataclasses.dataclass(frozen=True)"};
    case Reason::kKindOfArray:
      return {changed,
              fmt::format("Give {0} the same type and place at every call, from the first: "
                          "jax.device_put(jnp.asarray(x, dtype), sharding)",
                          change.argument)};
    case Reason::kStaticValue:
      return {
          "the static " + changed,
          fmt::format("Take {0} out of static_argnums, and pass it as an array: jnp.asarray({0})",
                      change.argument)};
    case Reason::kShape:
      return {changed, fmt::format("Pad {} to one shape, or to a few, and mask the padding: {}",
                                   change.argument, PaddingCode(change))};
    case Reason::kUnknown:
      break;
  }
  return {"no argument changed",
          "Remove any jax.clear_caches(), and keep JAX's settings and mesh the same between calls"};
}

// Each line is judged by itself, since two lines may well need two forms of a function.
std::optional<Loss> FindRecompile(const Site& site, const Accounts& accounts) {
  const std::optional<ArgumentChange> change = UsualChange(site);
  const Reason reason = change                            ? ReasonOf(*change)
                        : site.kind == Site::Kind::kAhead ? Reason::kMadeAnew
                                                          : Reason::kUnknown;
  // A warm-up on another line has compiled in vain, if only the kind of an array differs.
  const bool follows_warm_up =
      std::ssize(site.changes) >= std::min(site.builds, 8.0) && reason <= Reason::kKindOfArray;
  const double builds = std::max(site.builds, site.compilations);
  const double needless = builds - (follows_warm_up ? 0 : 1);
  if (needless < 1) return std::nullopt;
  double saving = site.building() * needless / builds;
  for (const SiteTime& time : accounts.sites) {
    for (const HostLine& line : time.lines)
      saving +=
          builds > 4 && line.source() == site.source() && line.library == "jax" ? line.idle : 0;
  }
  // A few shapes are what padding to buckets gives, and setting a model up has one for each layer.
  const bool is_few = site.kind == Site::Kind::kEager && !IsControlFlow(site) ? builds < 12
                      : reason > Reason::kKindOfArray ? builds < 6 && saving < 3
                                                      : builds < 3 && saving < 0.5;
  if (is_few) return std::nullopt;
  const auto [why, advice] = ExplainRebuilds(site, reason, change.value_or(ArgumentChange()));
  return Loss{
      LossCause::kRecompile, saving, site.source(),
      fmt::format("{} was {} {:.0f} times in {:.0f} calls: {}.", site.name,
                  site.compilations > builds / 2 ? "compiled" : "traced",
                  builds + (follows_warm_up && builds == 1), std::max(site.calls, builds), why),
      advice};
}

std::optional<Loss> FindLongCompile(const Site& site) {
  const double builds = std::max({site.builds, site.compilations, 1.0});
  const double once = site.building() / builds;
  const ProgramSize& size = site.size;
  const std::string stages =
      fmt::format("{} took {} to trace, {} to lower and {} to compile", site.name,
                  FormatSeconds(site.tracing / builds), FormatSeconds(site.lowering / builds),
                  FormatSeconds(site.compiling / builds));
  // A model's few layers or an optimiser's few leaves repeat too, which matters only if it takes
  // long.
  const double fewest_rounds = once >= 10 ? 8 : 32;
  double repeated = 0;
  const ProgramSize::Repeats* largest = nullptr;
  for (const ProgramSize::Repeats& line : size.repeated) {
    if (line.rounds < fewest_rounds) continue;
    repeated += line.operations;
    if (largest == nullptr) largest = &line;
  }
  if (once >= 0.5 && largest != nullptr && repeated >= size.operations / 2) {
    return Loss{LossCause::kCompile, once * std::min(repeated / size.operations, 0.95),
                largest->place.file.empty() ? site.source() : largest->place.source(),
                fmt::format("{}. Of its {:.0f} operations, this line makes {:.0f}, because Python "
                            "runs it {:.0f} times while tracing.",
                            stages, size.operations, std::min(largest->operations, size.operations),
                            largest->rounds),
                "Let XLA do the loop, so that its body is compiled once: x, _ = jax.lax.scan(body, "
                "x, stacked), "
                "or jax.vmap(f) if the rounds are independent"};
  }
  if (once >= 0.5 && size.constant_bytes >= 8 * kMiB) {
    return Loss{
        LossCause::kCompile, 0.9 * once,
        site.definition.file.empty() ? site.source() : site.definition.source(),
        fmt::format("{}. It closes over {} of arrays, which become constants of the program.",
                    stages, FormatQuantity(Quantity::kBytes, size.constant_bytes)),
        "Pass those arrays as arguments: jax.jit(f)(x, table)"};
  }
  if (site.compiling / builds < 30) return std::nullopt;
  return Loss{LossCause::kCompile, site.compiling / builds, site.source(),
              fmt::format("{}. It has {:.0f} operations.", stages, size.operations),
              "Keep the compiled code for later runs: "
              "jax.config.update('jax_compilation_cache_dir', folder)"};
}

}  // namespace

std::vector<Loss> FindCompileLosses(const Recording& recording, const Accounts& accounts) {
  std::vector<Loss> losses;
  std::vector<Loss> of_eager;
  for (const Site& site : recording.sites) {
    if (site.building() == 0) continue;
    const bool is_operation = site.kind == Site::Kind::kEager && !IsControlFlow(site);
    if (std::optional<Loss> loss = FindRecompile(site, accounts))
      (is_operation ? of_eager : losses).push_back(*std::move(loss));
    if (std::optional<Loss> loss = FindLongCompile(site)) losses.push_back(*std::move(loss));
  }
  // One changing shape recompiles every operation that it reaches, and has one cure.
  if (!of_eager.empty()) {
    Loss& all = losses.emplace_back(std::ranges::max(of_eager, {}, &Loss::seconds));
    all.seconds = 0;
    for (const Loss& loss : of_eager) all.seconds += loss.seconds;
    if (of_eager.size() > 1)
      all.evidence += fmt::format(" So were {} more operations.", of_eager.size() - 1);
  }
  std::erase_if(losses, [&](const Loss& loss) { return !IsWorthSaying(loss.seconds, accounts); });
  return losses;
}

}  // namespace xla_dev::profile
