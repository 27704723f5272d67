"""Made-up trees for `check --sysroot`."""

import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

COUNTERS = ["link_downed", "symbol_error", "port_rcv_errors"]
DOWN = {"state": "1: DOWN", "phys_state": "2: Polling", "rate": "10 Gb/sec (4X SDR)"}
SLOW = {"rate": "100 Gb/sec (1X NDR)"}


def address(device):
    """Of the fake driver's device."""
    return f"fa4e:{26 + device:02x}:00.0"


def xid(number, device=1, text="pid=7, name=python, Ch 00000008"):
    return f"NVRM: Xid (PCI:{address(device)[:-2]}): {number}, {text}"


@dataclass
class Sysroot:
    path: Path

    def __post_init__(self):
        self.reboot()

    def reboot(self):
        self.log("Linux version 6.1")
        self.write("proc/sys/kernel/random/boot_id", uuid.uuid4())

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(f"{text}\n")

    def log(self, *texts):
        """A record a second."""
        records = (f"4,{i},{i * 10**6},-;{text}" for i, text in enumerate(texts))
        self.write("dev/kmsg", "\n".join(records))

    def port(self, number, **files):
        sound = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "InfiniBand"}
        for name, text in {
            **sound,
            "rate": "400 Gb/sec (4X NDR)",
            **dict.fromkeys(COUNTERS, 9),
            **files,
        }.items():
            folder = "counters/" if name in COUNTERS else ""
            self.write(f"sys/class/infiniband/mlx5_{number}/ports/1/{folder}{name}", text)

    def remove_adapter(self, number):
        shutil.rmtree(self.path / f"sys/class/infiniband/mlx5_{number}")

    def pci(self, *chain, **files):
        """The last of `chain` is the device, and the others are the bridges above it."""
        folder = "sys/devices/pci0000:00/" + "/".join(chain)
        for name, text in files.items():
            if name.startswith("aer_"):
                text = f"Receiver Error 0\nTOTAL_ERR_{name[8:].upper()} {text}"
            self.write(f"{folder}/{name}", text)
        link = self.path / "sys/bus/pci/devices" / chain[-1]
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(self.path / folder)

    @property
    def record(self):
        return self.path / "record.json"

    def flags(self):
        return f"--sysroot {self.path} --state {self.record}"
