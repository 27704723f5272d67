"""Small git repositories for the tests of gate and history."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ENVIRONMENT = {
    **{key: value for key, value in os.environ.items() if not key.startswith("GIT")},
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_ALLOW_PROTOCOL": "file",
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}


@dataclass
class Repository:
    folder: Path

    @classmethod
    def create(cls, folder):
        folder.mkdir(parents=True, exist_ok=True)
        repository = cls(folder)
        repository.git("init", "--initial-branch=main")
        return repository

    def git(self, *words):
        command = ["git", *map(str, words)]
        run = subprocess.run(command, cwd=self.folder, env=ENVIRONMENT, capture_output=True)
        assert run.returncode == 0, run.stderr
        return run.stdout.decode().strip()

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=A change")
        return self.git("rev-parse", "HEAD")

    def snapshot(self):
        """Every file, git's own too, with its contents and its date."""
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
