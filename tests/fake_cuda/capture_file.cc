#include "tests/fake_cuda/capture_file.h"

#include <glib.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>

#include "tests/fake_cuda/settings.h"

namespace fake_cuda {
namespace {

std::string Trimmed(std::string text) {
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text.erase(0, text.find_first_not_of(" \t\r\n"));
}

std::string Contents(const std::string& path) {
  g_autofree char* text = nullptr;
  g_autoptr(GError) error = nullptr;
  if (!g_file_get_contents(path.c_str(), &text, nullptr, &error))
    Breach(std::string("FAKE_CUDA: ") + error->message);
  return text;
}

// Empty if the archive has no such file.
std::string Unpacked(const std::string& archive, const char* name) {
  g_autofree char* text = nullptr;
  g_autoptr(GError) error = nullptr;
  std::array<const char*, 5> untar = {"tar", "-xOzf", archive.c_str(), name};
  if (!g_spawn_sync(nullptr, const_cast<char**>(untar.data()), nullptr,
                    static_cast<GSpawnFlags>(G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL),
                    nullptr, nullptr, &text, nullptr, nullptr, &error))
    Breach(std::string("FAKE_CUDA: ") + error->message);
  return text;
}

void AddXmlText(GMarkupParseContext* context, const char* text, gsize size, void* file,
                GError** /*error*/) {
  std::vector<std::string> names;  // From the root.
  for (const GSList* open = g_markup_parse_context_get_element_stack(context); open != nullptr;
       open = open->next) {
    names.insert(names.begin(), static_cast<const char*>(open->data));
  }
  const std::string value = Trimmed({text, size});
  auto& capture = *static_cast<CaptureFile*>(file);
  if (value.empty() || names.size() < 2) return;
  if (names[1] != "gpu") capture.machine.emplace(names[1], value);
  if (names[1] != "gpu" || names.size() < 3) return;
  std::string path = names[2];
  for (size_t i = 3; i < names.size(); ++i) path += "/" + names[i];
  capture.gpus.back().emplace(path, value);
}

CaptureFile ReadXml(const std::string& text) {
  const GMarkupParser parser{
      .start_element =
          [](GMarkupParseContext* context, const char* name, const char**, const char**, void* file,
             GError**) {
            const GSList* const open = g_markup_parse_context_get_element_stack(context);
            if (name == std::string("gpu") && open->next != nullptr && open->next->next == nullptr)
              static_cast<CaptureFile*>(file)->gpus.emplace_back();
          },
      .text = AddXmlText};
  CaptureFile file;
  g_autoptr(GError) error = nullptr;
  g_autoptr(GMarkupParseContext) context =
      g_markup_parse_context_new(&parser, GMarkupParseFlags(), &file, nullptr);
  if (!g_markup_parse_context_parse(context, text.data(), std::ssize(text), &error) ||
      !g_markup_parse_context_end_parse(context, &error)) {
    Breach(std::string("FAKE_CUDA: the capture is damaged: ") + error->message);
  }
  return file;
}

// Indentation nests the lines, and a GPU begins with "GPU" and its address.
CaptureFile ReadIndented(const std::string& text) {
  CaptureFile file;
  std::vector<std::pair<size_t, std::string>> open;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (Trimmed(line).empty()) continue;
    const size_t indent = line.find_first_not_of(" \t");
    const size_t colon = line.find(" : ");
    std::string name = Trimmed(line.substr(0, colon));
    std::ranges::transform(name, name.begin(),
                           [](unsigned char c) { return std::isalnum(c) ? std::tolower(c) : '_'; });
    const std::string value = colon == line.npos ? "" : Trimmed(line.substr(colon + 3));
    std::erase_if(open, [&](const auto& outer) { return outer.first >= indent; });
    if (line.starts_with("GPU ")) {
      file.gpus.emplace_back();
    } else if (indent == 0 || file.gpus.empty()) {
      file.machine.emplace(name, value);
    } else {
      open.emplace_back(indent, open.empty() ? name : open.back().second + "/" + name);
      file.gpus.back().emplace(open.back().second, value);
    }
  }
  return file;
}

}  // namespace

CaptureFile CaptureFile::Read(const std::string& path) {
  const bool is_archive = path.ends_with(".tar.gz");
  const std::string text =
      is_archive ? Unpacked(path, "validation/nvidia-smi.xml") : Contents(path);
  CaptureFile file = Trimmed(text).starts_with('<') ? ReadXml(text) : ReadIndented(text);
  if (file.gpus.empty()) Breach("FAKE_CUDA: the capture " + path + " has no GPU");
  if (is_archive) {
    file.idle_answers = Unpacked(path, "validation/nvml-idle.tsv");
    file.loaded_answers = Unpacked(path, "validation/nvml-loaded.tsv");
  }
  return file;
}

}  // namespace fake_cuda
