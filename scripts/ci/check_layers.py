#!/usr/bin/env python3
"""Checks that every include follows the arrows of docs/internals/architecture.md."""

import re
import sys
from pathlib import Path

# Each layer, and those it may include, along with whatever they may.
ARROWS = {
    "app": ["scenarios"],
    "scenarios": ["reports", "platforms", "jax", "collectives"],
    "jax": ["pjrt"],
    "collectives": ["system", "backends/cuda"],
    "reports": ["system"],
    "pjrt": ["shape", "stream_executor"],
    "system": ["base"],
    "platforms": ["jit", "backends/host", "backends/cuda"],
    "jit": ["runtime"],
    "runtime": ["compiler"],
    "backends/host": ["compiler"],
    "backends/cuda": ["compiler"],
    "compiler": ["hlo", "stream_executor"],
    "hlo": ["shape"],
    "stream_executor": ["base"],
    "shape": ["base"],
    "base": [],
}

# Headers that only certain layers may name, whatever the arrows reach.
CONFINED = {
    "xla_dev/backends/": ["platforms", "backends/host", "backends/cuda", "collectives"],
    "gloo/": ["collectives"],
    "cuda.h": ["backends/cuda"],
    "pjrt_c_api.h": ["pjrt"],
    "xla.pb.h": ["pjrt"],
    "CLI/": ["app"],
    "hwy/": ["backends/host"],
}


PRODUCTS = ("bench", "gate", "check", "run")

# Outside the products' folders, only these may include them.
SEE_ALL_PRODUCTS = ("app/main.cc", "app/services.h", "reports/any_report.")


def reach(layer: str) -> set[str]:
    return {layer}.union(*(reach(target) for target in ARROWS[layer]))


def layer_of(path: str) -> str | None:
    path = path.removeprefix("lib/").removeprefix("xla_dev/")
    if path == "xla_dev.h":
        return "platforms"
    return next((layer for layer in ARROWS if path.startswith(layer + "/")), None)


def product_of(path: str) -> str | None:
    folder = path.split("/")[1:2]
    return folder[0] if folder and folder[0] in PRODUCTS else None


def faults_in(name: str, text: str) -> list[str]:
    layer = layer_of(name)
    if layer is None:
        return [f"{name} is in no layer"]
    faults = []
    for quote, header in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', text, re.MULTILINE):
        target = layer_of(header)
        off_the_arrows = (quote == '"' or target is not None) and target not in reach(layer)
        confined = any(header.startswith(h) and layer not in to for h, to in CONFINED.items())
        foreign = product_of(header) not in (None, product_of(name))
        crosses = foreign and not name.startswith(SEE_ALL_PRODUCTS)
        if off_the_arrows or confined or crosses or ".." in header:
            faults.append(f"{name}: {layer} may not include {header}")
    return faults


def main(root: Path) -> int:
    files = [
        path
        for top in ("app", "lib", "reports", "scenarios")
        for path in sorted((root / top).rglob("*"))
        if path.suffix in (".cc", ".h", ".cu", ".cuh")
    ]
    faults = [f for path in files for f in faults_in(str(path.relative_to(root)), path.read_text())]
    print(*faults, f"layers: {len(files)} files, {len(faults)} faults", sep="\n")
    return 1 if faults or not files else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2]))
