#include "scenarios/gate/copies.h"

#include <algorithm>

#include <re2/re2.h>

#include "system/text_file.h"

namespace xla_dev::gate {
namespace {

namespace fs = std::filesystem;

bool IsCompiled(const std::string& file) {
  return IsLibrary(file) || ReadStart(file, 4).value_or("") == "\177ELF";
}

// The name that a copy of the file would have. Every package has an __init__.py, so that keeps its
// folder.
std::string NameOfCopy(const fs::path& path) {
  const fs::path name = path.filename();
  return name.string().starts_with("__") ? path.parent_path().filename() / name : name;
}

}  // namespace

bool IsScript(const std::string& file) {
  return file.ends_with(".sh") || ReadStart(file, 2).value_or("") == "#!";
}

bool IsLibrary(const std::string& file) {
  static const RE2 name(R"(\.(a|o|so(\.[\d.]+)?|rlib|jar|class|dll|wasm|whl|cubin|ptx)$)",
                        RE2::Latin1);
  return RE2::PartialMatch(file, name);
}

bool IsCode(const std::string& file) {
  static const RE2 name(R"(\.(pyc?|[cm]?js|ts|rb|pl|pm|lua|jl|R)$)", RE2::Latin1);
  return RE2::PartialMatch(file, name) || IsCompiled(file) || IsScript(file);
}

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

CopyFinder::CopyFinder(const Checkouts& checkouts, const Checkout& tree,
                       const std::set<std::string>& read)
    : checkouts_(checkouts), tree_(tree), read_(read) {
  for (const std::string& path : FilesBelow(tree.root)) by_name_.emplace(NameOfCopy(path), path);
}

std::optional<std::string> CopyFinder::OriginalOf(const std::string& file) const {
  for (auto [one, end] = by_name_.equal_range(NameOfCopy(file)); one != end; ++one) {
    const std::string& path = one->second;
    if (!tree_.sources.contains(path)) {
      if (IsOtherBuild(file, path)) return path;
      continue;
    }
    // A copy of what is the same on both sides is harmless, unless it shows that the whole project
    // comes from elsewhere. A vendored package does not, and is imported under another name.
    const bool is_telling = !read_.contains(path) && IsCode(file) &&
                            (!file.ends_with(".py") || file.ends_with("/" + ImportPathOf(path)));
    if ((checkouts_.edited().contains(path) || is_telling) && IsCopyOfSource(file, path))
      return path;
  }
  return std::nullopt;
}

std::optional<std::string> CopyFinder::EditedSourceOf(const std::string& file) const {
  for (auto [one, end] = by_name_.equal_range(NameOfCopy(file)); one != end; ++one) {
    if (checkouts_.edited().contains(one->second) && IsCopyOfSource(file, one->second))
      return one->second;
  }
  return std::nullopt;
}

std::optional<std::string> CopyFinder::OtherVersionOf(const std::string& file) const {
  for (auto [one, end] = by_name_.equal_range(NameOfCopy(file)); one != end; ++one) {
    if (tree_.sources.contains(one->second) &&
        HaveSameContents(file, fs::path(tree_.root) / one->second))
      return std::nullopt;
  }
  return EditedSourceOf(file);
}

bool CopyFinder::IsCopyOfSource(const std::string& file, const std::string& path) const {
  std::error_code ignored;
  return !fs::is_empty(file, ignored) &&
         (file.ends_with("-packages/" + ImportPathOf(path)) || IsKnownToGit(file) ||
          HaveSameContents(file, fs::path(checkouts_.trees().candidate.root) / path));
}

// Whether any commit has the file's contents, since an installed copy may be an old one.
bool CopyFinder::IsKnownToGit(const std::string& file) const {
  const auto [answer, unasked] = known_to_git_.try_emplace(file);
  if (!unasked) return answer->second;
  const Git& git = checkouts_.users_tree();
  const absl::StatusOr<std::string> hash = git.Run({"hash-object", "--no-filters", file});
  return answer->second = hash.ok() && git.Run({"cat-file", "-e", *hash}).ok();
}

bool CopyFinder::IsOtherBuild(const std::string& file, const std::string& path) const {
  const auto is_namesake = [&](const std::string& own) {
    return NameOfCopy(own) == NameOfCopy(file);
  };
  return IsCompiled(file) && IsCompiled(fs::path(tree_.root) / path) &&
         std::ranges::none_of(read_, is_namesake) && !IsInstalledPackage(tree_.root, path);
}

// "demo/core.py" for "packages/demo/src/demo/core.py".
std::string CopyFinder::ImportPathOf(const fs::path& path) const {
  fs::path top = path.parent_path();
  for (fs::path folder = top; !folder.empty(); folder = folder.parent_path()) {
    if (folder.filename() != "src" && tree_.sources.contains(folder / "__init__.py"))
      top = folder.parent_path();
  }
  return path.lexically_relative(top);
}

}  // namespace xla_dev::gate
