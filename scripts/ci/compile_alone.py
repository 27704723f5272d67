#!/usr/bin/env python3
"""Checks that each source file compiles alone, which a build in large units cannot show.

A file is skipped if it passed before, and neither it nor any header of the project has changed.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ("app", "lib", "reports", "scenarios")


def main(build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    headers = b"".join(h.read_bytes() for top in LAYERS for h in sorted((ROOT / top).rglob("*.h")))
    jobs = [
        (entry["command"].rpartition(" -o ")[0], Path(source))
        for entry in json.loads((build / "compile_commands.json").read_text())
        if "/Unity/" in entry["file"]
        for source in re.findall('#include "(.*)"', Path(entry["file"]).read_text())
        if Path(source).relative_to(ROOT).parts[0] in LAYERS
    ]

    def passes(command: str, source: Path) -> bool:
        stamp = cache / hashlib.sha256(headers + source.read_bytes()).hexdigest()
        if not stamp.exists():
            check = ["sh", "-c", f'{command} -fsyntax-only "$0"', str(source)]
            if subprocess.run(check, cwd=build, check=False).returncode == 0:
                stamp.touch()
        return stamp.exists()

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(lambda job: passes(*job), jobs)).count(False)
    print(f"compiled alone: {len(jobs)} files, {failed} failed")
    return 1 if failed or not jobs else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
