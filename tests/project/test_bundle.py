import re
import shutil
import subprocess
import tarfile

import pytest
from captures import as_xml, card
from checking import check, limits
from clusters import needs_nccl
from conftest import BUILD, ROOT, fake_environment, parse_report
from plugins import FAKE_PLUGIN, needs_plugin

REFUSING = "echo the device is not supported; exit 255"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    if BUILD != ROOT / "build":
        pytest.skip("a bundle is made from the release build")
    folder = tmp_path_factory.mktemp("bundle")
    subprocess.run([ROOT / "scripts/bundle", folder / "made"], check=True)
    return shutil.move(folder / "made", folder / "moved elsewhere")


def validate(bundle, logs, settings, *flags, plugin=None, sanitizer=REFUSING, **variables):
    """Hides this machine's GPU tools and frameworks, which cannot run on the fake driver."""
    hidden = logs / "hidden"
    hidden.mkdir()
    (hidden / "sitecustomize.py").write_text(
        "import sys; sys.modules.update(torch=None, cupy=None, jax=None)"
    )
    (hidden / "compute-sanitizer").write_text(f"#!/bin/sh\n{sanitizer}\n")
    (hidden / "compute-sanitizer").chmod(0o755)
    (hidden / "capture.xml").write_text(as_xml(card("NVIDIA H200")))
    (hidden / "nvidia-smi").write_text(f"#!/bin/sh\ncat '{hidden}/capture.xml'\n")
    (hidden / "nvidia-smi").chmod(0o755)
    environment = fake_environment(settings) | variables
    environment |= {"PYTHONPATH": str(hidden), "PATH": f"{hidden}:{environment['PATH']}"}
    if plugin:
        environment["PJRT_NAMES_AND_LIBRARY_PATHS"] = f"cuda:{plugin}"
    command = [bundle / "scripts/validate-gpu", "--quick", *flags, logs]
    return subprocess.run(command, cwd=hidden, env=environment, capture_output=True, text=True)


def test_a_moved_bundle_uses_its_own_libraries(bundle):
    for line in subprocess.check_output(["ldd", bundle / "bin/xla-dev"], text=True).splitlines():
        if any(name in line for name in ("absl", "fmt", "benchmark")):
            assert str(bundle) in line
    assert sum(path.stat().st_size for path in bundle.rglob("*") if not path.is_symlink()) < 30e6


def test_a_folder_that_is_not_a_bundle_is_left_alone(tmp_path):
    (tmp_path / "bin").mkdir()
    assert subprocess.run([ROOT / "scripts/bundle", tmp_path]).returncode == 2
    assert (tmp_path / "bin").exists()


def packed(archive, name):
    with tarfile.open(archive) as files:
        return files.extractfile(f"validation/{name}").read().decode()


@needs_nccl
@needs_plugin
def test_validation_passes_on_the_fake_driver_and_says_that_it_is_one(bundle, tmp_path):
    result = validate(bundle, tmp_path, "old_slot", plugin=FAKE_PLUGIN)
    assert result.returncode == 0, result.stdout
    assert "PASSED on the fake driver" in result.stdout and "link_generation" in result.stdout
    assert {p.name for p in tmp_path.iterdir()} == {"hidden", "summary.txt", "validation.tar.gz"}
    archive = tmp_path / "validation.tar.gz"
    assert packed(archive, "summary.txt") == result.stdout
    assert parse_report(packed(archive, "bench.json"))["findings"]
    for level in (1, 2, 3):
        assert parse_report(packed(archive, f"check-level-{level}.json"))["level"] == level
    assert "bf16_rate" in result.stdout
    for name in ("collectives", "more-queues", "cold-copies", "plugin-scenarios"):
        assert parse_report(packed(archive, f"{name}.json"))["benchmarks"]
    for name in ("two-ranks", "two-ranks-async"):
        rows = parse_report(packed(archive, f"{name}.json"))["benchmarks"]
        assert {row["params"]["ranks"] for row in rows} == {2}
    assert "ms after rank 1 was killed, with exit status 1" in result.stdout
    rows = parse_report(packed(archive, "plugin-program.json"))["benchmarks"]
    assert {row["params"]["checked_against"] for row in rows} == {"files"}
    assert "\t240000\t" in packed(archive, "check-level-3-power.tsv")
    assert "compute-sanitizer  skip (it cannot start" in result.stdout
    # The seconds that are kept for later steps are right only if the steps run as planned.
    ran = re.findall(r"^([a-z][\w-]+) +(?:pass|skip)", result.stdout, re.MULTILINE)
    assert ran == list(planned_seconds())


def planned_seconds():
    usage = subprocess.run([ROOT / "scripts/validate-gpu", "-h"], capture_output=True, text=True)
    return {name: int(seconds) for name, seconds in re.findall(r"(\S+)=(\d+)", usage.stderr)}


def test_the_steps_fit_the_deadline_and_the_plugin_follows_level_3():
    seconds = planned_seconds()
    assert sum(seconds.values()) <= 540 - 10
    assert list(seconds)[list(seconds).index("check-level-3") + 1] == "plugin-check"


@needs_plugin
def test_a_plugin_that_hangs_is_stopped_and_the_archive_comes_back(bundle, tmp_path):
    flags = "--step", "plugin-program", "--deadline", "15"
    faults = {"FAKE_PJRT": "hang,all_programs"}
    result = validate(bundle, tmp_path, "", *flags, plugin=FAKE_PLUGIN, **faults)
    assert result.returncode == 1 and "plugin-program     FAIL (timed out)" in result.stdout
    assert packed(tmp_path / "validation-plugin-program.tar.gz", "summary.txt") == result.stdout


@pytest.mark.parametrize(
    ("fault", "step", "named"),
    [
        ("no_nvrtc", "conformance", "NVRTC"),
        ("no_cublas", "libraries", "cuBLAS"),
        pytest.param("no_nccl", "collectives", "NCCL", marks=needs_nccl),
    ],
)
def test_a_missing_library_is_no_pass(bundle, tmp_path, fault, step, named):
    result = validate(bundle, tmp_path, fault, "--step", step)
    assert result.returncode == 3 and "INCOMPLETE" in result.stdout and named in result.stdout


def test_a_finding_of_a_sanitizer_that_starts_is_a_failure(bundle, tmp_path):
    finds = 'case "$*" in *KernelTest*) echo invalid write; exit 1;; esac'
    result = validate(bundle, tmp_path, "", "--step", "compute-sanitizer", sanitizer=finds)
    assert result.returncode == 1 and "invalid write" in result.stdout


def test_one_step_runs_alone_and_its_archive_is_a_capture(bundle, tool):
    cards = f"capture={tool.folder}/hidden/capture.xml"
    result = validate(bundle, tool.folder, cards, "--step", "check-level-1")
    assert result.returncode == 0 and "conformance" not in result.stdout
    waiver = limits(tool, {"waive": ["kernel_log"]})
    report = check(
        tool, "--strict --state state", *waiver, fake="capture=validation-check-level-1.tar.gz"
    )
    assert report["context"]["xla_dev"]["devices"][0]["name"] == "NVIDIA H200"


def test_what_the_deadline_left_out_is_no_pass(bundle, tmp_path):
    result = validate(bundle, tmp_path, "", "--deadline", "13")
    assert result.returncode == 3 and "INCOMPLETE" in result.stdout
    assert "try --step stress" in packed(tmp_path / "validation.tar.gz", "summary.txt")


def test_validation_fails_without_a_working_gpu(bundle, tmp_path):
    result = validate(bundle, tmp_path, "init=100")
    assert result.returncode == 1
    assert "FAILED" in result.stdout
    assert "NO_DEVICE" in result.stdout
