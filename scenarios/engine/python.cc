#include "scenarios/engine/python.h"

#include <glib.h>

#include "system/subprocess.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::engine {
namespace {

// The current folder is taken off the path, where a file could stand in for a module. Results go to
// a file, since a start-up script may print to standard output.
constexpr const char* kPrelude = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
result = open(sys.argv[1], "wb")
)";

// Looks for plug-ins as JAX does. xla_plugins is where XLA's own wheels lie.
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

constexpr const char* kHasJax = R"(
import importlib.util
result.write(b"yes" if importlib.util.find_spec("jax") else b"no")
result.close()
)";

absl::StatusOr<std::string> RunPython(const std::string& name, const char* script,
                                      std::string_view input = "") {
  g_autofree char* python = g_find_program_in_path(name.c_str());
  if (python == nullptr) return NotFound("there is no program {}", Quote(name));
  XLA_DEV_ASSIGN_OR_RETURN(const MemoryFile given, MemoryFile::Create(input));
  XLA_DEV_ASSIGN_OR_RETURN(const MemoryFile result, MemoryFile::Create());
  XLA_DEV_ASSIGN_OR_RETURN(const MemoryFile log, MemoryFile::Create());
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto process,
      Subprocess::StartCaptured(
          python, {python, "-c", std::string(kPrelude) + script, result.path(), given.path()},
          {log.fd(), log.fd()}));
  const std::optional<ProcessEnding> ending = process->WaitUnlessStopped(120 * kSecond);
  if (!ending) return Aborted("{} did not finish", Printable(name));
  if (ending->ToStatus().ok()) return result.ReadEnd();
  const std::string said = Split(Trim(log.ReadEnd(4 * kKiB)), '\n').back();
  if (said == kNoJaxlib) return NotFound("{} has no jaxlib", Printable(name));
  return InvalidArgument("{}", said.empty() ? "it " + Message(ending->ToStatus()) : said);
}

}  // namespace

absl::StatusOr<std::string> FindPythonWithJax(const std::string& python) {
  const absl::StatusOr<std::string> answer = RunPython(python, kHasJax);
  if (answer.value_or("") == "no") {
    return NotFound("{0} has no JAX. Run: {0} -m pip install jax", Printable(python));
  }
  if (answer.value_or("") != "yes") {
    return InvalidArgument("--python takes an interpreter, such as .venv/bin/python: {}",
                           answer.ok() ? Quote(python) + " is none" : Message(answer.status()));
  }
  g_autofree char* path = g_find_program_in_path(python.c_str());
  return path;
}

std::vector<std::string> FindInstalledPlugins() {
  std::vector<std::string> paths =
      Split(RunPython(kDefaultPython, kListPlugins).value_or(""), '\n');
  std::erase(paths, "");
  return paths;
}

absl::StatusOr<std::string> ConvertHloText(const std::string& python, const std::string& text) {
  return RunPython(python, kConvertHlo, text);
}

}  // namespace xla_dev::engine
