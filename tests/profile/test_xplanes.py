"""`profile` on a file that JAX's profiler has written."""

import pytest
from conftest import SHARED, needs_shared, parse_report

XPLANES = SHARED / "xplanes"


def read(tool, name):
    return parse_report(tool.run("profile --out -", XPLANES / f"{name}.xplane.pb").stdout)


@needs_shared
def test_a_tpus_operations_have_the_times_that_xprof_gives(tool):
    operations = read(tool, "tpu-v6e")["operations"]
    assert len(operations) == 17
    assert operations[0]["name"] == "copy-done.4"
    assert operations[0]["seconds"] == pytest.approx(77.773, rel=1e-4)
    assert sum(one["seconds"] for one in operations) == pytest.approx(315.12, rel=1e-4)


@needs_shared
def test_a_gpus_operations_have_the_times_that_xprof_gives_without_their_launches(tool):
    seconds = [one["seconds"] for one in read(tool, "mi300-attention")["operations"][:4]]
    assert seconds == pytest.approx([468.88e-6, 419.08e-6, 414.56e-6, 359.6e-6], rel=1e-4)


@needs_shared
@pytest.mark.parametrize(
    "name", ["mi300-attention", "mi300-conv-legacy", "mi300-gemm", "v100-tensorflow"]
)
def test_a_gpus_capture_lists_its_kernels_and_is_never_called_sound(tool, name):
    report = read(tool, name)
    assert report["operations"][0]["seconds"] > 0 and report["verdict"] != "pass"
    assert not any(one["name"].startswith("command_buffer") for one in report["operations"])
    assert 0 < report["time"]["device"] <= report["time"]["wall"]


@needs_shared
def test_a_damaged_or_cut_capture_is_refused(tool):
    whole = (XPLANES / "mi300-gemm.xplane.pb").read_bytes()
    (tool.folder / "cut.xplane.pb").write_bytes(whole[: len(whole) // 2])
    for path in (XPLANES / "tpu-damaged.xplane.pb", "cut.xplane.pb"):
        assert "damaged" in tool.run("profile", path, status=2).stderr


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "not a profile"), (b"{}", "not a profile"), (b"\x1f\x8b", "gunzip")],
)
def test_another_kind_of_file_is_refused(tool, content, reason):
    (tool.folder / "a.xplane.pb").write_bytes(content)
    assert reason in tool.run("profile a.xplane.pb", status=2).stderr
