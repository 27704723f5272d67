"""A repository with a branch `change`, for the tests of gate --base-ref."""

import json

import pytest
from comparing import flat
from conftest import Tool
from repositories import ENVIRONMENT, Repository


def times(name="times.json", **nanos):
    return {name: json.dumps({"times": nanos, "label": "an input"})}


class Project(Tool):
    """Runs xla-dev in a repository, with a temporary folder that must stay empty."""

    def __init__(self, root):
        super().__init__(root / "the project")
        self.repository = Repository.create(self.folder)
        self.temporary = root / "temporary"
        self.temporary.mkdir()
        self.first = self.repository.commit(times(a=100, b=100))
        self.repository.git("switch", "--create", "change")

    def start(self, line, *more, env=None, **options):
        environment = {**ENVIRONMENT, "TMPDIR": str(self.temporary), **(env or {})}
        return super().start(line, *more, env=environment, **options)

    def error(self, *words, **options):
        return flat(self.run("gate --out -", *words, status=2, **options).stderr)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    assert not list(project.temporary.iterdir())
    assert len(project.repository.git("worktree", "list").splitlines()) == 1
