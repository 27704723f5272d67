#include "scenarios/gate/bisect/releases.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>

#include <algorithm>
#include <cmath>

#include <re2/re2.h>

#include "reports/model/document.h"
#include "system/command_line.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

namespace fs = std::filesystem;

// Its lines are marked, since a start-up script may print too.
constexpr const char* kDescribeEnvironment = R"py(
import importlib.metadata, re, sys
print("@executable", sys.executable)
seen = set()
for one in importlib.metadata.distributions():
    name = (one.metadata["Name"] or "").lower().replace("_", "-")
    if name == "jax" and name not in seen:
        print("@jax", one.version)
    if re.fullmatch(r"jax-(cuda|rocm)\d+-(plugin|pjrt)", name):
        print("@plugin", name)
    seen.add(name)
for folder in sys.path:
    if folder.endswith("-packages"):
        print("@folder", folder)
)py";

constexpr const char* kTryJax = R"py(
import sys, jax
jax.numpy.arange(2).block_until_ready()
if jax.__version__ != sys.argv[1]:
    sys.exit(f"{jax.__file__} comes first on the path, and is of {jax.__version__}")
)py";

constexpr const char* kReadyMark = "xla-dev-ready";

// Empty unless the text is a release, such as "0.9.0.1".
std::vector<double> NumbersOf(const std::string& release) {
  std::vector<double> numbers;
  if (RE2::FullMatch(release, R"(\d+(\.\d+)+)"))
    std::ranges::transform(Split(release, '.'), std::back_inserter(numbers), ToNumber);
  return numbers;
}

// A nightly build, such as 0.9.1.dev20260101, comes just before its release.
std::vector<double> OrderOf(const std::string& release) {
  std::string numbers;
  RE2::PartialMatch(release, R"(^(\d+(?:\.\d+)+))", &numbers);
  std::vector<double> order = NumbersOf(numbers);
  if (!order.empty() && numbers != release) order.back() -= 0.5;
  return order;
}

}  // namespace

absl::Status CheckRoom(const fs::path& folder, int64_t bytes) {
  std::error_code error;
  const auto free = static_cast<int64_t>(fs::space(folder, error).available);
  if (error || free >= bytes) return absl::OkStatus();
  return ResourceExhausted("the disk of {} is full: it has {} free", Quote(folder.string()),
                           FormatBytes(free));
}

fs::path JaxReleases::CacheFolder() {
  return fs::path(g_get_user_cache_dir()) / "xla-dev/jax-releases";
}

absl::StatusOr<std::string> JaxReleases::Run(const std::vector<std::string>& words) const {
  XLA_DEV_ASSIGN_OR_RETURN(const std::string executable, FindExecutable(words.front()));
  XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended,
                           launcher_->Run({executable, words}, 1800 * kSecond));
  if (ended.status.ok()) return ended.out;
  if (ended.errors.find("No space left on device") != std::string::npos)
    return ResourceExhausted("the disk became full while installing into {}",
                             Quote(folder_.string()));
  return Aborted("{}", ended.Describe());
}

absl::StatusOr<JaxReleases::Environment> JaxReleases::Describe(const std::string& python) const {
  const absl::StatusOr<std::string> said = Run({python, "-Bc", kDescribeEnvironment});
  if (absl::IsCancelled(said.status())) return said.status();
  Environment environment;
  for (const std::string& line : Split(said.value_or(""), '\n')) {
    const std::string value = line.substr(line.find(' ') + 1);
    if (line.starts_with("@executable ")) environment.executable = value;
    if (line.starts_with("@jax ")) environment.jax = value;
    if (line.starts_with("@plugin ")) environment.plugins.push_back(value);
    if (line.starts_with("@folder ")) environment.folders.push_back(value);
  }
  if (!environment.executable.empty()) return environment;
  return InvalidArgument("{} is not a Python that works{}", Quote(python),
                         said.ok() ? "" : ": " + Message(said.status()));
}

absl::StatusOr<JaxReleases> JaxReleases::Open(const std::string& users_python,
                                              const std::vector<std::string>& given_pythons,
                                              Launcher& launcher) {
  JaxReleases releases(launcher);
  XLA_DEV_ASSIGN_OR_RETURN(releases.users_, releases.Describe(users_python));
  const Environment& users = releases.users_;
  std::error_code error;
  const std::string identity = Join(users.folders, ":") + Join(users.plugins, ":") +
                               fs::canonical(users.executable, error).string();
  releases.folder_ = CacheFolder() / fmt::format("{:08x}", g_str_hash(identity.c_str()));
  releases.uv_ = FindExecutable("uv").value_or("");
  for (const std::string& python : given_pythons) {
    XLA_DEV_ASSIGN_OR_RETURN(const Environment given, releases.Describe(python));
    if (given.jax.empty()) return InvalidArgument("--python {} has no JAX", Quote(python));
    if (!releases.at_hand_.emplace(given.jax, given.executable).second)
      return InvalidArgument(
          "two of --python have JAX {}. To compare them, use gate --base and --new", given.jax);
  }
  return releases;
}

absl::StatusOr<std::vector<std::string>> JaxReleases::Pip() const {
  std::string python = users_.executable;
  if (!Run({python, "-Bm", "pip", "--version"}).ok()) {
    python = folder_ / "pip/bin/python";
    if (!Run({python, "-Bm", "pip", "--version"}).ok())
      XLA_DEV_RETURN_IF_ERROR(
          Annotate(Run({users_.executable, "-Bm", "venv", folder_ / "pip"}).status(),
                   "neither uv nor pip is installed"));
  }
  return std::vector<std::string>{
      python, "-Bm", "pip", "--disable-pip-version-check", "--no-cache-dir", "--retries=1"};
}

absl::StatusOr<std::vector<std::string>> JaxReleases::AskIndex(const std::string& first,
                                                               const std::string& last) const {
  std::vector<std::string> releases;
  if (uv_.empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(std::vector<std::string> words, Pip());
    words.insert(words.end(), {"index", "versions", "jax"});
    XLA_DEV_ASSIGN_OR_RETURN(const std::string said, Run(words));
    std::string list;
    RE2::PartialMatch(said, "Available versions: (.*)", &list);
    for (const std::string& one : Split(list, ',')) releases.emplace_back(Trim(one));
    return releases;
  }
  // uv cannot list releases, so this asks again and again for the newest one below the last.
  const std::string wish = launcher_->PathOf("wish.txt");
  for (std::string bound = "<=" + last;
       releases.empty() || OrderOf(releases.back()) > OrderOf(first);
       bound = "<" + releases.back()) {
    XLA_DEV_RETURN_IF_ERROR(ReplaceFile(wish, "jax" + bound + "\n"));
    const absl::StatusOr<std::string> said =
        Run({uv_, "pip", "compile", "--no-deps", "--no-header", "--cache-dir",
             launcher_->PathOf("uv"), "--python", users_.executable, wish});
    if (releases.empty() || absl::IsCancelled(said.status()))
      XLA_DEV_RETURN_IF_ERROR(said.status());
    std::string release;
    if (!RE2::PartialMatch(said.value_or(""), R"(jax==(\S+))", &release)) break;
    releases.push_back(release);
  }
  return releases;
}

absl::StatusOr<std::vector<std::string>> JaxReleases::List(const std::string& range,
                                                           std::vector<std::string>& warnings) {
  std::vector<std::string> releases;
  std::string first;
  std::string last;
  if (!range.empty()) {
    if (!RE2::FullMatch(range, R"((\d+(?:\.\d+)+)\.\.(\d+(?:\.\d+)+))", &first, &last))
      return InvalidArgument("--jax takes two releases, as in 0.7.2..0.12.2, and not {}",
                             Quote(range));
    if (NumbersOf(first) >= NumbersOf(last))
      return InvalidArgument("--jax {} is backwards or empty: the older release comes first",
                             range);
    absl::StatusOr<std::vector<std::string>> listed = AskIndex(first, last);
    if (!absl::IsAborted(listed.status())) XLA_DEV_RETURN_IF_ERROR(listed.status());
    if (!listed.ok())
      warnings.push_back(
          "The package index cannot be asked, so only the existing environments were used: " +
          Message(listed.status()));
    releases = listed.value_or(std::vector<std::string>());
    std::erase_if(releases, [](const std::string& one) { return NumbersOf(one).empty(); });
    std::error_code error;
    for (const fs::directory_entry& kept : fs::directory_iterator(folder_, error)) {
      if (fs::exists(kept.path() / kReadyMark, error))
        at_hand_.emplace(kept.path().filename(), kept.path() / "bin/python");
    }
    if (!users_.jax.empty()) at_hand_.emplace(users_.jax, users_.executable);
  }
  for (const auto& [release, python] : at_hand_) releases.push_back(release);
  std::ranges::sort(releases, {},
                    [](const std::string& one) { return std::pair(OrderOf(one), one); });
  releases.erase(std::ranges::unique(releases).begin(), releases.end());
  if (range.empty()) return releases;
  for (const std::string& end : {first, last}) {
    if (std::ranges::count(releases, end) > 0) continue;
    if (!warnings.empty())
      return InvalidArgument(
          "JAX {} is in none of the environments; give one that has it as --python. {}", end,
          warnings.back());
    std::erase_if(releases, [&](const std::string& one) { return OrderOf(one) > OrderOf(end); });
    return InvalidArgument("the package index has no JAX {} for this Python{}", end,
                           releases.empty() ? "" : "; the one before it is " + releases.back());
  }
  return std::vector(std::ranges::find(releases, first), std::ranges::find(releases, last) + 1);
}

std::string JaxReleases::DescribeCost(const std::vector<std::string>& releases) const {
  const auto missing = std::ranges::count_if(
      releases, [&](const std::string& one) { return !at_hand_.contains(one); });
  if (missing == 0) return "";
  const bool has_gpu = !users_.plugins.empty();
  return fmt::format(
      "Of {} releases, {} are not installed, and finding one slowdown needs about {} of them. Each "
      "downloads about {} MB, and takes {} MB in {}. "
      "xla-dev bisect --clean removes them.",
      releases.size(), missing,
      std::min<int64_t>(missing, std::lround(std::log2(releases.size())) + 2), has_gpu ? 250 : 90,
      has_gpu ? 850 : 380, folder_.string());
}

absl::Status JaxReleases::Install(const std::string& release, bool with_dependencies) const {
  const fs::path folder = folder_ / release;
  const std::string python = folder / "bin/python";
  RemoveFolder(folder);
  XLA_DEV_RETURN_IF_ERROR(
      Run({users_.executable, "-Bm", "venv", "--without-pip", folder}).status());
  std::vector<std::string> words = {
      uv_, "pip", "install", "--no-cache", "--compile-bytecode", "--python", python};
  if (uv_.empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(words, Pip());
    words.insert(words.end(), {"--python", python, "install"});
  }
  words.insert(words.end(), {"--only-binary=jaxlib", "jax==" + release});
  if (!with_dependencies) words.insert(words.end(), {"--no-deps", "jaxlib==" + release});
  for (const std::string& plugin : users_.plugins) words.push_back(plugin + "==" + release);
  XLA_DEV_RETURN_IF_ERROR(Annotate(Run(words).status(), "it does not install"));
  // The link comes last, so that the installer cannot see the user's packages, let alone replace
  // them.
  XLA_DEV_ASSIGN_OR_RETURN(const Environment made, Describe(python));
  std::string link;
  for (const std::string& packages : users_.folders) {
    g_autofree char* escaped = g_uri_escape_string(packages.c_str(), "/", /*allow_utf8=*/FALSE);
    link += fmt::format("import site, urllib.parse; site.addsitedir(urllib.parse.unquote('{}'))\n",
                        escaped);
  }
  const auto own = std::ranges::find_if(
      made.folders, [&](const std::string& one) { return one.starts_with(folder.string()); });
  if (own == made.folders.end()) return Aborted("its environment has no folder for packages");
  XLA_DEV_RETURN_IF_ERROR(ReplaceFile(fs::path(*own) / "users-packages.pth", link));
  XLA_DEV_RETURN_IF_ERROR(
      Annotate(Run({python, "-Bc", kTryJax, release}).status(), "it does not start"));
  return ReplaceFile(folder / kReadyMark, "");
}

absl::StatusOr<std::string> JaxReleases::PythonOf(const std::string& release) {
  if (at_hand_.contains(release)) return at_hand_.at(release);
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) return InvalidArgument("cannot make {}: {}", Quote(folder_.string()), error.message());
  // Another bisection may be installing the same release.
  const UniqueFd lock(open(folder_.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) return absl::CancelledError();
  const fs::path folder = folder_ / release;
  if (!fs::exists(folder / kReadyMark, error)) {
    XLA_DEV_RETURN_IF_ERROR(CheckRoom(folder_, 600 * kMiB));
    // With the user's own NumPy and SciPy, JAX is all that differs between the releases.
    absl::Status status = users_.jax.empty() ? Aborted("the user has none of JAX's dependencies")
                                             : Install(release, /*with_dependencies=*/false);
    if (absl::IsAborted(status)) status = Install(release, /*with_dependencies=*/true);
    if (!status.ok()) RemoveFolder(folder);
    XLA_DEV_RETURN_IF_ERROR(status);
  }
  return at_hand_[release] = folder / "bin/python";
}

}  // namespace xla_dev::gate
