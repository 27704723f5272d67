"""No output has a secret, or the home folder."""

import csv
import json
import os
import shlex
import xml.dom.minidom

import pytest
from comparing import save, scripted
from conftest import parse_report
from nightly import nights

FORMATS = ["json", "md", "html", "csv", "xml", "prom"]


def outputs(tool, line, *words, status, **variables):
    summary = tool.folder / "summary"
    environment = {**os.environ, "GITHUB_STEP_SUMMARY": str(summary), **variables}
    outs = [f"--out=out.{kind}" for kind in FORMATS]
    run = tool.run(line, *words, *outs, status=status, env=environment)
    files = {kind: (tool.folder / f"out.{kind}").read_text() for kind in FORMATS}
    parse_report(files["json"])
    xml.dom.minidom.parseString(files["xml"])
    assert len(list(csv.reader(files["csv"].splitlines()))) > 1
    return "\n".join([run.stdout, run.stderr, summary.read_text(), *files.values()])


@pytest.mark.parametrize(
    "secret",
    [
        "made-up-4f9a",
        "Zq_*4f9a*_|Zq",
        "Zq\"4f9a\\<&'>@Zq",
        "Zq 4f9a Zq",
        "Zq" + "4f9a" * 300,
        "é€4f9aZq",
        "Zq4f9aZq\\",
    ],
    ids=range(7),
)
def test_a_secret_variable_is_masked_however_a_format_escapes_it(tool, secret):
    failing = shlex.join(
        ["env", f"COPY={secret}", "sh", "-c", 'printf "%s" "no $COPY" >&2; exit 1']
    )
    words = ["--harness=command", "--base=true", "--new", failing]
    text = outputs(tool, "gate", *words, status=1, API_TOKEN=secret)
    assert "4f9a" not in text and "[secret]" in text


@pytest.mark.parametrize(
    "word",
    [
        "DB_PASSWORD=4f9a",
        "--api-key=Zq4f9aZq",
        "--token Zq4f9aZq",
        "-Ddb.password=4f9a",
        "-u ann:Zq4f9aZq",
        "'X-Api-Key: Zq4f9aZq'",
        "'host=a password=Zq4f9aZq'",
        """'{"token": "Zq4f9aZq"}' """,
        "https://ann:Zq/4f9a@example.invalid/",
        "postgres://ann:4f9a@example.invalid/db",
        "https://Zq4f9aZqZqZqZqZqZq@example.invalid/a.git",
        "'https://example.invalid/?a=1&access_token=4f9a'",
        "'Authorization: Bearer Zq4f9aZq'",
    ],
)
def test_a_secret_that_only_the_command_has_is_masked(tool, word):
    words = ["--harness=command", "--base=true", f"--new=false {word}"]
    text = outputs(tool, "gate", *words, status=1)
    assert "4f9a" not in text and "[secret]" in text


def test_both_ends_of_a_secret_that_a_program_has_shortened_are_masked(tool):
    (tool.folder / "job").write_text("echo \"assert 'ab4f9aZq...Zq4f9acd'\" >&2; exit 1")
    words = ["--harness=command", "--base=true", "--new=sh job"]
    text = outputs(tool, "gate", *words, status=1, A_TOKEN="ab4f9aZq123Zq4f9acd")
    assert "4f9a" not in text and "[secret]" in text


def test_an_accepted_step_keeps_its_secret_out_of_the_policy(tool):
    nights(tool, **{"fetch https://ann:Zq4f9aZq@example.invalid/": [1] * 8 + [2] * 8})
    tool.run("history runs --policy p.json --accept")
    tool.run("history runs --policy p.json")
    assert "4f9a" not in (tool.folder / "p.json").read_text()


def test_what_only_looks_like_a_secret_stays(tool):
    names = [
        "sort/Key=I32",
        "decode[token=word]",
        "MAX_TOKENS=4096",
        "a --pad-token=none --token-budget=unlimited",
        "TOKEN_FILE=a.txt",
        "x.1234567",
    ]
    program = scripted(tool, "base", dict.fromkeys(names, 100))
    weak = {"A_PASSWORD": "comparisons", "B_PASSWORD": "1234567", "C_TOKEN": "true"}
    outputs(tool, "gate", "--base", program, "--new", program, status=0, **weak)
    report = json.loads((tool.folder / "out.json").read_text())
    assert sorted(entry["name"] for entry in report["comparisons"]) == sorted(names)


@pytest.mark.parametrize("command", ["compare", "history"])
def test_the_home_folder_is_written_as_a_tilde(tool, command):
    home = "/home/_ann_"
    names = {f"read {home}/a": 1, f"read {home}a/b": 1}
    paths = [save(tool.folder / f"{n}.json", names, date=f"2026-01-0{n}") for n in (1, 2)]
    text = outputs(tool, command, *paths, status=3 * (command == "history"), HOME=home + "/")
    assert "read ~/a" in text and f"{home}a/b" in text and "ann_/" not in text.replace("\\", "")
