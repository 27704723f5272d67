#include "reports/input/list_inputs.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

namespace fs = std::filesystem;

fs::path WithoutGzip(fs::path path) {
  return Lowercase(path.extension().string()) == ".gz" ? path.replace_extension() : path;
}

std::string ExtensionOf(const fs::path& path) {
  return Lowercase(WithoutGzip(path).extension().string());
}

struct Lister {
  // False if it was seen before, by this name or another.
  bool IsNew(const fs::path& path) {
    struct stat facts{};
    return stat(path.c_str(), &facts) != 0 || seen.emplace(facts.st_dev, facts.st_ino).second;
  }

  absl::Status AddFolder(const fs::path& folder) {
    std::vector<fs::directory_entry> entries;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (++entry_count > limit) {
        return InvalidArgument("with {}, there are more than the limit, {} files",
                               Quote(folder.string()), limit);
      }
      if (!entry->path().filename().string().starts_with('.')) entries.push_back(*entry);
    }
    if (error)
      return InvalidArgument("cannot read {}: {}", Quote(folder.string()), error.message());
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (!IsNew(entry)) continue;
      if (entry.is_directory(error)) {
        XLA_DEV_RETURN_IF_ERROR(AddFolder(entry));
      } else {
        const bool expected = std::ranges::count(extensions, ExtensionOf(entry)) > 0;
        files.push_back({entry.path(), /*named=*/false, expected});
      }
    }
    return absl::OkStatus();
  }

  const std::vector<std::string>& extensions;
  const size_t limit;
  size_t entry_count = 0;
  std::set<std::pair<dev_t, ino_t>> seen;
  std::vector<InputFile> files;
};

}  // namespace

absl::StatusOr<std::vector<InputFile>> ListInputs(const std::vector<std::string>& paths,
                                                  const std::vector<std::string>& extensions,
                                                  size_t limit) {
  Lister lister{extensions, limit};
  for (const std::string& path : paths) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) return InvalidArgument("cannot read {}: {}", Quote(path), error.message());
    if (!fs::is_directory(status)) {
      lister.files.push_back({path});
    } else if (lister.IsNew(path)) {
      XLA_DEV_RETURN_IF_ERROR(lister.AddFolder(path));
    }
  }
  return std::move(lister.files);
}

void DropCompanions(std::vector<InputFile>& files) {
  const auto stem = [](const InputFile& file) {
    return WithoutGzip(file.path).replace_extension();
  };
  std::set<fs::path> json_stems;
  std::set<fs::path> of_asv;
  for (const InputFile& file : files) {
    const fs::path path = file.path;
    if (ExtensionOf(path) == ".json") json_stems.insert(stem(file));
    constexpr int64_t kLargestDescription = 4096;
    if (path.filename() == "machine.json" &&
        ReadText(path, kLargestDescription).value_or("").find("\"machine\"") != std::string::npos)
      of_asv.insert({path, path.parent_path().parent_path() / "benchmarks.json"});
  }
  std::erase_if(files, [&](const InputFile& file) {
    const bool is_twin = ExtensionOf(file.path) == ".csv" && json_stems.contains(stem(file));
    return !file.named && (is_twin || of_asv.contains(file.path));
  });
}

}  // namespace xla_dev
