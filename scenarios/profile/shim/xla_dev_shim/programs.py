"""Measures the programs that JAX lowers, and with --save writes them out with their data."""

from __future__ import annotations

import collections
import importlib
import os
from typing import Any

import jax
import numpy as np

from . import frames
from .record import real_open, record

FEWEST_ROUNDS = 8  # A traceback that makes an operation this often is in a loop of Python's.
MOST_SAVED = 24


def measure(closed: Any) -> dict[str, Any]:
    """Counts a program's operations, and those that come from loops which Python has unrolled."""
    inner_jaxprs = importlib.import_module("jax._src.core").jaxprs_in_params
    sizes: dict[int, int] = {}
    equations: list[tuple[Any, int]] = []

    def size_of(jaxpr: Any) -> int:
        if id(jaxpr) not in sizes:
            sizes[id(jaxpr)] = 0
            for equation in jaxpr.eqns:
                size = sum(map(size_of, inner_jaxprs(equation.params))) or 1
                sizes[id(jaxpr)] += size
                equations.append((equation, size))
        return sizes[id(jaxpr)]

    total = size_of(getattr(closed, "jaxpr", closed))
    constants = sum(getattr(x, "nbytes", 0) for x in closed.consts if hasattr(x, "__array__"))
    facts = {"operations": total, "constant_bytes": constants}
    if total < 100:
        return facts
    alike = collections.defaultdict(list)
    for equation, size in equations:
        if equation.source_info.traceback is not None:
            codes, offsets = equation.source_info.traceback.raw_frames()
            origin = (
                equation.primitive.name,
                str(equation.source_info.name_stack).count("transpose"),
            )
            alike[tuple(map(id, codes)), tuple(offsets), origin].append((codes, size))
    lines: dict[str, dict[str, Any]] = {}
    rounds = collections.defaultdict(list)
    for (_, offsets, _), group in alike.items():
        if len(group) >= FEWEST_ROUNDS:
            place = frames.users_place(zip(group[0][0], offsets, strict=True))
            line = lines.setdefault(str(place), {"place": place, "operations": 0})
            line["operations"] += sum(size for _, size in group[1:])
            rounds[str(place)].append(len(group))
    for key, line in lines.items():  # A gradient makes some operations twice in a round.
        line["rounds"] = sorted(rounds[key])[(len(rounds[key]) - 1) // 2]
    repeated = sorted(lines.values(), key=lambda line: -line["operations"])
    return facts | {"repeated": repeated[:50]}


class Saver:
    """Writes the first run of each jitted function, in the form that `xla-dev run` reads."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.unsaved: dict[int, tuple[Any, str, str]] = {}
        self.names: set[str] = set()

    def note_compiled(self, args: Any, kwargs: Any, executable: Any) -> None:
        module = (kwargs["computation"] if "computation" in kwargs else args[1]).operation
        name = str(module.attributes["sym_name"]).strip('"')
        is_eager = record.thread().site.facts["kind"] == "eager"
        if not is_eager and name not in self.names and len(self.names) < MOST_SAVED:
            self.names.add(name)
            self.unsaved[id(executable)] = executable, name, module.get_asm(enable_debug_info=True)

    def watch(self, runner: Any) -> None:
        original = runner.__call__

        def run(runner: Any, *args: Any) -> Any:
            if id(runner.xla_executable) not in self.unsaved:
                return original(runner, *args)
            _, name, module = self.unsaved.pop(id(runner.xla_executable))
            folder = os.path.join(self.folder, f"{os.getpid()}-{name.replace('/', '_')}")
            has_inputs = False
            with record.own_work(record.thread(), "save"):
                os.makedirs(folder)
                save_arrays(
                    folder, "arg", [x for i, x in enumerate(args) if i in runner.kept_var_idx]
                )
                has_inputs = True
            results = original(runner, *args)
            with record.trying("save"):
                jax.block_until_ready(results)
            with record.own_work(record.thread(), "save"):
                if has_inputs:  # The module comes last, so that a folder with one is whole.
                    save_arrays(folder, "out", results)
                    with real_open(os.path.join(folder, "module.mlir"), "w") as file:
                        file.write(module)
                    record.facts["saved"] = {**record.facts.get("saved", {}), name: folder}
            return results

        runner.__call__ = run


def save_arrays(folder: str, stem: str, values: list[Any]) -> None:
    for number, value in enumerate(values):
        array = np.asarray(getattr(value, "_base_array", value))  # A random key is saved as words.
        kind = jax.dtypes.canonicalize_dtype(array.dtype)
        np.save(os.path.join(folder, f"{stem}{number}.npy"), array.astype(kind, copy=False))
