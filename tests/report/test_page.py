"""Opens the pages in headless Chromium. XLA_DEV_TEST_SHOTS names a folder for screenshots."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from stored import AWKWARD, KINDS, load, stored, with_awkward_text, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

INSPECTOR = Path(__file__).with_name("inspector.html").read_text()


def chromium(folder, *words, dark):
    command = [CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars"]
    command += ["--disable-background-networking", "--allow-file-access-from-files"]
    command += [f"--user-data-dir={folder / 'profile'}"]
    command += [f"--blink-settings=preferredColorScheme={0 if dark else 1}"]
    return subprocess.run([*command, *words], capture_output=True, text=True, timeout=300).stdout


def look_at(folder, names, width, dark=False):
    frames = "".join(f'<iframe src="{name}.html" width="{width}"></iframe>' for name in names)
    (folder / "frames.html").write_text(frames + INSPECTOR)
    dom = chromium(folder, "--dump-dom", (folder / "frames.html").as_uri(), dark=dark)
    for name in names if "XLA_DEV_TEST_SHOTS" in os.environ else []:
        shot = Path(os.environ["XLA_DEV_TEST_SHOTS"]) / f"{name}-{width}.png"
        words = [f"--screenshot={shot}", f"--window-size={width},4000"]
        chromium(folder, *words, (folder / f"{name}.html").as_uri(), dark=dark)
    seen = json.loads(html.unescape(re.search('id="result">(.*?)</pre>', dom, re.DOTALL)[1]))
    return dict(zip(names, seen, strict=True))


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


@pytest.mark.parametrize(("width", "dark"), [(1200, False), (360, True)])
def test_every_page_fits_and_reads(tool, width, dark):
    for kind in KINDS:
        tool.run(f"report --out {kind}.html", stored(kind))
    for day in range(1, 4):
        report = load("bench")
        report["context"]["date"] = f"2026-01-0{day}T00:00:00+00:00"
        write(tool.folder / f"days/{day}.json", report)
    tool.run("report days --out trend.html")
    tool.run("report days/1.json days/2.json --out overlay.html")
    tool.run("bench streams recovery --quick --out fresh.html")

    pages = look_at(tool.folder, [*KINDS, "trend", "overlay", "fresh"], width, dark)
    for name, page in pages.items():
        assert page["needs"] <= page["width"], name
        assert (page["cut"], page["covered"], page["mute"], page["foreign"]) == (0, 0, 0, 0), name
        assert page["smallest"] >= 11 and page["touched"] == "block", name
        assert (brightness(page["paper"]) < 50) == dark
        assert abs(brightness(page["paper"]) - brightness(page["ink"])) > 180
        unitless = [text for text in page["labels"] if re.fullmatch(r"[1-9][\d.]*", text)]
        assert page["labels"] and not unitless, name
    sections = [s for s in pages["bench"]["sections"] if s not in ("Warnings", "Skipped", "Notes")]
    assert sections == [
        "Findings", "Streams", "Recovery", "Bandwidth against size", "Latency distributions"
    ]  # fmt: skip
    assert "multi, download" in pages["fresh"]["text"]
    assert load("fleet")["outliers"][0]["host"] in pages["fleet"]["text"]


def test_names_stay_text(tool):
    for kind in KINDS:
        path = write(tool.folder / "<b>.json", with_awkward_text(load(kind)))
        tool.run(f"report --out {kind}.html", path)
    for name, page in look_at(tool.folder, KINDS, 360).items():
        assert AWKWARD in page["text"] and "<b>.json" in page["text"], name
        assert page["foreign"] == 0 and page["needs"] <= page["width"], name
