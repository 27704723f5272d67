"""Made-up captures of nvidia-smi, for the fake NVML to replay."""

from xml.etree import ElementTree as ET

SOUND = {
    "serial": "0001",
    "gpu_recovery_action": "None",
    "mig_mode/current_mig": "Disabled",
    "c2c_mode": "Disabled",
    "pci/pci_gpu_link_info/pcie_gen/max_link_gen": "5",
    "pci/pci_gpu_link_info/pcie_gen/max_device_link_gen": "5",
    "pci/pci_gpu_link_info/link_widths/max_link_width": "16x",
    "pci/pci_gpu_link_info/link_widths/current_link_width": "16x",
    "pci/replay_counter": "100",
    "fabric/state": "N/A",
    "fabric/status": "N/A",
    "fabric/health/bandwidth": "N/A",
    "clocks_event_reasons/clocks_event_reason_gpu_idle": "Active",
    "ecc_mode/current_ecc": "Enabled",
    "ecc_errors/volatile/dram_correctable": "0",
    "ecc_errors/volatile/dram_uncorrectable": "0",
    "ecc_errors/channel_repair_pending": "No",
    "remapped_rows/remapped_row_unc": "0",
    "temperature/gpu_temp": "30 C",
    "temperature/gpu_temp_tlimit": "57 C",
    "gpu_power_readings/instant_power_draw": "100 W",
    "gpu_power_readings/current_power_limit": "700 W",
    "gpu_power_readings/default_power_limit": "700 W",
    "max_clocks/sm_clock": "1900 MHz",
}
WIDTH = "pci/pci_gpu_link_info/link_widths/current_link_width"
IN_FABRIC = {"fabric/state": "Completed", "fabric/status": "Success"}


def card(name, changes=None):
    return {"product_name": name, **SOUND, **(changes or {})}


def as_xml(*cards):
    log = ET.Element("nvidia_smi_log")
    ET.SubElement(log, "driver_version").text = "580.1"
    for slot, entries in enumerate(cards):
        gpu = ET.SubElement(log, "gpu")
        for path, value in {"pci/pci_bus_id": f"0000FA4E:{26 + slot:02X}:00.0", **entries}.items():
            element = gpu
            for name in path.split("/"):
                found = element.find(name)
                element = ET.SubElement(element, name) if found is None else found
            element.text = value
    return ET.tostring(log, encoding="unicode")


def replay(tool, *cards):
    """Gives the fake driver's setting."""
    (tool.folder / "capture.xml").write_text(as_xml(*cards))
    return "capture=capture.xml"


# The form that `nvidia-smi -q` prints, whose names differ from those of its XML.
TEXT_CARD = """\
GPU 0000FA4E:{bus:02X}:00.0
    Product Name                    : NVIDIA A10
    Serial Number                   : {bus}
    PCI
        Bus Id                      : 0000FA4E:{bus:02X}:00.0
        GPU Link Info
            PCIe Generation
                Max                 : 4
                Device Max          : 4
            Link Width
                Max                 : 16x
                Current             : 16x
        Replays Since Reset         : 0
    Clocks Event Reasons
        HW Slowdown                 : {power_brake}
            HW Power Brake Slowdown : {power_brake}
    ECC Mode
        Current                     : Enabled
    ECC Errors
        Volatile
            DRAM Correctable        : 0
            DRAM Uncorrectable      : 0
    Remapped Rows
        Uncorrectable Error         : 0
        Pending                     : {remap_pending}
        Remapping Failure Occurred  : No
    Temperature
        GPU Current Temp            : 30 C
        GPU Slowdown Temp           : 90 C
"""


def as_text(*cards):
    """Each card is given as the fields of TEXT_CARD in which it differs from a sound one."""
    sound = {"power_brake": "Not Active", "remap_pending": "No"}
    sections = [TEXT_CARD.format(bus=26 + slot, **sound | one) for slot, one in enumerate(cards)]
    return "Driver Version : 580.1\n" + "\n".join(sections)
