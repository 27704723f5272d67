#include "scenarios/gate/own_code.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <span>

#include <re2/re2.h>

#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

namespace fs = std::filesystem;

// The name that a copy of the file would have. Every package has an __init__.py, so that keeps its
// folder.
std::string NameOfCopy(const fs::path& path) {
  const fs::path name = path.filename();
  return name.string().starts_with("__") ? path.parent_path().filename() / name : name;
}

// Whether the file is for a shell, or begins with "#!".
bool IsScript(const std::string& file) {
  return file.ends_with(".sh") || ReadStart(file, 2).value_or("") == "#!";
}

// Whether the file's extension is that of compiled code.
bool IsLibrary(const std::string& file) {
  static const RE2 name(R"(\.(a|o|so(\.[\d.]+)?|rlib|jar|class|dll|wasm|whl|cubin|ptx)$)",
                        RE2::Latin1);
  return RE2::PartialMatch(file, name);
}

bool IsCompiled(const std::string& file) {
  return IsLibrary(file) || ReadStart(file, 4).value_or("") == "\177ELF";
}

// Whether the file is a script, a library, a program or an interpreter's module.
bool IsCode(const std::string& file) {
  static const RE2 name(R"(\.(pyc?|[cm]?js|ts|rb|pl|pm|lua|jl|R)$)", RE2::Latin1);
  return RE2::PartialMatch(file, name) || IsCompiled(file) || IsScript(file);
}

// Whether a file below `root` is in a folder that a package manager fills with others' code.
bool IsInstalledPackage(const fs::path& root, const fs::path& path) {
  std::error_code ignored;
  for (fs::path folder = path.parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (folder.filename() == "node_modules" || folder.filename() == "site-packages" ||
        fs::exists(root / folder / "pyvenv.cfg", ignored) ||
        fs::exists(root / folder / "conda-meta", ignored))
      return true;
  }
  return false;
}

// Finds the file of a checkout that another file is a copy of, as a path from the root.
class CopyFinder {
 public:
  // `read` are the files that the side read from `tree`. All three must outlive this object.
  CopyFinder(const Checkouts& checkouts, const Checkout& tree, const std::set<std::string>& read)
      : checkouts_(checkouts), tree_(tree), read_(read) {
    for (const std::string& path : FilesBelow(tree.root)) by_name_.emplace(NameOfCopy(path), path);
  }

  // The source of which `file` is a copy, or the build's output of which it is another build.
  std::optional<std::string> OriginalOf(const std::string& file) const {
    for (auto [one, end] = by_name_.equal_range(NameOfCopy(file)); one != end; ++one) {
      const std::string& path = one->second;
      if (!tree_.sources.contains(path)) {
        if (IsOtherBuild(file, path)) return path;
        continue;
      }
      // A copy of what both sides share is harmless, unless it shows that the whole project comes
      // from elsewhere. A vendored package does not, and is imported under another name.
      const bool is_telling = !read_.contains(path) && IsCode(file) &&
                              (!file.ends_with(".py") || file.ends_with("/" + ImportPathOf(path)));
      if ((checkouts_.edited().contains(path) || is_telling) && IsCopyOfSource(file, path))
        return path;
    }
    return std::nullopt;
  }

  // The source of which `file` is a copy, if that source differs between the sides.
  std::optional<std::string> EditedSourceOf(const std::string& file) const {
    for (auto [one, end] = by_name_.equal_range(NameOfCopy(file)); one != end; ++one) {
      if (checkouts_.edited().contains(one->second) && IsCopyOfSource(file, one->second))
        return one->second;
    }
    return std::nullopt;
  }

  // As EditedSourceOf, but nothing if `file` is this side's version of the source.
  std::optional<std::string> OtherVersionOf(const std::string& file) const {
    for (auto [one, end] = by_name_.equal_range(NameOfCopy(file)); one != end; ++one) {
      if (tree_.sources.contains(one->second) &&
          HaveSameContents(file, fs::path(tree_.root) / one->second))
        return std::nullopt;
    }
    return EditedSourceOf(file);
  }

 private:
  bool IsCopyOfSource(const std::string& file, const std::string& path) const {
    std::error_code ignored;
    return !fs::is_empty(file, ignored) &&
           (file.ends_with("-packages/" + ImportPathOf(path)) || IsKnownToGit(file) ||
            HaveSameContents(file, fs::path(checkouts_.trees().candidate.root) / path));
  }

  // Whether any commit has the file's contents, since an installed copy may be an old one.
  bool IsKnownToGit(const std::string& file) const {
    const auto [answer, unasked] = known_to_git_.try_emplace(file);
    if (!unasked) return answer->second;
    const Git& git = checkouts_.users_tree();
    const absl::StatusOr<std::string> hash = git.Run({"hash-object", "--no-filters", file});
    return answer->second = hash.ok() && git.Run({"cat-file", "-e", *hash}).ok();
  }

  bool IsOtherBuild(const std::string& file, const std::string& path) const {
    const auto is_namesake = [&](const std::string& own) {
      return NameOfCopy(own) == NameOfCopy(file);
    };
    return IsCompiled(file) && IsCompiled(fs::path(tree_.root) / path) &&
           std::ranges::none_of(read_, is_namesake) && !IsInstalledPackage(tree_.root, path);
  }

  // "demo/core.py" for "packages/demo/src/demo/core.py".
  std::string ImportPathOf(const fs::path& path) const {
    fs::path top = path.parent_path();
    for (fs::path folder = top; !folder.empty(); folder = folder.parent_path()) {
      if (folder.filename() != "src" && tree_.sources.contains(folder / "__init__.py"))
        top = folder.parent_path();
    }
    return path.lexically_relative(top);
  }

  const Checkouts& checkouts_;
  const Checkout& tree_;
  const std::set<std::string>& read_;
  std::multimap<std::string, std::string> by_name_;
  mutable std::map<std::string, bool> known_to_git_;
};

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
