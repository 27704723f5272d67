#!/usr/bin/env python3
"""Lints the action, the component and the workflows, with those of docs/guides/ci.md."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def main() -> int:
    recipes = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/guides/ci.md").read_text(), re.DOTALL)
    if not recipes:
        sys.exit("docs/guides/ci.md has no recipes")
    recipes += [path.read_text() for path in [ROOT / "action.yml", *ROOT.glob(".github/*/*.yml")]]
    # The schema knows a component's header and its job, but not its placeholders.
    component = re.sub(r"\$\[\[.*?\]\]", "word", (ROOT / "templates/gate.yml").read_text())
    recipes += component.split("\n---\n")
    actionlint = shutil.which("actionlint")
    if not actionlint:
        print("SKIPPED: actionlint is not installed; conda-forge has it")
    faults = 0
    with tempfile.TemporaryDirectory() as folder:
        for number, recipe in enumerate(recipes, 1):
            path = Path(folder) / f"recipe-{number}.yml"
            path.write_text(recipe)
            is_workflow = "runs-on:" in recipe
            schema = "github-workflows" if is_workflow else "gitlab-ci"
            if "using: composite" in recipe:
                schema = "github-actions"
            commands = [["check-jsonschema", "--builtin-schema", f"vendor.{schema}"]]
            if is_workflow and actionlint:
                commands.append([actionlint])
            for command in commands:
                faults += subprocess.run([*command, str(path)], check=False).returncode != 0
    print(f"recipes: {len(recipes)}, {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
