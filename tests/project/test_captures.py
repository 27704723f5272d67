"""The scripts with which validate-gpu records a machine, and the fake that replays the record."""

import json
import re
import signal
import struct
import subprocess
import sys
import tarfile

import pytest
from captures import as_xml, card
from conftest import ROOT, fake_environment
from plugins import JAX_BIN, needs_jax
from processes import wait_until
from sysroots import Sysroot

CAPTURE = ROOT / "scripts/capture"
# The fake takes these from nvidia-smi's capture, so that its libraries agree on them.
NAMING = re.compile(r"nvmlDeviceGet(Name|UUID|Serial|VbiosVersion|PciInfo|MemoryInfo|CpuAffinity)")


def script(folder, name, *words, fake="", **variables):
    environment = fake_environment(fake) | variables
    return subprocess.Popen([sys.executable, CAPTURE / name, *words], cwd=folder, env=environment)


def read_answers(text):
    rows = (line.split("\t") for line in text.splitlines())
    return {(int(gpu), call): rest for gpu, call, *rest in rows if not NAMING.match(call)}


def record(folder, fake):
    assert script(folder, "nvml.py", "idle", "answers.tsv", fake=fake).wait(60) == 0
    return (folder / "answers.tsv").read_text()


def pack(folder, cards, idle, loaded=""):
    (folder / "validation").mkdir()
    files = {"nvidia-smi.xml": as_xml(*cards), "nvml-idle.tsv": idle, "nvml-loaded.tsv": loaded}
    for name, text in files.items():
        (folder / "validation" / name).write_text(text)
    with tarfile.open(folder / "made.tar.gz", "w:gz") as archive:
        archive.add(folder / "validation", "validation")
    return "capture=made.tar.gz"


def test_every_query_of_the_product_is_recorded_in_the_version_of_the_header(tmp_path):
    sources = "".join(path.read_text() for path in ROOT.glob("lib/xla_dev/backends/cuda/*"))
    used = set(re.findall(r"nvmlDevice(?:Get|Register)\w+", sources))
    used -= {"nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByPciBusId_v2"}
    rows = [line.split("\t") for line in record(tmp_path, "").splitlines()]
    assert len(used) > 30 and used <= {row[1].split()[0] for row in rows}
    version_mismatch = "25"
    assert version_mismatch not in {row[2] for row in rows}


def test_the_fake_gives_back_every_recorded_code_and_value(tmp_path):
    odd = "devices=2,not_root,flags_unreadable,throttle,geforce@1,nvlink_mended,driver=560.1"
    recorded = record(tmp_path, odd)
    answers = read_answers(recorded)
    assert answers[0, "nvmlDeviceGetSramEccErrorStatus"][0] == "4"
    assert answers[0, "nvmlDeviceGetRepairStatus"][0] == "999"
    archive = pack(tmp_path, [card("NVIDIA H200")] * 2, recorded)
    assert read_answers(record(tmp_path, archive)) == answers
    with_fault = read_answers(record(tmp_path, f"{archive},narrow_link@1"))
    assert with_fault[1, "nvmlDeviceGetCurrPcieLinkWidth"] == ["0", struct.pack("I", 4).hex()]


def test_a_rise_in_power_is_logged_and_its_answers_are_replayed_as_the_loaded_card(tool):
    log, loaded = tool.folder / "power.tsv", tool.folder / "loaded.tsv"

    idle = record(tool.folder, "power_by_load")
    with script(tool.folder, "nvml.py", "watch", log, loaded, fake="power_by_load") as watcher:
        try:
            wait_until(lambda: log.exists() and log.read_text().count("\n") > 2)
            assert not loaded.exists()
            line = f"bench hlo --hlo {ROOT}/tests/data/hlo/cases/t2_dot/module.hlo --min-time 1s"
            tool.run(f"{line} --repetitions 1 --out -", fake="power_by_load")
            wait_until(loaded.exists)
        finally:
            watcher.send_signal(signal.SIGTERM)
    columns, first, *later = (line.split("\t") for line in log.read_text().splitlines())
    assert dict(zip(columns[1:], first[1:])) == {
        "gpu": "0",
        "milliwatts": "60000",
        "instant_milliwatts": "60000",
        "core_mhz": "1500",
        "memory_mhz": "1200",
        "reasons": "1",
    }
    assert max(int(row[2]) for row in later) > 63000

    archive = pack(tool.folder, [card("NVIDIA H200")], idle, loaded.read_text())
    assert read_answers(loaded.read_text()) != read_answers(idle)
    assert read_answers(record(tool.folder, archive)) == read_answers(loaded.read_text())
    assert read_answers(record(tool.folder, f"{archive},idle")) == read_answers(idle)


def test_the_machine_is_saved_without_its_secrets(tmp_path):
    root = Sysroot(tmp_path / "root")
    root.pci("0000:00:01.0", "0000:01:00.0", numa_node=1, max_link_width=16, config="private")
    root.write("sys/devices/system/cpu/cpu0/cache/index2/size", "2048K")
    variables = {"NCCL_ALGO": "Ring", "NVIDIA_API_KEY": "hush", "DATABASE": "hush"}
    assert script(tmp_path, "machine.py", ".", root.path, **variables).wait(60) == 0

    text = (tmp_path / "machine.json").read_text()
    machine = json.loads(text)
    assert machine["environment"]["NCCL_ALGO"] == "Ring" and "hush" not in text
    assert any(path.endswith("fake_cuda/libcuda.so.1") for path in machine["libraries"])
    (attributes,) = machine["cuda_attributes"]
    assert attributes["1"] == {"code": 0, "value": 1024} and attributes["199"]["code"] == 1
    device = (tmp_path / "sysroot/sys/bus/pci/devices/0000:01:00.0").resolve()
    assert device.parent == tmp_path / "sysroot/sys/devices/pci0000:00/0000:00:01.0"
    assert {path.name for path in device.iterdir()} == {"numa_node", "max_link_width"}
    assert (tmp_path / "sysroot/sys/devices/system/cpu/cpu0/cache/index2/size").exists()


@needs_jax
@pytest.mark.parametrize("release", JAX_BIN)
def test_what_xla_does_is_saved(tmp_path, release):
    parts = ["programs", "launches", "refusals", "profiles", "rates"]
    command = [JAX_BIN[release] / "python3", CAPTURE / "jax_behaviour.py", "cpu", tmp_path, *parts]
    subprocess.run(command, check=True, timeout=200)
    saved = {part: json.loads((tmp_path / f"{part}.json").read_text()) for part in parts}

    assert saved["programs"]["product"]["cost"]["flops"] == 2 * 32**3
    assert saved["programs"]["donated_step"]["memory"]["alias_size_in_bytes"] == 4 * 32**2
    for name in ("product", "convolution", "attention", "donated_step"):
        assert saved["programs"][name]["median_s"] > 0
        assert "ENTRY" in (tmp_path / f"{name}.optimised.hlo").read_text()
    loop = saved["launches"]["loop_of_unknown_length"]
    assert 0 < loop["returned_s"] < loop["finished_s"]
    codes = [re.search("[A-Z]+_[A-Z]+", one["error"])[0] for one in saved["refusals"].values()]
    assert codes == [*["INVALID_ARGUMENT"] * 4, "NOT_FOUND"]
    for name in ("graphs_on", "graphs_off", "loop", "copy"):
        assert (tmp_path / f"{name}.xplane.pb").stat().st_size > 1000
    assert [one["flops_per_second"] > 0 for one in saved["rates"].values()] == [True] * 6
