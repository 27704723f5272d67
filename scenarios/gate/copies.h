#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "scenarios/gate/checkouts.h"

// What kind of file a process read, and whether it stands in for one of a checkout.
namespace xla_dev::gate {

bool IsScript(const std::string& file);   // For a shell, or with "#!".
bool IsLibrary(const std::string& file);  // Compiled, by its extension.
bool IsCode(const std::string& file);  // A script, a library, a program or an interpreter's module.

// Whether a file below `root` is in a folder that a package manager fills with others' code.
bool IsInstalledPackage(const std::filesystem::path& root, const std::filesystem::path& path);

// Finds the file of a checkout that another file is a copy of, as a path from the root.
class CopyFinder {
 public:
  // `read` are the files that the side read from `tree`. All three must outlive this object.
  CopyFinder(const Checkouts& checkouts, const Checkout& tree, const std::set<std::string>& read);

  // The source of which `file` is a copy, or the build's output of which it is another build.
  std::optional<std::string> OriginalOf(const std::string& file) const;
  // The source of which `file` is a copy, if that source differs between the sides.
  std::optional<std::string> EditedSourceOf(const std::string& file) const;
  // As EditedSourceOf, but nothing if `file` is this side's version of the source.
  std::optional<std::string> OtherVersionOf(const std::string& file) const;

 private:
  bool IsCopyOfSource(const std::string& file, const std::string& path) const;
  bool IsKnownToGit(const std::string& file) const;
  bool IsOtherBuild(const std::string& file, const std::string& path) const;
  std::string ImportPathOf(const std::filesystem::path& path) const;

  const Checkouts& checkouts_;
  const Checkout& tree_;
  const std::set<std::string>& read_;
  std::multimap<std::string, std::string> by_name_;
  mutable std::map<std::string, bool> known_to_git_;
};

}  // namespace xla_dev::gate
