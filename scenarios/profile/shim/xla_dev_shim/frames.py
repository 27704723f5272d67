"""Finds the user's own lines in a stack."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

Place = dict[str, Any]

FOLDER = os.path.dirname(os.path.dirname(__file__))
NOT_THE_USERS = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "scripts"))
OWN_PACKAGES = os.environ.get("XLA_DEV_PROFILE_OWN", "").split()
# An installed program has no file of the user's, so its own package stands in, but never these.
FRAMEWORKS = re.compile(
    r"jax.*|flax|equinox|optax|diffrax|numpyro|haiku|keras|chex|numpy|_?pytest|pluggy|absl|tqdm"
)


class Packages(dict[str, str]):
    """Maps a file to its package. The user's own files map to the empty string."""

    def __missing__(self, file: str) -> str:
        installed = re.search(r"/(?:site|dist)-packages/(\w+)", file)
        if installed:
            package = "" if installed[1] in OWN_PACKAGES else installed[1]
        elif os.path.basename(file).startswith("xla_dev_"):  # The gate's plug-in for pytest.
            package = "pytest"
        elif file.startswith("<"):
            is_typed = file == "<stdin>" or (file == "<string>" and sys.argv[:1] == ["-c"])
            package = "" if is_typed else "python." + re.sub(r"^<(frozen )?|\W.*", "", file)
        elif file.startswith((FOLDER, os.path.dirname(sys.modules["jax"].__file__ or "") + "/")):
            package = "jax"
        elif file.startswith(NOT_THE_USERS):
            package = "python." + re.sub(r"\W.*", "", os.path.relpath(file, NOT_THE_USERS[0]))
        else:
            package = ""
        self[file] = package
        return package


packages = Packages()


def walk(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_application(file: str) -> bool:
    return not packages[file].startswith("python.") and not FRAMEWORKS.fullmatch(packages[file])


def users_frame(innermost: FrameType) -> FrameType:
    frame: FrameType | None = innermost
    while frame is not None:  # This is on the path of every call, so it uses no generator.
        if not packages[frame.f_code.co_filename]:
            return frame
        frame = frame.f_back
    return next((f for f in walk(innermost) if is_application(f.f_code.co_filename)), innermost)


def library_called(innermost: FrameType, users: FrameType) -> str:
    """The package that the user's line has called. Empty if it is running no other Python code."""
    called = next((frame for frame in walk(innermost) if frame.f_back is users), None)
    return packages[called.f_code.co_filename] if called and users is not innermost else ""


def place(code: CodeType, line: int | None) -> Place:
    return {"file": code.co_filename, "line": line or code.co_firstlineno, "function": code.co_name}


def stack_from(users: FrameType) -> list[Place]:
    """This frame and its nearest callers among the user's."""
    callers = [f for f in walk(users.f_back) if not packages[f.f_code.co_filename]]
    return [place(frame.f_code, frame.f_lineno) for frame in [users, *callers[:3]]]


def users_place(frames: Iterable[tuple[CodeType, int]]) -> Place:
    """The innermost line of the user's in one of JAX's tracebacks, given as codes and offsets."""
    for code, offset in frames:
        if not packages[code.co_filename]:
            return place(code, next((n for a, b, n in code.co_lines() if a <= offset < b), None))
    return {}
