"""The manual's recipe for accepting a rack."""

from accept_racks import FAULTS, mistakes
from conftest import fake_environment


def test_thirteen_faults_in_sixteen_nodes_are_all_named_and_nothing_else(tmp_path):
    fake_environment()  # Skips without the fake driver.
    assert mistakes(tmp_path, FAULTS) == []
