import shutil
import subprocess
import tarfile

import pytest
from captures import as_xml, card
from checking import check
from conftest import BUILD, FAKE_CUDA, ROOT, fake_environment, parse_report
from plugins import FAKE_PLUGIN


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    if BUILD != ROOT / "build":
        pytest.skip("a bundle is made from the release build")
    folder = tmp_path_factory.mktemp("bundle")
    subprocess.run([ROOT / "scripts/bundle", folder / "made"], check=True)
    return shutil.move(folder / "made", folder / "moved elsewhere")


def validate(bundle, logs, settings, *flags, plugin=None):
    """Hides this machine's GPU tools and frameworks, which cannot run on the fake driver."""
    hidden = logs / "hidden"
    hidden.mkdir()
    (hidden / "sitecustomize.py").write_text(
        "import sys; sys.modules.update(torch=None, cupy=None, jax=None)"
    )
    (hidden / "compute-sanitizer").write_text("#!/bin/sh\nexit 77\n")
    (hidden / "compute-sanitizer").chmod(0o755)
    (hidden / "capture.xml").write_text(as_xml(card("NVIDIA H200")))
    (hidden / "nvidia-smi").write_text(f"#!/bin/sh\ncat '{hidden}/capture.xml'\n")
    (hidden / "nvidia-smi").chmod(0o755)
    environment = fake_environment(settings)
    environment |= {"PYTHONPATH": str(hidden), "PATH": f"{hidden}:{environment['PATH']}"}
    if plugin:
        environment["PJRT_NAMES_AND_LIBRARY_PATHS"] = f"cuda:{plugin}"
    command = [bundle / "scripts/validate-gpu", "--quick", *flags, logs]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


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


def test_validation_passes_on_the_fake_driver_and_says_that_it_is_one(bundle, tmp_path):
    plugin = FAKE_PLUGIN if FAKE_PLUGIN.exists() else None
    result = validate(bundle, tmp_path, "old_slot", plugin=plugin)
    assert result.returncode == 0, result.stdout
    assert "PASSED on the fake driver" in result.stdout and "link_generation" in result.stdout
    assert {p.name for p in tmp_path.iterdir()} == {"hidden", "summary.txt", "validation.tar.gz"}
    archive = tmp_path / "validation.tar.gz"
    assert packed(archive, "summary.txt") == result.stdout
    assert parse_report(packed(archive, "bench.json"))["findings"]
    for level in (1, 2, 3):
        assert parse_report(packed(archive, f"check-level-{level}.json"))["level"] == level
    assert "bf16_rate" in result.stdout
    if (FAKE_CUDA / "libnccl.so.2").exists():
        assert parse_report(packed(archive, "bench-collectives.json"))["benchmarks"]
    if plugin:
        rows = parse_report(packed(archive, "bench-program.json"))["benchmarks"]
        assert {row["params"]["checked_against"] for row in rows} == {"files"}


def test_one_step_runs_alone_and_its_archive_is_a_capture(bundle, tool):
    result = validate(bundle, tool.folder, "", "--step", "check-level-1")
    assert result.returncode == 0 and "conformance" not in result.stdout
    report = check(tool, "--strict", fake="capture=validation-check-level-1.tar.gz")
    assert report["context"]["xla_dev"]["devices"][0]["name"] == "NVIDIA H200"


def test_what_the_deadline_left_out_is_no_pass(bundle, tmp_path):
    result = validate(bundle, tmp_path, "", "--deadline", "13")
    assert result.returncode == 3 and "INCOMPLETE" in result.stdout
    assert "try --step plugin-check" in packed(tmp_path / "validation.tar.gz", "summary.txt")


def test_validation_fails_without_a_working_gpu(bundle, tmp_path):
    result = validate(bundle, tmp_path, "init=100")
    assert result.returncode == 1
    assert "FAILED" in result.stdout
    assert "NO_DEVICE" in result.stdout
