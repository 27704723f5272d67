#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "scenarios/profile/losses.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {
namespace {

using Kind = Site::Kind;

constexpr double kFewestCalls = 5;  // Fewer are no loop.

// Sums an amount by line.
class LineTotals {
 public:
  void Add(const SourceLine& line, double amount) {
    amounts_[line] += amount;
    total_ += amount;
  }

  double total() const { return total_; }
  std::vector<std::pair<SourceLine, double>> Largest(size_t most) const {
    std::vector<std::pair<SourceLine, double>> lines(amounts_.begin(), amounts_.end());
    std::erase_if(lines, [&](const auto& one) {
      return one.first.file.empty() || one.second < 0.03 * total_;
    });
    std::ranges::stable_sort(lines, std::greater(), &std::pair<SourceLine, double>::second);
    lines.resize(std::min(lines.size(), most));
    return lines;
  }
  SourceLine Heaviest() const {
    const auto found = std::ranges::max_element(
        amounts_, {}, [](const auto& one) { return one.first.file.empty() ? 0 : one.second; });
    return found == amounts_.end() ? SourceLine() : found->first;
  }

 private:
  std::map<SourceLine, double> amounts_;
  double total_ = 0;
};

// Each rule claims the host's time that its cure would save, and `host_code` gets what is left.
class HostRules {
 public:
  HostRules(const Accounts& accounts, const std::vector<Loss>& earlier) : accounts_(accounts) {
    for (const Loss& loss : earlier) {
      // Freeing the state's old copy runs no Python.
      const char* const library = loss.cause == LossCause::kNoDonation ? "" : "jax";
      Claim(loss.source, [&](const HostLine& line) { return line.library == library; });
    }
  }

  std::vector<Loss> Find() {
    // Each of these two slows every call, which the other rules would blame on the calls' lines.
    FindSlowSetting();
    FindRivalThread();
    if (!losses_.empty()) return losses_;
    FindTransfers();
    FindEager();
    FindCallOverhead();
    FindHostWait();
    FindHostCode();
    return losses_;
  }

 private:
  struct Claimed {
    double idle = 0;
    double busy = 0;
  };

  Claimed Claim(const SourceLine& source, absl::FunctionRef<bool(const HostLine&)> matches) {
    Claimed claimed;
    for (const SiteTime& time : accounts_.sites) {
      for (const HostLine& line : time.lines) {
        if (line.stack.empty() || line.stack[0].line != source.line ||
            line.stack[0].file != source.file || !matches(line) || !claimed_.insert(&line).second)
          continue;
        claimed = {claimed.idle + line.idle, claimed.busy + line.busy};
      }
    }
    return claimed;
  }

  // The time on a site's line that goes to the library through which it reaches JAX.
  Claimed ClaimLibrary(const Site& site) {
    return Claim(site.source(), [&](const HostLine& line) {
      return !line.library.empty() && line.library == site.library;
    });
  }

  void Add(Loss loss, double least_share = 0.05) {
    if (IsWorthSaying(loss.seconds, accounts_, least_share)) losses_.push_back(std::move(loss));
  }

  void FindSlowSetting() {
    LineTotals seconds;
    std::string setting;
    for (const SiteTime& time : accounts_.sites) {
      const Site& site = *time.site;
      if (site.setting.empty() || site.calls < kFewestCalls) continue;
      setting = site.setting;
      double in_jax = time.entering;
      for (const HostLine& line : time.lines) in_jax += line.library == "jax" ? line.idle : 0;
      seconds.Add(site.source(), in_jax);
    }
    Add({setting == "jax_disable_jit" ? LossCause::kEager : LossCause::kCallOverhead,
         seconds.total(), seconds.Heaviest(),
         fmt::format("The setting {} is on. It is for debugging, and slows every call.", setting),
         fmt::format("Turn it off, also in the environment: jax.config.update('{}', False)",
                     setting)},
        /*least_share=*/0.2);
  }

  void FindRivalThread() {
    LineTotals seconds;
    for (const SiteTime& time : accounts_.sites) {
      const Site& site = *time.site;
      if (site.starved == 0) continue;
      // Freeing a call's last results gives the lock up too.
      double freeing = 0;
      for (const HostLine& line : time.lines)
        freeing += line.source() == site.source() ? line.blocked : 0;
      seconds.Add(LineOf(site.rival), std::min(site.starved, site.seconds) +
                                          (site.starved > site.seconds / 2 ? freeing : 0));
    }
    // While the device has work, the call would have waited anyway.
    double on_device = 0;
    for (const ProgramTime& program : accounts_.programs) on_device += program.seconds;
    if (on_device > seconds.total()) return;
    Add({LossCause::kHostCode, seconds.total(), seconds.Heaviest(),
         "Another thread runs Python here and holds the interpreter's lock, so each call of JAX's "
         "waits for its turn.",
         "Do that work in a process: multiprocessing.get_context('spawn').Pool(). Or take turns "
         "sooner: sys.setswitchinterval(1e-4)"},
        /*least_share=*/0.3);
  }

  // A model's set-up is brief, and is over before the first loop of jitted steps begins.
  bool SetsUp(const Site& site) const {
    return site.calls < 200 && site.seconds + site.after < 0.25 &&
           std::ranges::any_of(
               accounts_.sites,
               [&](const SiteTime& time) {
                 return time.site->kind == Kind::kCall && time.site->calls >= kFewestCalls &&
                        time.site->first_called > site.last_called;
               });
  }

  void FindTransfers() {
    std::vector<const SiteTime*> uploads;
    double all_bytes = 0;
    std::set<SourceLine> computing;
    for (const SiteTime& time : accounts_.sites) {
      if (time.site->kind == Kind::kEager && !time.site->IsUpload())
        computing.insert(time.site->source());
    }
    for (const SiteTime& time : accounts_.sites) {
      const Site& site = *time.site;
      if (site.calls < kFewestCalls ||
          !(site.IsUpload() || (site.launches() && site.MostlyUploads())))
        continue;
      // The numbers in arithmetic outside jit are uploaded too, and jit is the cure of both.
      if (site.kind == Kind::kEager && computing.contains(site.source()) &&
          site.Total(&Argument::host_bytes) <= kLargestNumber)
        continue;
      uploads.push_back(&time);
      uploading_.insert(&site);
      all_bytes += site.calls * site.Total(&Argument::host_bytes);
    }
    // Data that is the same each time, many small arrays, and the rest each have one cure.
    std::array<LineTotals, 3> seconds;
    std::array<std::map<SourceLine, const Site*>, 3> sites;
    for (const SiteTime* time : uploads) {
      const Site& site = *time->site;
      const double bytes = site.Total(&Argument::host_bytes);
      const bool is_repeated =
          bytes >= 64 * kKiB && site.Total(&Argument::repeated_bytes) > bytes / 2;
      const bool is_small = bytes < 64 * kKiB * std::max(site.Total(&Argument::host_arrays), 1.0);
      const size_t sort = is_repeated ? 0 : is_small ? 1 : 2;
      // An upload that makes a copy on the device is slow there too.
      const ProgramTime* const copying = site.IsUpload() ? accounts_.ProgramOf(site) : nullptr;
      seconds[sort].Add(
          site.source(),
          time->entering + ClaimLibrary(site).idle +
              (all_bytes > 0 ? accounts_.uploading * site.calls * bytes / all_bytes : 0) +
              (copying != nullptr && !is_small ? copying->seconds * site.calls / copying->calls
                                               : 0));
      sites[sort].try_emplace(site.source(), &site);
    }
    for (size_t sort = 0; sort < seconds.size(); ++sort) {
      if (!sites[sort].contains(seconds[sort].Heaviest())) continue;
      const Site& site = *sites[sort].at(seconds[sort].Heaviest());
      const Argument argument = site.arguments.empty()
                                    ? Argument()
                                    : std::ranges::max(site.arguments, {}, &Argument::host_bytes);
      const std::string what = site.kind == Kind::kCall ? argument.name : "an array";
      const std::string size = FormatQuantity(Quantity::kBytes, site.Total(&Argument::host_bytes));
      const std::array<std::pair<std::string, std::string>, 3> words = {
          {{fmt::format("The same {0} ({2}, with {1}) is uploaded {3:.0f} times.",
                        site.kind == Kind::kCall ? what : "array", argument.host_type, size,
                        site.calls),
            fmt::format("Upload it once, before the loop: {0} = jax.device_put({0})",
                        site.kind == Kind::kCall ? what : "x")},
           {fmt::format("This line makes {:.0f} small uploads, such as {}.",
                        site.calls * std::max(site.Total(&Argument::host_arrays), 1.0),
                        argument.host_type.empty() ? "a number" : argument.host_type),
            "Join them on the host, and upload once: jax.device_put(np.stack(parts)). Keep on the "
            "device what does not change"},
           {fmt::format("Each of {:.0f} calls uploads {} ({} is {}) while the device waits.",
                        site.calls, size, what, argument.host_type),
            "Keep the data on the device and index it there, or upload the next batch early, in "
            "the type that the step uses: "
            "upcoming = jax.device_put(batch)"}}};
      // Every step has to get its new batch somehow.
      Add({LossCause::kTransfer, seconds[sort].total(), site.source(), words[sort].first,
           words[sort].second},
          sort == 0 ? 0.05 : 0.2);
    }
  }

  // Under jit, a chain of operations that only pass over memory becomes about one pass.
  double FusibleSeconds(double chain) const {
    double seconds = 0;
    for (const ProgramTime& program : accounts_.programs) {
      if (!program.is_eager) continue;
      for (const OperationTime& one : program.operations) {
        const bool is_routine = one.facts.product_flops > 0 || !one.facts.has_cost ||
                                one.facts.kind == "sort" || !one.facts.runs_once;
        if (!is_routine || one.seconds < 10e-6 * one.count) seconds += one.seconds;
      }
    }
    return seconds * (1 - 1 / chain);
  }

  void FindEager() {
    LineTotals seconds;
    LineTotals operations;
    std::map<SourceLine, double> most_calls;
    double rounds = INFINITY;
    for (const SiteTime& time : accounts_.sites) {
      const Site& site = *time.site;
      // Operations that are mostly new are a model's set-up, or a matter of recompiling.
      if (site.kind != Kind::kEager || uploading_.contains(&site) || site.calls < kFewestCalls ||
          site.builds > site.calls / 4 || SetsUp(site))
        continue;
      rounds = std::min(rounds, site.calls);
      // One program compiles in about half the time that its operations take one by one.
      seconds.Add(site.source(), time.host + ClaimLibrary(site).idle + site.building() / 2);
      operations.Add(site.source(), site.calls);
      most_calls[site.source()] += site.calls;
    }
    for (const auto& [source, calls] : most_calls) {
      // Operators and freeing results run no Python. Anything longer on the line is other work.
      seconds.Add(source, Claim(source, [&calls](const HostLine& line) {
                            return line.library == "jax" || line.idle < 50e-6 * calls;
                          }).idle);
    }
    if (most_calls.empty()) return;
    std::vector<std::string> counts;
    for (const auto& [line, count] : operations.Largest(4))
      counts.push_back(fmt::format("{:.0f} at {}", count, line.Short()));
    Add({LossCause::kEager, seconds.total() + FusibleSeconds(operations.total() / rounds),
         seconds.Heaviest(),
         fmt::format("{:.0f} operations ran one by one outside jit: {}.", operations.total(),
                     Join(counts, ", ")),
         "Move these lines into the jitted step, or jit them: update = jax.jit(update). Use NumPy "
         "for small work on the host"});
  }

  void FindCallOverhead() {
    for (const SiteTime& time : accounts_.sites) {
      const Site& site = *time.site;
      if (site.kind != Kind::kCall || uploading_.contains(&site) || site.calls < kFewestCalls)
        continue;
      const double leaves = site.Total(&Argument::leaves);
      const bool has_many = leaves >= 100;
      const Claimed library = ClaimLibrary(site);
      // The line also frees the last call's leaves.
      const Claimed freeing = Claim(site.source(), [&](const HostLine& line) {
        return line.library.empty() && line.idle < 1e-6 * (leaves + 5) * site.calls;
      });
      const bool is_host_bound = time.entering > time.host || library.idle > library.busy / 4;
      const double in_library = library.idle + (is_host_bound ? library.busy : 0);
      const double seconds = time.entering + in_library + freeing.idle;
      const std::string cost =
          fmt::format("Entering {} takes {} at each of {:.0f} calls", site.name,
                      FormatSeconds(seconds / site.calls), site.calls);
      Loss loss{LossCause::kCallOverhead, seconds, site.source()};
      if (in_library > time.entering) {
        loss.evidence = fmt::format("{}, mostly in {}'s Python.", cost, site.library);
        loss.advice = site.library == "flax"
                          ? "Split the model once, before the loop, and pass only its state to "
                            "jax.jit: graph, state = nnx.split(model)"
                          : "Flatten the model once, before the loop, and pass only its arrays to "
                            "jax.jit: leaves, tree = jax.tree.flatten(model)";
      } else if (has_many) {
        loss.evidence = fmt::format("{}, for {:.0f} leaves, most of them in {}.", cost, leaves,
                                    std::ranges::max(site.arguments, {}, &Argument::leaves).name);
        loss.advice =
            "Pass fewer, larger arrays: jnp.stack(like_leaves), or flat, unravel = "
            "jax.flatten_util.ravel_pytree(tree)";
      } else {
        loss.evidence = cost + ", while the device waits.";
        loss.advice =
            "Take many steps in one call: jax.lax.scan(step, state, batches), or jax.vmap(f) if "
            "they are independent";
        // Every call costs something, so that is a loss only where it outweighs the step.
        const ProgramTime* const program = accounts_.ProgramOf(site);
        if (site.calls < 1000 || (program != nullptr && seconds < program->seconds)) continue;
      }
      Add(loss, has_many || in_library > time.entering ? 0.1 : 0.3);
    }
  }

  void FindHostWait() {
    LineTotals waits;
    std::map<SourceLine, double> calls;
    double reading = 0;
    for (const SiteTime& time : accounts_.sites) {
      if (time.site->kind != Kind::kWait || time.site->calls < kFewestCalls) continue;
      waits.Add(time.site->source(), time.site->seconds);
      calls[time.site->source()] += time.site->calls;
      reading += time.host + (time.site->library == "jax" ? ClaimLibrary(*time.site).idle : 0);
    }
    if (calls.empty()) return;
    const SourceLine source = waits.Heaviest();
    double idle = 0;
    double waited = 0;
    std::vector<const SiteTime*> loop;
    for (const SiteTime& time : accounts_.sites) {
      const Site& site = *time.site;
      if (site.calls < kFewestCalls) continue;
      loop.push_back(&time);
      // The longest pause may be what the script does after the loop.
      idle += std::max(time.idle_after() - site.longest_after, 0.0) +
              (site.kind == Kind::kWait ? 0 : time.host);
      waited += site.kind == Kind::kWait ? time.device : 0;
    }
    Loss loss{LossCause::kHostWait, std::min(waited, idle) + reading, source,
              fmt::format("This line waited for a result {:.0f} times. The host waited {} for the "
                          "device, and then the device waited {} for the host.",
                          calls[source], FormatSeconds(waited), FormatSeconds(idle)),
              "Wait for results only after the loop, or now and then: losses.append(loss), "
              "and later jax.device_get(losses)"};
    if (reading > std::min(waited, idle))
      loss.evidence = fmt::format(
          "This line read a result {:.0f} times, and each read takes {} even when the result is "
          "ready.",
          calls[source], FormatSeconds(reading / std::max(calls[source], 1.0)));
    if (!IsWorthSaying(loss.seconds, accounts_, 0.08)) return;
    // Until the host's work overlaps the device's, it cannot be told how much of it matters.
    for (const SiteTime* time : loop) {
      for (const HostLine& line : time->lines) {
        if (loss.seconds >= idle / 10 && line.blocked > line.idle / 2) claimed_.insert(&line);
        if (loss.seconds >= idle / 3) claimed_.insert(&line);
      }
    }
    losses_.push_back(loss);
  }

  // A loop's lines make one finding, and so does each stretch of code that runs once.
  void FindHostCode() {
    std::vector<const SiteTime*> loops;
    for (const SiteTime& time : accounts_.sites) {
      if (time.site->calls >= 3) {
        loops.push_back(&time);
      } else {
        AddHostCode({&time}, /*least_share=*/0.6);
      }
    }
    AddHostCode(loops, /*least_share=*/0.15);
  }

  void AddHostCode(const std::vector<const SiteTime*>& sites, double least_share) {
    LineTotals seconds;
    std::vector<const HostLine*> lines;
    for (const SiteTime* time : sites) {
      for (const HostLine& line : time->lines) {
        if (claimed_.contains(&line) || line.stack.empty()) continue;
        seconds.Add(line.source(), line.idle);
        lines.push_back(&line);
      }
    }
    if (lines.empty()) return;
    const HostLine& worst =
        *std::ranges::max(lines, {}, [source = seconds.Heaviest()](const HostLine* line) {
          return std::pair(line->source() == source, line->idle);
        });
    std::vector<std::string> parts;
    for (const auto& [line, idle] : seconds.Largest(3)) {
      parts.push_back(fmt::format("{} at {}", FormatSeconds(idle), line.Short()));
      if (parts.size() == 1 && worst.stack.size() > 1)
        parts.back() += fmt::format(" (called from {})", worst.stack[1].source().Short());
    }
    const bool is_blocked = worst.library != "thread" && worst.blocked > 0.8 * worst.idle;
    Add({LossCause::kHostCode, seconds.total(), worst.source(),
         fmt::format("The device was idle while {}: {}.",
                     worst.library == "thread" ? "the script waited for another thread"
                     : is_blocked              ? "the script slept, or waited for input"
                                               : "the script's own code ran",
                     Join(parts, ", ")),
         is_blocked && sites.size() == 1 && sites[0]->site->calls < 3
             ? "Start that earlier, in a thread, and compute meanwhile: "
               "ThreadPoolExecutor().submit(load)"
         : is_blocked ? "Fetch several batches ahead, in threads: "
                        "concurrent.futures.ThreadPoolExecutor(8).map(load, items)"
         : worst.library == "jax"
             ? "Do this in NumPy or inside the jitted step. Convert a list in one go: "
               "jnp.asarray(np.asarray(values))"
             : "Do once, before the loop, what does not change, and use NumPy on whole arrays. Or "
               "load ahead in processes: "
               "multiprocessing.get_context('spawn').Pool().imap(load, items)"},
        least_share);
  }

  const Accounts& accounts_;
  std::set<const HostLine*> claimed_;
  std::set<const Site*> uploading_;
  std::vector<Loss> losses_;
};

}  // namespace

std::vector<Loss> FindHostLosses(const Accounts& accounts, const std::vector<Loss>& earlier) {
  return HostRules(accounts, earlier).Find();
}

}  // namespace xla_dev::profile
