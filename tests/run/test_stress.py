import re
import signal

import pytest
from comparing import flat
from conftest import repetitions


def stress(tool, line, fake, **options):
    run = tool.run(
        f"stress --platform {'host' if fake is None else 'cuda'} {line}", fake=fake, **options
    )
    return flat(run.stdout + run.stderr)


def test_a_seed_gives_the_same_operations_again(tool, fake):
    first, again, other = (
        re.search(
            r"PASS 6000 operations with (\d+) injected.*Fingerprint (\w+)",
            stress(tool, f"--operations 6000 --seed {seed}", fake),
        ).groups()
        for seed in (1, 1, 2)
    )
    assert first == again != other and int(first[0]) > 0


@pytest.mark.parametrize(
    "fault, cause", [("bitflip", "wrong data"), ("hang", "it hung"), ("sticky", "ILLEGAL_ADDRESS")]
)
def test_a_faulty_device_fails_with_the_way_to_try_again(tool, fault, cause):
    text = stress(tool, "--operations 2e6 --seed 5 --timeout 5s", fault, status=1)
    assert cause in text and re.search(
        r"xla-dev stress --platform cuda .*--seed 5 --operations \d+", text
    )


def test_without_a_compiler_it_says_what_it_left_out(tool):
    assert "Variables were not updated" in stress(tool, "--operations 1", "no_nvrtc")


def test_an_interrupted_run_is_no_pass(tool):
    with tool.start("stress --platform host --duration 10m") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=60)
    assert process.returncode == 130 and "PASS" not in out


def test_bad_usage_and_an_unusable_device_are_told_apart(tool):
    stress(tool, "--threads 0", None, status=2)
    stress(tool, "", "init=100", status=4)


def test_bench_shows_each_fast_path_beside_the_plain_one(tool, fake):
    report = tool.report("shortcuts --quick --repetitions 6", fake=fake)
    techniques = {"ring_up", "ring_down", "gather_up", "gather_down"} | (
        set() if fake is None else {"events", "launches"}
    )
    assert {finding["values"]["technique"] for finding in report["findings"]} == techniques
    assert {row["params"]["variant"] for row in repetitions(report)} == {"plain", "fast"}
