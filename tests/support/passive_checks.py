"""Fixtures for successive passive checks of one made-up node."""

import pytest
from checking import check
from sysroots import Sysroot


@pytest.fixture
def root(tool):
    return Sysroot(tool.folder / "root")


@pytest.fixture
def passive(tool, root):
    def run(*more, fake="devices=2", status=0):
        return check(tool, f"--passive {root.flags()}", *more, fake=fake, status=status)

    return run
