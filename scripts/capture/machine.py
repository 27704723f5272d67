#!/usr/bin/env python3
"""Saves what surrounds the GPUs: machine.py FOLDER [ROOT].

FOLDER/machine.json has every CUDA device attribute with its return code, the environment, and
the libraries. FOLDER/sysroot has the PCI, NUMA and cache files of ROOT/sys, laid out as there.
"""

from __future__ import annotations

import ctypes
import importlib.metadata
import json
import os
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path

ATTRIBUTES = range(1, 200)
# The archive leaves the machine, so it takes only the variables that steer these libraries.
WANTED = re.compile(
    r"(CUDA|CUBLAS|NCCL|NVIDIA|XLA|JAX|PJRT)_.*|(LD_LIBRARY_|PYTHON)?PATH|VIRTUAL_ENV|CONDA_PREFIX"
)
SECRET = re.compile("TOKEN|SECRET|PASS|KEY|AUTH|CREDENTIAL")
LIBRARY = re.compile(r"lib(cuda|nvidia-ml|nvrtc|cublas|cublasLt|cudnn|nccl)\.so")
PCI_FILES = "vendor device class numa_node local_cpulist *_link_speed *_link_width aer_dev_*"
OTHER_FILES = (
    "devices/system/node/online",
    "devices/system/node/node*/cpulist",
    "devices/system/node/node*/distance",
    "devices/system/node/node*/meminfo",
    "devices/system/cpu/online",
    "devices/system/cpu/cpu0/cache/index*/*",
)


def cuda_attributes() -> list[dict[int, dict[str, int]]]:
    cuda, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    if code := cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
        sys.exit(f"CUDA did not start: error {code}")

    def read(attribute: int, ordinal: int) -> dict[str, int]:
        device, value = ctypes.c_int(), ctypes.c_int()
        cuda.cuDeviceGet(ctypes.byref(device), ordinal)
        code = cuda.cuDeviceGetAttribute(ctypes.byref(value), attribute, device)
        return {"code": code, "value": value.value}

    return [{one: read(one, ordinal) for one in ATTRIBUTES} for ordinal in range(count.value)]


def libraries() -> dict[str, str]:
    """Each of NVIDIA's libraries in the usual places, and its file, whose name has the version."""
    folders = [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), "/usr/lib64"]
    places = [Path(folder) for folder in folders if folder]
    places += [*Path("/usr/lib").glob("*-linux-gnu"), *Path("/usr/local").glob("*/lib64")]
    places += [place for folder in sys.path for place in Path(folder).glob("nvidia/*/lib")]
    found = (path for place in places for path in place.glob("lib*.so.*"))
    return {str(path): str(path.resolve()) for path in found if LIBRARY.match(path.name)}


def packages() -> dict[str, str]:
    versions = {
        str(one.metadata["Name"]): one.version for one in importlib.metadata.distributions()
    }
    return {name: versions[name] for name in versions if re.match("nvidia|jax|torch|cupy", name)}


def copy_system_files(source: Path, target: Path) -> None:
    files = [path for pattern in OTHER_FILES for path in source.glob(pattern)]
    for link in source.glob("bus/pci/devices/*"):
        # A device's folder lies inside those of its bridges, so the link is kept as a link.
        folder = link.resolve()
        files += [path for pattern in PCI_FILES.split() for path in folder.glob(pattern)]
        copy = target / link.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.symlink_to(Path("../../..") / folder.relative_to(source))
    for path in files:
        with suppress(OSError):  # Some are folders, and the kernel refuses others.
            contents, copy = path.read_bytes(), target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(contents)


def main(folder: Path, root: Path = Path("/")) -> None:
    names = [name for name in os.environ if WANTED.fullmatch(name) and not SECRET.search(name)]
    machine = {
        "system": platform.platform(),
        "python": sys.version,
        "environment": {name: os.environ[name] for name in sorted(names)},
        "libraries": libraries(),
        "packages": packages(),
        "cuda_attributes": cuda_attributes(),
    }
    (folder / "machine.json").write_text(json.dumps(machine, indent=1))
    copy_system_files(root.resolve() / "sys", folder / "sysroot/sys")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
