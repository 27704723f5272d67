#include <algorithm>
#include <map>

#include "scenarios/profile/losses.h"
#include "system/checksum.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {
namespace {

LossCause CauseOfCalls(const Site& site) {
  if (site.kind == Site::Kind::kWait) return LossCause::kHostWait;
  if (site.kind == Site::Kind::kAhead) return LossCause::kCompile;
  const bool uploads_data =
      site.Total(&Argument::host_bytes) > kLargestNumber || site.kind == Site::Kind::kUpload;
  if (uploads_data && (site.IsUpload() || site.MostlyUploads())) return LossCause::kTransfer;
  return site.kind == Site::Kind::kEager ? LossCause::kEager : LossCause::kCallOverhead;
}

// The time that a line spends in JAX or in a wrapper of it belongs to the line's calls.
LossCause CauseOfHostLine(const HostLine& line,
                          const std::multimap<SourceLine, const Site*>& sites) {
  const Site* owner = nullptr;
  for (auto [one, end] = sites.equal_range(line.source()); one != end; ++one) {
    const Site& site = *one->second;
    // Operators and freeing results run no Python, and are brief.
    const bool is_its =
        line.library.empty()
            ? line.idle < (50e-6 + 1e-6 * site.Total(&Argument::leaves)) * site.calls
            : line.library == "jax" || (line.library == site.library && site.library != "pytest");
    const auto weight = [](const Site& of) { return of.seconds + of.building(); };
    if (is_its && (owner == nullptr || weight(site) > weight(*owner))) owner = &site;
  }
  if (owner == nullptr) return LossCause::kHostCode;
  return owner->builds > 2 && owner->builds > owner->calls / 2 ? LossCause::kCompile
                                                               : CauseOfCalls(*owner);
}

// Takes the time that donation would save from the copies first, and then from the other
// operations.
void SetCopyingApart(const Loss& loss, std::vector<Cost>& costs) {
  double left = loss.seconds;
  for (const int round : {0, 1, 2}) {
    std::vector<Cost*> givers;
    double total = 0;
    for (Cost& cost : costs) {
      const bool is_freeing = cost.source == loss.source && cost.cause != LossCause::kCompile;
      const bool is_operation = cost.cause == LossCause::kSlowOp;
      if (round == 0   ? !is_operation || cost.name != "copy"
          : round == 1 ? !is_freeing
                       : !is_operation)
        continue;
      total += givers.emplace_back(&cost)->seconds;
    }
    const double taken = std::min(left, total);
    for (Cost* cost : givers) cost->seconds *= total > 0 ? 1 - taken / total : 1;
    left -= taken;
  }
  costs.push_back({LossCause::kNoDonation, loss.source, "", loss.seconds - left});
}

void IdentifyLines(std::vector<Cost>& costs) {
  std::map<std::string, std::vector<std::string>> files;
  for (Cost& cost : costs) {
    const auto [file, is_new] = files.try_emplace(cost.source.file);
    if (is_new && cost.source.file.starts_with('/') && !cost.source.file.starts_with("/dev/"))
      file->second = Split(ReadFile(cost.source.file, 16 * kMiB).value_or(""), '\n');
    if (cost.source.line < 1 || cost.source.line > std::ssize(file->second)) continue;
    const std::string_view text = Trim(file->second[cost.source.line - 1]);
    cost.line_id = Checksum(text);
  }
}

}  // namespace

Ledger MakeLedger(const Accounts& accounts, const std::vector<Loss>& losses) {
  Ledger ledger{{{LossCause::kImporting, {}, "", accounts.time.importing}}};
  std::vector<Cost>& costs = ledger.costs;
  std::multimap<SourceLine, const Site*> sites;
  for (const SiteTime& time : accounts.sites) sites.emplace(time.site->source(), time.site);
  std::map<std::pair<LossCause, SourceLine>, Cost> lines;
  const Site* uploader = nullptr;
  for (const SiteTime& time : accounts.sites) {
    const Site& site = *time.site;
    if (site.building() > 0)
      costs.push_back({LossCause::kCompile, site.source(), site.name, site.building(),
                       std::max(site.builds, site.compilations)});
    if (site.calls > 0)
      costs.push_back({CauseOfCalls(site), site.source(), site.name, time.host, site.calls});
    const auto bytes = [](const Site& of) { return of.calls * of.Total(&Argument::host_bytes); };
    if (uploader == nullptr || bytes(site) > bytes(*uploader)) uploader = &site;
    for (const HostLine& line : time.lines) {
      const LossCause cause = CauseOfHostLine(line, sites);
      Cost& cost =
          lines.try_emplace({cause, line.source()}, Cost{cause, line.source()}).first->second;
      cost.seconds += line.idle;
      cost.overlapped += line.busy;
    }
  }
  for (auto& [key, cost] : lines) costs.push_back(std::move(cost));
  if (uploader != nullptr)
    costs.push_back({LossCause::kTransfer, uploader->source(), uploader->name, accounts.uploading});
  double unseen = accounts.time.device - accounts.uploading;
  for (const ProgramTime& program : accounts.programs) {
    ledger.temporary_bytes = std::max(ledger.temporary_bytes, program.temporary_bytes);
    for (const OperationTime& one : program.operations) {
      // A routine that fusing would not shorten is slow inside jit too.
      const bool is_eager =
          program.is_eager && one.facts.kind != "sort" && one.facts.product_flops == 0;
      costs.push_back({is_eager ? LossCause::kEager : LossCause::kSlowOp,
                       {one.facts.file, one.facts.line},
                       is_eager ? "" : one.facts.kind,
                       one.seconds});
      unseen -= one.seconds;
    }
  }
  if (unseen > 0) costs.push_back({LossCause::kSlowOp, {}, "", unseen});
  for (const Loss& loss : losses) {
    if (loss.cause == LossCause::kNoDonation) SetCopyingApart(loss, costs);
    for (Cost& cost : costs) {
      const bool is_its = loss.cause == LossCause::kRecompile
                              ? cost.cause == LossCause::kCompile
                              : cost.cause == loss.cause && loss.cause == LossCause::kNoDonation;
      if (is_its && cost.source == loss.source) cost.evidence = loss.evidence;
    }
  }
  // The smallest costs of a large program explain nothing, and would fill the report.
  constexpr size_t kMostCosts = 1000;
  std::ranges::stable_sort(costs, std::greater(), [](const Cost& one) {
    return one.seconds + one.overlapped + 1e-6 * one.count;
  });
  costs.resize(std::min(costs.size(), kMostCosts));
  IdentifyLines(costs);
  return ledger;
}

}  // namespace xla_dev::profile
