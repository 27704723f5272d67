#include "scenarios/plugin/python.h"

#include <glib.h>

#include "system/memory_file.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "system/subprocess.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::plugin {
namespace {

// The user's folder could hide a module, or run one. Results do not go to standard output, where
// a start-up file may print.
constexpr const char* kPrelude = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
result = open(sys.argv[1], "wb")
)";

// As JAX looks for them. xla_plugins is where XLA's own wheels lie.
constexpr const char* kListPlugins = R"(
import importlib.metadata, os, pathlib
packages = ["jax_plugins", "xla_plugins", "libtpu", "libneuronxla"]
for distribution in importlib.metadata.distributions():
    packages += [e.module for e in distribution.entry_points if e.group == "jax_plugins"]
for folder in sys.path:
    for package in packages:
        for path in sorted(pathlib.Path(folder, *package.split(".")).rglob("*.so")):
            if any(word in path.name for word in ("pjrt", "_plugin.so", "libtpu")):
                result.write(os.fsencode(path.absolute()) + b"\n")
result.close()
)";

constexpr const char* kNoJaxlib = "it has no jaxlib";
constexpr const char* kConvertHlo = R"(
try:
    from jaxlib import xla_client
except ModuleNotFoundError:
    sys.exit("it has no jaxlib")
parser = getattr(xla_client, "hlo", None) or xla_client._xla
try:
    module = parser.hlo_module_from_text(open(sys.argv[2], encoding="utf-8", errors="replace").read())
except RuntimeError as error:
    sys.exit(" ".join(str(error).split())[:400])
result.write(module.as_serialized_hlo_module_proto())
result.close()
)";

absl::StatusOr<std::string> RunPython(const char* script, std::string_view input = "") {
  g_autofree char* python = g_find_program_in_path("python3");
  if (python == nullptr) return NotFound("there is no python3 on the PATH");
  XLA_DEV_ASSIGN_OR_RETURN(const MemoryFile given, MemoryFile::Create(input));
  XLA_DEV_ASSIGN_OR_RETURN(const MemoryFile result, MemoryFile::Create());
  XLA_DEV_ASSIGN_OR_RETURN(const MemoryFile log, MemoryFile::Create());
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto process,
      Subprocess::StartCaptured(
          python, {python, "-c", std::string(kPrelude) + script, result.path(), given.path()},
          {log.fd(), log.fd()}));
  constexpr Nanos kPatience = 120 * kSecond;
  for (const Nanos start = RunningTime(); StopSignal() == 0 && RunningTime() - start < kPatience;) {
    const std::optional<ProcessEnding> ending = process->Wait(100 * kMillisecond);
    if (!ending) continue;
    if (ending->ToStatus().ok()) return result.ReadEnd();
    const std::string said = Split(Trim(log.ReadEnd(4 * kKiB)), '\n').back();
    if (said == kNoJaxlib) return NotFound("the python3 on the PATH has no jaxlib");
    return InvalidArgument("{}", said.empty() ? "python3 " + Message(ending->ToStatus()) : said);
  }
  return Aborted("python3 did not finish");
}

}  // namespace

std::vector<std::string> FindInstalledPlugins() {
  std::vector<std::string> paths = Split(RunPython(kListPlugins).value_or(""), '\n');
  std::erase(paths, "");
  return paths;
}

absl::StatusOr<std::string> ConvertHloText(const std::string& text) {
  return RunPython(kConvertHlo, text);
}

}  // namespace xla_dev::plugin
