#include "scenarios/gate/own_code.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>

#include <re2/re2.h>

#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCureForPython =
    "Begin the command with env PYTHONPATH=src or the like, or let --build make an environment in "
    "each side's folder: python3 -m venv .venv && .venv/bin/pip install .";
constexpr const char* kCureForFile =
    "Give a path from the current folder, and let --build make what git does not track.";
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

bool IsMachineCode(const std::string& file) { return ReadStart(file, 4).value_or("") == "\177ELF"; }

bool IsCode(const std::string& file) {
  static const RE2 source(
      R"(.*\.(py|pyc|sh|[cm]?js|ts|rb|pl|pm|lua|jl|R|jar|class|dll|wasm|cubin|ptx))", RE2::Latin1);
  return RE2::FullMatch(file, source) || IsMachineCode(file) ||
         ReadStart(file, 2).value_or("") == "#!";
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

// The name that a copy of the file would have. Every package has an __init__.py, so that keeps its
// folder.
std::string NameOfCopy(const fs::path& path) {
  const fs::path name = path.filename();
  return name.string().starts_with("__") ? path.parent_path().filename() / name : name;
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
      run.role, DescribeUse(file), because, is_python ? kCureForPython : cure);
}

// The files that one side read, by where they are.
struct SideFiles {
  SideFiles(const TracedRun& run, const Checkout& tree) {
    for (const std::string& read : run.files) {
      const std::string file = SourceOf(read);
      std::error_code ignored;
      if (const std::optional<std::string> path = PathWithin(tree.root, file)) {
        if (fs::path(file).filename() != ".git") own.insert(*path);
      } else if (!fs::is_empty(file, ignored) && fs::is_regular_file(file, ignored) &&
                 !file.starts_with("/sys/")) {
        outside.insert(file);
      }
    }
  }

  std::set<std::string> own;  // From the root of its checkout.
  std::set<std::string> outside;
};

// Finds the files outside a side's checkout that stand in for files within it.
class CopyFinder {
 public:
  CopyFinder(const Checkouts& checkouts, const Checkout& tree, const SideFiles& files)
      : checkouts_(checkouts), tree_(tree), files_(files) {
    for (const std::string& path : FilesBelow(tree.root)) by_name_.emplace(NameOfCopy(path), path);
  }

  // The path in the checkout of which `file` is a copy.
  std::optional<std::string> OriginalOf(const std::string& file) const {
    for (auto [one, end] = by_name_.equal_range(NameOfCopy(file)); one != end; ++one) {
      const std::string& path = one->second;
      if (tree_.sources.contains(path) ? IsCopyOfSource(file, path) : IsOtherBuild(file, path))
        return path;
    }
    return std::nullopt;
  }

 private:
  bool IsCopyOfSource(const std::string& file, const std::string& path) const {
    // A copy of what is the same on both sides is harmless, unless it shows that the whole project
    // comes from elsewhere.
    if (!checkouts_.edited().contains(path) && (files_.own.contains(path) || !IsCode(file)))
      return false;
    return file.ends_with("-packages/" + ImportPathOf(path)) || IsKnownToGit(file) ||
           HaveSameContents(file, fs::path(checkouts_.trees().candidate.root) / path);
  }

  bool IsOtherBuild(const std::string& file, const std::string& path) const {
    const auto is_namesake = [&](const std::string& own) {
      return NameOfCopy(own) == NameOfCopy(file);
    };
    return IsMachineCode(file) && IsMachineCode(fs::path(tree_.root) / path) &&
           std::ranges::none_of(files_.own, is_namesake) && !IsInstalledPackage(tree_.root, path);
  }

  // "demo/core.py" for "packages/demo/src/demo/core.py".
  std::string ImportPathOf(const fs::path& path) const {
    fs::path top = path.parent_path();
    while (!top.empty() && tree_.sources.contains(top / "__init__.py")) top = top.parent_path();
    return path.lexically_relative(top);
  }

  // In any commit, since an installed copy may be an old one.
  bool IsKnownToGit(const std::string& file) const {
    const Git& git = checkouts_.users_tree();
    const absl::StatusOr<std::string> hash = git.Run({"hash-object", "--no-filters", file});
    return hash.ok() && git.Run({"cat-file", "-e", *hash}).ok();
  }

  const Checkouts& checkouts_;
  const Checkout& tree_;
  const SideFiles& files_;
  std::multimap<std::string, std::string> by_name_;
};

// Tracked code or a tracked file that differs between the sides, or a program that the user built.
bool IsTheUsersCode(const Checkouts& checkouts, const std::string& file) {
  const std::string& root = checkouts.users_tree().folder();
  const std::optional<std::string> path = PathWithin(root, file);
  if (!path) return false;
  const auto& [base, candidate] = checkouts.trees();
  if (checkouts.edited().contains(*path) ||
      base.sources.contains(*path) != candidate.sources.contains(*path))
    return true;
  std::error_code ignored;
  return IsCode(file) && !IsInstalledPackage(root, *path) &&
         !fs::equivalent(file, "/proc/self/exe", ignored);
}

bool WasWrittenIn(const Period& period, const std::string& file) {
  struct stat facts{};
  // A new hard link changes the first date of a file that nobody wrote to.
  return stat(file.c_str(), &facts) == 0 && period.Contains(facts.st_ctim) &&
         (facts.st_nlink == 1 || period.Contains(facts.st_mtim));
}

absl::Status CheckSide(const Checkouts& checkouts, const TracedRun& run, const SideFiles& files,
                       const Checkout& tree, const Checkout& other_tree) {
  const CopyFinder copies(checkouts, tree, files);
  for (const std::string& file : files.outside) {
    if (PathWithin(other_tree.root, file)) {
      return Refuse(run, file,
                    "in the other side's checkout, so both sides would use the same file",
                    kCureForOutput);
    }
    if (IsTheUsersCode(checkouts, file))
      return Refuse(run, file, "in your own tree, so both sides would use the same file",
                    kCureForFile);
    if (const std::optional<std::string> path = copies.OriginalOf(file)) {
      return Refuse(run, file,
                    fmt::format("in place of its own {}, so both sides would use the same file",
                                Quote(*path)),
                    kCureForFile);
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool BuildsAsItRuns(const Checkouts& checkouts, const CodeEvidence& evidence) {
  Period runs = checkouts.lifetime();
  runs.start = std::max(runs.start, evidence.new_build.end);
  return std::ranges::any_of(
      SideFiles(evidence.runs.base, checkouts.trees().base).outside,
      [&](const std::string& file) { return WasWrittenIn(runs, file) && IsCode(file); });
}

absl::Status CheckOwnCode(const Checkouts& checkouts, const CodeEvidence& evidence,
                          const std::vector<Filter>& may_share) {
  const auto is_allowed = [&](const std::string& file) {
    return std::ranges::any_of(may_share, [&](const Filter& one) { return one.Keeps(file); });
  };
  const auto& [runs, is_compared, new_build, new_run] = evidence;
  const BothSides<Checkout>& trees = checkouts.trees();
  SideFiles base(runs.base, trees.base);
  SideFiles candidate(runs.candidate, trees.candidate);
  for (SideFiles* side : {&base, &candidate}) std::erase_if(side->outside, is_allowed);
  XLA_DEV_RETURN_IF_ERROR(CheckSide(checkouts, runs.base, base, trees.base, trees.candidate));
  XLA_DEV_RETURN_IF_ERROR(
      CheckSide(checkouts, runs.candidate, candidate, trees.candidate, trees.base));

  // What only BASE's build wrote is a download that both need. A run may rewrite caches of data.
  for (const std::string& file : base.outside) {
    if (WasWrittenIn(new_build, file) || (WasWrittenIn(new_run, file) && IsCode(file)))
      return Refuse(runs.base, file,
                    "which NEW has replaced, so both sides would run the same file",
                    kCureForOutput);
  }
  if (!is_compared || is_allowed(runs.candidate.program)) return absl::OkStatus();

  for (const TracedRun* run : {&runs.base, &runs.candidate}) {
    if (run->is_whole) continue;
    return InvalidArgument(
        "{}: it fails while the gate watches which files it reads, so nothing shows that each side "
        "runs its own code. That is so with sudo and with debuggers, and where ptrace is "
        "forbidden. To "
        "vouch for it yourself, give --allow-shared {}",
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

bool ReadTheSameFiles(const Checkouts& checkouts, const BothSides<TracedRun>& runs) {
  const BothSides<Checkout>& trees = checkouts.trees();
  const std::set<std::string> own = SideFiles(runs.base, trees.base).own;
  return !own.empty() && own == SideFiles(runs.candidate, trees.candidate).own &&
         std::ranges::all_of(own, [&](const std::string& path) {
           return HaveSameContents(fs::path(trees.base.root) / path,
                                   fs::path(trees.candidate.root) / path);
         });
}

}  // namespace xla_dev::gate
