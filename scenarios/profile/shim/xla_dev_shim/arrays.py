"""Describes the arrays that a script passes and holds. None of their data is kept."""

from __future__ import annotations

import contextlib
import gc
import inspect
import itertools
import os
import reprlib
import weakref
from typing import Any

import jax
import numpy as np

from . import frames
from .record import Site, record

LOOKS = 4  # The calls at each site whose arguments are looked at.
Signature = dict[str, str]
signatures: dict[object, list[Signature]] = {}
function_numbers: dict[int, int] = {}
numbers = itertools.count()


def is_array(leaf: object) -> bool:
    return type(leaf).__name__ == "ArrayImpl"


def first_array(results: object) -> Any:
    """Searches by references, since flattening a tree would take long and run the script's code."""
    pending = [results]
    for _ in range(64):
        if not pending:
            break
        item = pending.pop()
        if is_array(item):
            return item
        if not isinstance(item, type) and not inspect.isroutine(item):
            pending += gc.get_referents(item)[:16]
    return None


def is_pending(awaited: Any) -> bool:
    """Whether waiting for an array, or for a list of them, has to wait for the device."""
    array = awaited[-1] if type(awaited) is list and awaited else awaited
    try:
        return not array.is_ready()
    except Exception:  # A deleted array has no answer, and other things have no such method.
        return array is not None and not is_array(array)


def is_device_busy() -> bool:
    latest = record.latest
    if is_pending(first_array(latest)):
        return True
    if record.latest is latest:
        record.latest = None
    return False


def type_of(array: Any) -> str:
    return f"{array.dtype}[{','.join(map(str, array.shape))}]"


def named_arguments(function: Any, args: Any, kwargs: Any) -> list[tuple[str, bool, Any]]:
    """Each argument's name, whether it is static, and its value."""
    info = getattr(function, "_jit_info", None)
    parameters = getattr(getattr(info, "fun_signature", None), "parameters", {}).values()
    names = [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    names += [f"args[{i}]" for i in range(len(names), len(args))]
    static = set(getattr(info, "static_argnames", ()))
    static |= {names[i] for i in getattr(info, "static_argnums", ()) if -len(args) <= i < len(args)}
    pairs = [*zip(names, args, strict=False), *kwargs.items()]
    return [(name, name in static, value) for name, value in pairs]


def describe(leaf: Any, is_static: bool) -> str:
    if isinstance(leaf, (np.ndarray, np.generic)):
        return f"{type_of(leaf)} from NumPy"
    if isinstance(leaf, jax.core.Tracer):
        return type_of(leaf)
    if isinstance(leaf, jax.Array):
        weak = " weakly typed" if getattr(leaf, "weak_type", False) else ""
        where = getattr(leaf.sharding, "spec", None) or "its device"
        return type_of(leaf) + weak + (f" committed to {where}" if leaf.committed else "")
    if isinstance(leaf, (bool, int, float, complex, str)):
        return reprlib.repr(leaf) if is_static else f"a Python {type(leaf).__name__}"
    name = getattr(leaf, "__name__", type(leaf).__name__)
    return f"{name} (object {hash(leaf) & 0xFFFFFF:x})" if leaf.__hash__ else name


def number_of(function: Any) -> int:
    """Unlike its id, a function's number is never that of an earlier one that has been freed."""
    if id(function) not in function_numbers:
        function_numbers[id(function)] = next(numbers)
        with contextlib.suppress(TypeError):
            weakref.finalize(function, function_numbers.pop, id(function), None).atexit = False
    return function_numbers[id(function)]


def note_changes(site: Site, function: Any, args: Any, kwargs: Any) -> None:
    """Notes how a call that compiled differs from the closest earlier one of its function."""
    inner = getattr(function, "_fun", function)
    signature = {"": str(number_of(inner))}
    for name, is_static, value in named_arguments(function, args, kwargs):
        leaves, tree = jax.tree_util.tree_flatten_with_path(value)
        signature |= {name + jax.tree_util.keystr(at): describe(x, is_static) for at, x in leaves}
        if not jax.tree_util.treedef_is_leaf(tree):
            signature[f"the structure of {name}"] = str(tree)
    earlier = signatures.setdefault((site.facts["name"], str(site.facts.get("definition"))), [])
    differences = [
        [(k, old.get(k, "absent"), new) for k, new in signature.items() if old.get(k) != new]
        for old in reversed(earlier)
    ]
    changes = site.facts.setdefault("changes", [])
    if differences and len(changes) < 8:
        changed = min(differences, key=len)[:4]
        changes.append([{"argument": k, "before": old, "after": new} for k, old, new in changed])
        for change in changes[-1]:
            skip = max(len(os.path.commonprefix([change["before"], change["after"]])) - 60, 0)
            change |= {side: change[side][skip : skip + 120] for side in ("before", "after")}
    earlier[:] = [*earlier[-3:], signature]


def look(site: Site, function: Any, args: Any, kwargs: Any, results: Any) -> None:
    """Notes which arguments come from the host, and which are the last call's results."""
    remembered: tuple[Any, Any, Any] = site.memory or ({}, [], set())
    last_results, last_state, last_hosts = remembered
    seen: list[dict[str, Any]] = []
    state: list[Any] = []
    hosts = set()
    for name, is_static, value in named_arguments(function, args, kwargs):
        leaves = [] if is_static else jax.tree_util.tree_leaves(value)
        on_host = [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]
        marks = [(x.shape, hash(x.flat[:: x.size // 64 + 1].tobytes())) for x in on_host]
        hosts.update(marks)
        carried = [
            x
            for x in leaves
            if id(x) in last_results and last_results[id(x)]() is x and not x.is_deleted()
        ]
        state += map(weakref.ref, carried)
        entry = {
            "name": name,
            "leaves": len(leaves),
            "device_arrays": sum(map(is_array, leaves)),
            "host_arrays": len(on_host),
            "host_bytes": sum(x.nbytes for x in on_host),
            "host_type": type_of(max(on_host, key=lambda x: x.nbytes)) if on_host else "",
            "repeated_bytes": sum(
                x.nbytes for x, mark in zip(on_host, marks, strict=True) if mark in last_hosts
            ),
            "state_bytes": sum(x.nbytes for x in carried),
            "state_sizes": sorted({x.nbytes for x in carried})[-8:],
        }
        seen.append(entry)
    seen.sort(key=lambda entry: -(entry["host_bytes"] + entry["state_bytes"] + entry["leaves"]))
    site.facts |= {
        "arguments": seen[:16],
        "keeps_old_state": any(r() is not None for r in last_state),
    }
    outputs = filter(is_array, jax.tree_util.tree_leaves(results))
    site.memory = ({id(x): weakref.ref(x) for x in outputs}, state, hosts)
    if site.calls >= LOOKS:
        site.memory = None


def note_live_arrays(is_final: bool = False) -> None:
    """Keeps the largest of the live arrays, from the moment at which they took the most memory."""
    live = sorted(((x.nbytes, x) for x in jax.live_arrays()), key=lambda pair: -pair[0])
    total = sum(size for size, _ in live)
    if total <= 1.05 * record.facts.get("live_bytes", 0) and not is_final:
        return
    largest = [
        {
            "bytes": size,
            "type": type_of(x),
            "place": frames.users_place(zip(*x.traceback.raw_frames(), strict=True))
            if x.traceback
            else {},
        }
        for size, x in live[:300]
    ]
    record.facts |= {"live_bytes": total, "live_arrays": largest}
