"""Runs `xla-dev profile` on scripts that a test writes."""

import textwrap
from dataclasses import dataclass

from conftest import Tool, parse_report
from plugins import JAX_BIN

HEAD = "import os, sys, time, jax, jax.numpy as jnp, numpy as np\n"
LOOP = """
step = jax.jit(lambda x: jnp.tanh(x @ x))
x = jnp.ones((64, 64))
for _ in range(20):
    x = step(x)
x.block_until_ready()
"""


@dataclass
class Profiler(Tool):
    release: str = "newest"

    @property
    def python(self):
        return JAX_BIN[self.release] / "python"

    def write(self, *parts, name="script.py"):
        (self.folder / name).write_text(HEAD + "".join(map(textwrap.dedent, parts)))
        return name

    def line_of(self, text, name="script.py"):
        lines = (self.folder / name).read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if text in line)

    def begin(self, *words, flags="", **options):
        return self.start(f"profile --out r.json {flags} --", self.python, *words, **options)

    def watch(self, *words, flags="", **options):
        return self.run(f"profile --out r.json {flags} --", self.python, *words, **options)

    def stored(self, name="r.json"):
        return parse_report((self.folder / name).read_text())

    def profile(self, *words, **options):
        self.watch(*words, **options)
        return self.stored()
