"""If these helpers saw nothing, every test that no process is left behind would pass."""

import subprocess

import pytest
from processes import Offspring, is_gone, wait_until


def test_offspring_has_an_orphan_but_no_earlier_process_and_ends_only_its_own():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as earlier:
        with Offspring() as offspring:
            assert not offspring.running()
            orphan = int(subprocess.getoutput("setsid sleep 600 >/dev/null 2>&1 & echo $!"))
            assert offspring.running() == [orphan]
        assert is_gone(orphan) and not is_gone(earlier.pid)


def test_a_wait_gives_the_value_or_fails_at_its_deadline():
    assert wait_until(iter([0, [], 7]).__next__) == 7
    with pytest.raises(AssertionError):
        wait_until(lambda: False, seconds=0.02)
