#include "scenarios/gate/own_code.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <span>

#include <re2/re2.h>

#include "scenarios/gate/copies.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCureForPython =
    "Begin the command with env PYTHONPATH=src or the like, or let --build make an environment in "
    "each side's folder: python3 -m venv .venv && .venv/bin/pip install . (uv sync does so too).";
constexpr const char* kCureForFile =
    "Give a path from the current folder, and let --build make what git does not track.";
constexpr const char* kCureForStaleCopy =
    "Let --build make the package from the current folder, and not take it from a cache or a "
    "shared folder.";
constexpr const char* kCureForOutput =
    "Let the build write inside the current folder, and unset variables such as CARGO_TARGET_DIR "
    "and UV_PROJECT_ENVIRONMENT that send it elsewhere.";

std::optional<std::string> PathWithin(const std::string& folder, const std::string& file) {
  if (!file.starts_with(folder + "/")) return std::nullopt;
  return file.substr(folder.size() + 1);
}

// Python reads a module's cached bytecode in place of its source.
std::string SourceOf(const std::string& file) {
  static const RE2 cached(R"((.*?)(?:/__pycache__)?(/[^/.]+)\.[^/]+\.pyc)", RE2::Latin1);
  std::string folder;
  std::string module;
  if (!file.ends_with(".pyc") || !RE2::FullMatch(file, cached, &folder, &module)) return file;
  // Under PYTHONPYCACHEPREFIX, the source's whole path follows the prefix.
  for (size_t start = 0; start != std::string::npos; start = folder.find('/', start + 1)) {
    std::error_code error;
    std::string source = fs::canonical(folder.substr(start) + module + ".py", error);
    if (!error) return source;
  }
  return file;
}

// "imports 'demo' from PATH", or "uses PATH".
std::string DescribeUse(const fs::path& file) {
  if (file.extension() != ".py") return "uses " + Printable(file.string());
  return fmt::format("imports {} from {}",
                     Quote((file.stem() == "__init__" ? file.parent_path() : file).stem().string()),
                     Printable(file.string()));
}

absl::Status Refuse(const TracedRun& run, const std::string& file, std::string_view because,
                    const char* cure) {
  const bool is_python = file.ends_with(".py") || file.find("-packages/") != std::string::npos;
  return InvalidArgument(
      "{}: it {}, {} and measure the same code. {} If the sides are meant to share that file, name "
      "it with --allow-shared",
      run.role, DescribeUse(file), because,
      is_python && cure != kCureForStaleCopy ? kCureForPython : cure);
}

bool IsVouchedFor(const std::string& file, std::span<const Filter> may_share) {
  return std::ranges::any_of(may_share, [&](const Filter& one) { return one.Keeps(file); });
}

// The files that one side read, by where they are.
struct SideFiles {
  SideFiles(const TracedRun& run, const Checkout& tree, std::span<const Filter> may_share = {}) {
    for (const std::string& read : run.files) {
      const std::string file = SourceOf(read);
      std::error_code ignored;
      if (!fs::is_regular_file(file, ignored)) continue;
      if (const std::optional<std::string> path = PathWithin(tree.root, file)) {
        if (fs::path(file).filename() != ".git") own.insert(*path);
      } else if (!fs::is_empty(file, ignored) && !file.starts_with("/sys/") &&
                 !IsVouchedFor(file, may_share)) {
        outside.insert(file);
      }
    }
  }

  std::set<std::string> own;  // Paths from the root of the side's checkout.
  std::set<std::string> outside;
};

bool WasWrittenIn(const Period& period, const std::string& file) {
  struct stat facts{};
  if (stat(file.c_str(), &facts) != 0 || !period.Contains(facts.st_ctim)) return false;
  // A new hard link changes the ctime under all the file's names, but redates only its own folder.
  struct stat folder{};
  return facts.st_nlink == 1 || period.Contains(facts.st_mtim) ||
         (stat(fs::path(file).parent_path().c_str(), &folder) == 0 &&
          period.BeganBy(folder.st_mtim));
}

enum class Stage : uint8_t { kBuild, kRun };

// Whether `file` is code in the user's own tree. For a build, only what differs between the sides
// counts, and not the script that runs the build.
bool IsTheUsersCode(const Checkouts& checkouts, const std::string& file, Stage stage) {
  const std::string& root = checkouts.users_tree().folder();
  const std::optional<std::string> path = PathWithin(root, file);
  if (!path || (stage == Stage::kBuild && IsScript(file))) return false;
  const auto& [base, candidate] = checkouts.trees();
  if (checkouts.edited().contains(*path) ||
      base.sources.contains(*path) != candidate.sources.contains(*path))
    return true;
  std::error_code ignored;
  const bool may_hold_it =
      stage == Stage::kRun ? IsCode(file) : IsLibrary(file) && !base.sources.contains(*path);
  return may_hold_it && !IsInstalledPackage(root, *path) &&
         !fs::equivalent(file, "/proc/self/exe", ignored);
}

absl::Status CheckSide(const Checkouts& checkouts, const TracedRun& run, const SideFiles& files,
                       const Checkout& tree, Stage stage) {
  const auto& [base, candidate] = checkouts.trees();
  const Checkout& other_tree = &tree == &base ? candidate : base;
  const CopyFinder copies(checkouts, tree, files.own);
  for (const std::string& file : files.outside) {
    if (PathWithin(other_tree.root, file))
      return Refuse(run, file,
                    "in the other side's checkout, so both sides would use the same file",
                    kCureForOutput);
    if (IsTheUsersCode(checkouts, file, stage))
      return Refuse(run, file, "in your own tree, so both sides would use the same file",
                    kCureForFile);
    // A build may well copy its own sources elsewhere, and read them there.
    const std::optional<std::string> path =
        stage == Stage::kRun ? copies.OriginalOf(file) : copies.OtherVersionOf(file);
    if (path && (stage == Stage::kRun || !IsScript(file)))
      return Refuse(run, file,
                    fmt::format("in place of its own {}, so both sides would use the same file",
                                Quote(*path)),
                    kCureForFile);
  }
  return absl::OkStatus();
}

// A cache or an old package can give both checkouts one version of a source that differs.
absl::Status CheckInstalledCopies(const Checkouts& checkouts, const TracedRun& run,
                                  const SideFiles& files, std::span<const Filter> may_share) {
  const auto& [base, candidate] = checkouts.trees();
  const CopyFinder copies(checkouts, candidate, files.own);
  for (const std::string& own : files.own) {
    const std::string file = fs::path(candidate.root) / own;
    if (candidate.sources.contains(own) || IsVouchedFor(file, may_share)) continue;
    const std::optional<std::string> path = copies.EditedSourceOf(file);
    if (!path || !HaveSameContents(file, fs::path(base.root) / own)) continue;
    return Refuse(run, file,
                  fmt::format("although {} differs between the sides and that copy does not, so "
                              "both would use the same file",
                              Quote(*path)),
                  kCureForStaleCopy);
  }
  return absl::OkStatus();
}

absl::Status CheckRuns(const Checkouts& checkouts, const CodeEvidence& evidence,
                       const SideFiles& base, const SideFiles& candidate,
                       std::span<const Filter> may_share) {
  const auto& [runs, is_compared, new_build, new_run] = evidence;
  const BothSides<Checkout>& trees = checkouts.trees();
  XLA_DEV_RETURN_IF_ERROR(CheckSide(checkouts, runs.base, base, trees.base, Stage::kRun));
  XLA_DEV_RETURN_IF_ERROR(
      CheckSide(checkouts, runs.candidate, candidate, trees.candidate, Stage::kRun));
  XLA_DEV_RETURN_IF_ERROR(CheckInstalledCopies(checkouts, runs.candidate, candidate, may_share));

  // What only BASE's build wrote is a download that both need. A run may rewrite caches of data.
  for (const std::string& file : base.outside) {
    if (WasWrittenIn(new_build, file) || (WasWrittenIn(new_run, file) && IsCode(file)))
      return Refuse(runs.base, file,
                    "which NEW has replaced, so both sides would run the same file",
                    kCureForOutput);
  }
  if (!is_compared || IsVouchedFor(runs.candidate.program, may_share)) return absl::OkStatus();

  for (const TracedRun* run : {&runs.base, &runs.candidate}) {
    if (run->is_whole) continue;
    return InvalidArgument(
        "{}: it fails while the gate watches which files it reads, so nothing shows that each side "
        "runs its own code. That is so with sudo and with debuggers, and where ptrace is "
        "forbidden. To vouch for it yourself, give --allow-shared {}",
        run->role, Quote(run->program));
  }
  // Some build tools keep a folder for each checkout elsewhere, and link to it.
  const bool has_own_output = std::ranges::any_of(candidate.outside, [&](const std::string& file) {
    return !base.outside.contains(file) && WasWrittenIn(new_build, file);
  });
  if (!candidate.own.empty() || has_own_output) return absl::OkStatus();
  return InvalidArgument(
      "{}: it reads no file of its checkout, so both sides would run the same file and measure the "
      "same code. {} If a container or a server reads the checkout for it, give --allow-shared {}",
      runs.candidate.role, kCureForFile, Quote(runs.candidate.program));
}

}  // namespace

absl::Status CheckBuilds(const Checkouts& checkouts, const BothSides<TracedRun>& builds,
                         const std::vector<Filter>& may_share) {
  const auto& [base, candidate] = checkouts.trees();
  XLA_DEV_RETURN_IF_ERROR(CheckSide(checkouts, builds.base, SideFiles(builds.base, base, may_share),
                                    base, Stage::kBuild));
  return CheckSide(checkouts, builds.candidate, SideFiles(builds.candidate, candidate, may_share),
                   candidate, Stage::kBuild);
}

bool BuildsAsItRuns(const Checkouts& checkouts, const CodeEvidence& evidence) {
  Period runs = checkouts.lifetime();
  runs.start = std::max(runs.start, evidence.new_build.end);
  return std::ranges::any_of(
      SideFiles(evidence.runs.base, checkouts.trees().base).outside,
      [&](const std::string& file) { return WasWrittenIn(runs, file) && IsCode(file); });
}

absl::StatusOr<bool> CheckOwnCode(const Checkouts& checkouts, const CodeEvidence& evidence,
                                  const std::vector<Filter>& may_share) {
  const BothSides<Checkout>& trees = checkouts.trees();
  const SideFiles base(evidence.runs.base, trees.base, may_share);
  const SideFiles candidate(evidence.runs.candidate, trees.candidate, may_share);
  XLA_DEV_RETURN_IF_ERROR(CheckRuns(checkouts, evidence, base, candidate, may_share));
  return evidence.is_compared && !base.own.empty() && base.own == candidate.own &&
         std::ranges::all_of(base.own, [&](const std::string& path) {
           return HaveSameContents(fs::path(trees.base.root) / path,
                                   fs::path(trees.candidate.root) / path);
         });
}

}  // namespace xla_dev::gate
