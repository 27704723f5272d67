#include "scenarios/engine/choose_engine.h"

#include <glib.h>

#include <algorithm>
#include <filesystem>

#include <re2/re2.h>

#include "scenarios/engine/python.h"
#include "system/command_line.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::engine {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPathsVariable = "PJRT_NAMES_AND_LIBRARY_PATHS";

// xla_cuda_plugin.so is "cuda", and libneuronpjrt.so is "neuron".
std::string NameOfLibrary(const fs::path& path) {
  std::string name = Lowercase(path.stem().string());
  RE2::GlobalReplace(&name, R"(^lib|xla|pjrt|plugin|c_api|[_-]|\.so.*)", "");
  return name == "gpu" ? "cuda" : name;
}

// `path` is the library, or a JSON file about it.
absl::StatusOr<pjrt::Plugin> PluginAt(const std::string& path, const std::string& name = "") {
  pjrt::Plugin plugin{.path = path};
  if (Lowercase(path).ends_with(".json")) {
    XLA_DEV_ASSIGN_OR_RETURN(plugin, ReadPluginConfig(path));
    plugin.file = path;
    plugin.path = fs::path(path).parent_path() / plugin.path;  // An absolute path stays as it is.
  }
  std::error_code error;
  if (!fs::is_regular_file(plugin.path, error))
    return InvalidArgument("there is no file {}", Quote(plugin.path));
  plugin.name = name.empty() ? NameOfLibrary(plugin.path) : name;
  plugin.path = fs::absolute(plugin.path, error);
  return plugin;
}

// The installed plug-ins, and then the CPU's if it came with this program: a build fetches it, and
// xla-dev[cpu] puts it in the tool's own environment, which need not be the user's.
std::vector<std::string> FindLibraries() {
  std::vector<std::string> paths = FindInstalledPlugins();
  std::error_code error;
  const fs::path own = fs::read_symlink("/proc/self/exe", error).parent_path();
  std::vector<fs::path> folders = {own / "plugins"};
  for (const auto& python : fs::directory_iterator(own.parent_path() / "lib", error))
    folders.push_back(python.path() / "site-packages");
  for (const fs::path& folder : folders) {
    const fs::path plugin = folder / "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so";
    if (fs::exists(plugin, error)) paths.push_back(plugin);
  }
  return paths;
}

absl::Status NotInstalled(const std::string& name, std::vector<std::string> known) {
  const std::map<std::string, std::string> packages = {
      {"cpu", "xla-cpu-pjrt"}, {"cuda", "'jax[cuda13]'"}, {"tpu", "libtpu"}};
  if (packages.contains(name)) {
    return NotFound("the {} plug-in is not installed. Run: python3 -m pip install {}", name,
                    packages.at(name));
  }
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  if (known.empty()) return NotFound("there is no plug-in {}, and none is installed", Quote(name));
  return NotFound("{}", DescribeUnknown("plug-in", name, known));
}

absl::StatusOr<pjrt::Plugin> FindByName(const std::string& name) {
  std::vector<std::string> known;
  for (const std::string& entry : Split(VariableOrEmpty(kPathsVariable), ',')) {
    if (entry.empty()) continue;
    const size_t colon = entry.find(':');
    if (colon == std::string::npos)
      return InvalidArgument("{} takes NAME:PATH, and not {}", kPathsVariable, Quote(entry));
    if (known.emplace_back(Lowercase(Trim(entry.substr(0, colon)))) != name) continue;
    absl::StatusOr<pjrt::Plugin> plugin = PluginAt(entry.substr(colon + 1), name);
    XLA_DEV_RETURN_IF_ERROR(Annotate(plugin.status(), kPathsVariable));
    return plugin;
  }
  if (const std::string path = VariableOrEmpty("TPU_LIBRARY_PATH"); name == "tpu" && !path.empty())
    return PluginAt(path, name);
  for (const fs::path path : FindLibraries()) {
    // The folder tells xla_cuda12 from xla_cuda13.
    if (known.emplace_back(NameOfLibrary(path)) == name || path.parent_path().filename() == name)
      return PluginAt(path);
  }
  return NotInstalled(name, known);
}

Engine JaxOf(std::string python, std::string platform) {
  // Without a GPU of NVIDIA's, JAX chooses: the machine may have another maker's accelerator.
  if (platform.empty() && DefaultPlatformName() != "host") platform = DefaultPlatformName();
  return {.kind = EngineKind::kJax, .platform = platform, .python = std::move(python)};
}

bool IsBesideThisTool(const char* program) {
  g_autofree char* path = g_find_program_in_path(program);
  std::error_code error;
  return path != nullptr &&
         fs::equivalent(fs::path(path).replace_filename("xla-dev"), "/proc/self/exe", error);
}

absl::StatusOr<Engine> ChooseXla(const EngineWishes& wishes) {
  if (wishes.python) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string python, FindPythonWithJax(*wishes.python));
    return JaxOf(python, wishes.platform);
  }
  if (!wishes.plugin) {
    absl::StatusOr<std::string> python = FindPythonWithJax(kDefaultPython);
    // uvx and pipx run put the tool's own Python in front of that of the active environment.
    if (const std::string active = VariableOrEmpty("VIRTUAL_ENV");
        !python.ok() && !active.empty() && IsBesideThisTool(kDefaultPython))
      python = FindPythonWithJax(active + "/bin/python3");
    if (python.ok()) return JaxOf(*python, wishes.platform);
  }
  absl::StatusOr<pjrt::Plugin> plugin = FindPlugin(wishes.plugin, wishes.platform);
  if (absl::IsNotFound(plugin.status()) && !wishes.plugin) {
    return NotFound(
        "the python3 on the PATH has no JAX. Activate your environment, or name its Python with "
        "--python. Without JAX, {}",
        Message(plugin.status()));
  }
  XLA_DEV_RETURN_IF_ERROR(plugin.status());
  return Engine{.kind = EngineKind::kPlugin, .plugin = *std::move(plugin)};
}

}  // namespace

absl::StatusOr<pjrt::Plugin> FindPlugin(const std::optional<std::string>& named,
                                        const std::string& platform) {
  if (!named) {
    const std::string own = platform.empty() ? DefaultPlatformName() : platform;
    absl::StatusOr<pjrt::Plugin> plugin = FindByName(own == "host" ? "cpu" : own);
    if (!absl::IsNotFound(plugin.status()) || own == "host") return plugin;
    return NotFound("{}. To use the CPU instead, pass --plugin cpu", Message(plugin.status()));
  }
  if (Trim(*named).empty()) return InvalidArgument("--plugin takes a name or a path");
  if (named->find_first_of("/.") == std::string::npos) {
    const std::string name = Lowercase(*named);
    return FindByName(name == "host" ? "cpu" : name == "gpu" ? "cuda" : name);
  }
  absl::StatusOr<pjrt::Plugin> plugin = PluginAt(*named);
  XLA_DEV_RETURN_IF_ERROR(Annotate(plugin.status(), "--plugin"));
  return plugin;
}

std::optional<std::string> OwnPlatformFor(const std::string& plugin_platform) {
  const absl::StatusOr<std::string> own = CanonicalPlatformName(plugin_platform);
  return own.ok() ? std::optional(*own) : std::nullopt;
}

std::vector<std::string> EngineChoice::Paths() const {
  return {engine.plugin.path, engine.plugin.file, engine.python};
}

absl::StatusOr<EngineChoice> ChooseEngine(const EngineWishes& wishes,
                                          std::span<const ProgramFile> files) {
  EngineChoice choice{.engine = {.platform = wishes.platform}};
  const bool suits_runtime =
      files.empty() || (!wishes.platform.empty() && !wishes.needs_xla &&
                        std::ranges::all_of(files, &ProgramFile::IsLoneHloText));
  if (!wishes.plugin && !wishes.python && suits_runtime) {
    for (const ProgramFile& file : files) choice.sources.push_back(file.ToRuntimeSource());
    return choice;
  }
  const absl::StatusOr<Engine> xla = ChooseXla(wishes);
  if (wishes.python) XLA_DEV_RETURN_IF_ERROR(xla.status());
  const std::string python = xla.ok() && !xla->python.empty() ? xla->python : kDefaultPython;
  for (const ProgramFile& file : files) {
    XLA_DEV_ASSIGN_OR_RETURN(choice.sources.emplace_back(), file.ToXlaSource(python));
  }
  XLA_DEV_ASSIGN_OR_RETURN(choice.engine, xla);
  return choice;
}

}  // namespace xla_dev::engine
