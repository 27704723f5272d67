#!/usr/bin/env python3
"""Saves NVML's raw answers, whose return codes nvidia-smi hides. It only reads.

  nvml.py idle ANSWERS          saves each call's answer, in the form that the fake NVML replays
  nvml.py watch LOG [ANSWERS]   logs power and clocks until it is killed, and saves the answers
                                again whenever a GPU draws more power than before

A line of answers has the GPU's index, the call with its numbers, the return code, and the bytes
behind each pointer.
"""

from __future__ import annotations

import ctypes
import struct
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Optional, Union

# A number, the first contents of what a pointer leads to, or a null pointer.
Argument = Optional[Union[int, bytes]]

WORD, LONG, TEXT, PCI = bytes(4), bytes(8), bytes(96), bytes(68)
FUNCTION_NOT_FOUND = 13
LINKS = range(18)
FIELDS = range(1, 300)
FIELDS_OF_A_LINK = {*range(161, 167), 171, 172, *range(201, 226)}
INSTANT_POWER = 186
XID_EVENTS = 8


def versioned(size: int, version: int = 1) -> bytes:
    return struct.pack("I", size | version << 24).ljust(size, b"\0")


def field(number: int, link: int = 0) -> bytes:
    return struct.pack("II32x", number, link)


def queries() -> Iterator[tuple[str, list[Argument]]]:
    """Each nvmlDeviceGet function that xla-dev calls, with what follows the device."""
    for name in [
        "MaxPcieLinkGeneration",
        "MaxPcieLinkWidth",
        "GpuMaxPcieLinkGeneration",
        "CurrPcieLinkGeneration",
        "CurrPcieLinkWidth",
        "PcieReplayCounter",
        "PowerUsage",
        "EnforcedPowerLimit",
        "C2cModeInfoV",
        "PowerManagementDefaultLimit",
        "RetiredPagesPendingStatus",
        "UnrepairableMemoryFlag_v1",
    ]:
        yield name, [WORD]
    for name in ("Name", "UUID", "Serial", "VbiosVersion"):
        yield name, [TEXT, len(TEXT)]
    yield "PciInfo_v3", [PCI]
    yield "MemoryInfo", [bytes(24)]
    yield "CpuAffinity", [128, 128 * LONG]
    yield "CurrentClocksEventReasons", [LONG]
    yield "CurrentClocksThrottleReasons", [LONG]
    yield "Temperature", [0, WORD]
    yield "TemperatureV", [versioned(12)]
    yield "TemperatureThreshold", [1, WORD]
    yield "MarginTemperature", [versioned(8)]
    yield "ComputeRunningProcesses_v3", [WORD, None]
    yield "EccMode", [WORD, WORD]
    yield "MigMode", [WORD, WORD]
    yield "RemappedRows", [WORD, WORD, WORD, WORD]
    yield "SramEccErrorStatus", [versioned(104)]
    yield "RepairStatus", [versioned(12)]
    yield "GpuFabricInfo", [bytes(28)]
    yield "GpuFabricInfoV", [versioned(36, version=2)]
    for clock in range(3):
        yield "ClockInfo", [clock, WORD]
        yield "MaxClockInfo", [clock, WORD]
    for kind in range(2):
        yield "TotalEccErrors", [kind, 0, LONG]
        yield "RetiredPages", [kind, WORD, LONG]
    for link in LINKS:
        yield "NvLinkState", [link, WORD]
        yield "NvLinkRemoteDeviceType", [link, WORD]
        yield "NvLinkRemotePciInfo_v2", [link, PCI]
        for counter in range(4):
            yield "NvLinkErrorCounter", [link, counter, LONG]


class Gpu:
    def __init__(self, nvml: ctypes.CDLL, index: int) -> None:
        self.nvml, self.index, self.handle = nvml, index, ctypes.c_void_p()
        self.code = nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(self.handle))

    def get(self, name: str, *arguments: Argument) -> tuple[int, list[bytes]]:
        passed = [
            ctypes.create_string_buffer(one, len(one)) if isinstance(one, bytes) else one
            for one in arguments
        ]
        function = getattr(self.nvml, f"nvmlDeviceGet{name}", None)
        code = function(self.handle, *passed) if function else FUNCTION_NOT_FOUND
        return code, [bytes(one) for one in passed if isinstance(one, ctypes.Array)]

    def number(self, name: str, *arguments: Argument) -> int | None:
        code, outputs = self.get(name, *arguments, LONG)
        return None if code else int.from_bytes(outputs[0], sys.byteorder)

    def instant_milliwatts(self) -> int | None:
        code, (answer,) = self.get("FieldValues", 1, field(INSTANT_POWER))
        own_code, milliwatts = struct.unpack_from("II", answer, offset=28)
        return None if code or own_code else int(milliwatts)

    def listen_for_xids(self) -> int:
        events = ctypes.c_void_p()
        if code := self.nvml.nvmlEventSetCreate(ctypes.byref(events)):
            return int(code)
        code = self.nvml.nvmlDeviceRegisterEvents(self.handle, ctypes.c_uint64(XID_EVENTS), events)
        self.nvml.nvmlEventSetFree(events)
        return int(code)

    def answers(self) -> list[str]:
        def line(call: list[object], code: int, outputs: list[bytes]) -> str:
            columns = [self.index, " ".join(map(str, call)), code, *map(bytes.hex, outputs)]
            return "\t".join(map(str, columns)) + "\n"

        lines = [line(["nvmlDeviceGetHandleByIndex_v2"], self.code, [])]
        if self.code:
            return lines
        for name, arguments in queries():
            numbers = [one for one in arguments if isinstance(one, int)]
            lines.append(line([f"nvmlDeviceGet{name}", *numbers], *self.get(name, *arguments)))
        for number in FIELDS:
            for link in LINKS if number in FIELDS_OF_A_LINK else [0]:
                answer = self.get("FieldValues", 1, field(number, link))
                lines.append(line(["nvmlDeviceGetFieldValues", number, link], *answer))
        return [*lines, line(["nvmlDeviceRegisterEvents", XID_EVENTS], self.listen_for_xids(), [])]


def open_gpus() -> list[Gpu]:
    nvml, count = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_uint()
    if code := nvml.nvmlInit_v2() or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)):
        sys.exit(f"NVML did not start: error {code}")
    return [Gpu(nvml, index) for index in range(count.value)]


def save(path: Path, answers: dict[int, list[str]]) -> None:
    """A kill leaves the last whole file."""
    draft = path.with_suffix(".draft")
    draft.write_text("".join(line for lines in answers.values() for line in lines))
    draft.replace(path)


def watch(log: Path, loaded: Path | None) -> None:
    gpus = [gpu for gpu in open_gpus() if not gpu.code]
    highest = {gpu.index: gpu.number("PowerUsage") or 0 for gpu in gpus}
    answers: dict[int, list[str]] = {}

    def save_loaded(gpu: Gpu, path: Path) -> None:
        answers[gpu.index] = gpu.answers()
        save(path, answers)

    # A thread saves the answers, so that the log has no gaps.
    with log.open("w", buffering=1) as out, ThreadPoolExecutor(1) as saver:
        saving = None
        out.write("time\tgpu\tmilliwatts\tinstant_milliwatts\tcore_mhz\tmemory_mhz\treasons\n")
        while True:
            for gpu in gpus:
                milliwatts, reasons = map(gpu.number, ("PowerUsage", "CurrentClocksEventReasons"))
                if reasons is None:
                    reasons = gpu.number("CurrentClocksThrottleReasons")
                clocks = [gpu.number("ClockInfo", clock) for clock in (1, 2)]
                power = milliwatts, gpu.instant_milliwatts()
                print(f"{time.time():.3f}", gpu.index, *power, *clocks, reasons, sep="\t", file=out)
                is_free = saving is None or saving.done()
                if loaded and is_free and milliwatts and milliwatts > 1.05 * highest[gpu.index]:
                    highest[gpu.index] = milliwatts
                    saving = saver.submit(save_loaded, gpu, loaded)
            time.sleep(0.1 - time.time() % 0.1)


if __name__ == "__main__":
    mode, paths = sys.argv[1:2], [Path(word) for word in sys.argv[2:]]
    if mode == ["idle"] and len(paths) == 1:
        save(paths[0], {gpu.index: gpu.answers() for gpu in open_gpus()})
    elif mode == ["watch"] and len(paths) in (1, 2):
        watch(paths[0], paths[1] if paths[1:] else None)
    else:
        sys.exit(__doc__)
