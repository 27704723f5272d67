#!/usr/bin/env python3
"""Checks the workflows in docs/guides/ci.md: GitHub's with actionlint, and all against their schemas."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/guides/ci.md"


def main() -> int:
    recipes = re.findall(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)
    actionlint = shutil.which("actionlint")
    if not actionlint:
        print("SKIPPED: actionlint is not installed; conda-forge has it")
    faults = 0
    with tempfile.TemporaryDirectory() as folder:
        for number, recipe in enumerate(recipes, 1):
            path = Path(folder) / f"recipe-{number}.yml"
            path.write_text(recipe)
            github = "runs-on:" in recipe
            schema = "vendor.github-workflows" if github else "vendor.gitlab-ci"
            commands = [["check-jsonschema", "--builtin-schema", schema]]
            if github and actionlint:
                commands.append([actionlint])
            for command in commands:
                faults += subprocess.run([*command, str(path)], check=False).returncode != 0
    print(f"recipes: {len(recipes)}, {faults} faults")
    return 1 if faults or not recipes else 0


if __name__ == "__main__":
    sys.exit(main())
