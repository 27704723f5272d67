"""Runs xla-dev on JAX, on the real CPU plug-in, and on the fake one that wraps it."""

import os
import subprocess
import sys
from dataclasses import dataclass

import pytest
from conftest import BRIEF, BUILD, ROOT, Tool, parse_report

CPU_PLUGIN = BUILD / "plugins/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
FAKE_PLUGIN = BUILD / "tests/libfake_plugin.so"
JAX_BIN = {release: ROOT / f"build/jax-{release}/bin" for release in ("oldest", "newest")}

needs_plugin = pytest.mark.skipif(not FAKE_PLUGIN.exists(), reason="this build has no plug-in")
needs_jax = pytest.mark.skipif(
    not JAX_BIN["newest"].exists(), reason="scripts/test could not install JAX"
)


def jax_version(release):
    return (ROOT / f"tests/plugin/jax-{release}.txt").read_text().split()[0].removeprefix("jax==")


def doubling(name="double", size=1000):
    array = f"tensor<{size}xf32>"
    return f"""module @{name} {{
      func.func public @main(%x: {array}) -> {array} {{
        %y = stablehlo.add %x, %x : {array}
        return %y : {array}
      }}
    }}"""


@dataclass
class PluginTool(Tool):
    """Gives no --platform. Its python3 has no packages, unless `jax` names a release."""

    jax: str = ""

    def start(self, line, *more, faults=None, jax=None, variables=None, program=None):
        bare = self.folder / ".bin/python3"
        if not bare.exists():
            bare.parent.mkdir()
            bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
            bare.chmod(0o755)
        words = [*line.split(), *map(str, more)]
        if faults is not None:
            words += ["--plugin", str(FAKE_PLUGIN)]
        path = f"{JAX_BIN.get(self.jax if jax is None else jax, bare.parent)}:{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "FAKE_PJRT": faults or "", **(variables or {})}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [program or BUILD / "xla-dev", *words]
        return subprocess.Popen(command, cwd=self.folder, text=True, env=environment, **pipes)

    def save(self, name, text=None):
        (self.folder / f"{name}.mlir").write_text(text or doubling(name))
        return f"{name}.mlir"

    def once(self, line, *more, **options):
        """A report of one repetition, for tests that need no ratio."""
        brief = BRIEF.replace("2", "1")
        return parse_report(self.run(f"bench {brief} --out - {line}", *more, **options).stdout)


def squeezed(text):
    return " ".join(text.split())
