#!/usr/bin/env python3
"""Shows that `xla-dev stress` can fail: it must catch each of three faults planted in the runtime.

Works on a clone of the last commit. Exits with 1 if a fault gets through on either back end.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The file, and what is replaced in it with what.
MUTANTS = {
    "No wait for a definition event": (
        "lib/xla_dev/jit/xla_tensor.cc",
        {"XLA_DEV_RETURN_IF_ERROR(stream.WaitFor(definition_event_));": ""},
    ),
    "A failed stream returns to the pool": (
        "lib/xla_dev/runtime/stream_pool.cc",
        {
            "if (!entry->stream->ok()) return Discard(entry);": "",
            "if (idle->stream->ok())": "if (idle)",
        },
    ),
    "A busy buffer is freed early": (
        "lib/xla_dev/runtime/caching_allocator.cc",
        {"if (block->uses.empty()) {": "if (block) {"},
    ),
}


def is_caught(clone: Path, platform: str, fake: Path) -> bool:
    command = [str(clone / "build/xla-dev"), "stress", "--platform", platform, "--seed", "1"]
    environment = {**os.environ, "LD_LIBRARY_PATH": str(fake)}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    said = " ".join(run.stderr.partition("The same operations")[0].split())
    print(f"  {platform}: {said or 'NOT CAUGHT'}")
    # The fake driver may abort first, at memory that is freed while it is busy.
    return run.returncode == 1 or "fake CUDA driver" in said


def main() -> int:
    subprocess.run([ROOT / "scripts/test", "--show-only", "--quiet"], check=True)
    fake = ROOT / "build/tests/fake_cuda"
    caught = []
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch) / "mutant"
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        for name, (file, replacements) in MUTANTS.items():
            original = text = (clone / file).read_text()
            for old, new in replacements.items():
                if text.count(old) != 1:
                    sys.exit(f"{file} no longer has the one line to change: {old}")
                text = text.replace(old, new)
            (clone / file).write_text(text)
            subprocess.run(
                [clone / "scripts/xla-dev", "--version"], check=True, capture_output=True
            )
            print(name)
            caught += [is_caught(clone, one, fake) for one in ["host", "cuda"][: 1 + fake.exists()]]
            (clone / file).write_text(original)
    return 0 if all(caught) else 1


if __name__ == "__main__":
    sys.exit(main())
