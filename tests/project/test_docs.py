"""Runs the commands that the docs show, each page's in turn, as a reader would."""

import os
import re
import shutil
import subprocess

import pytest
from clusters import has_gloo
from conftest import BUILD, FAKE_CUDA, ROOT, module
from histories import write_night
from plugins import JAX_BIN
from repositories import Repository
from stored import rerun, stored
from sysroots import Sysroot

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

# Stand-ins, each for what a test cannot have or wait for. They are scripts of the shell.
STAND_INS = {
    # Shortens the runs, and gives check three GPUs, or the eight that it expects.
    "xla-dev": """
        case " $* " in
          *" --benchmark_"*) ;;
          " bench "*) set -- "$@" --quick --repetitions 2 --min-time 1ms ;;
          " bisect --jax "*) shift 3; set -- bisect $PYTHONS --threshold 900% "$@" ;;
          " bisect --python "*) shift; set -- bisect --threshold 900% "$@" ;;
          " bisect --commits "*) set -- "$@" --repetitions 1 --min-time 1ms --threshold 900% ;;
          " check --program "*)  # On the CPU, which is one device.
            for word; do
              shift
              case $word in
                --duration | --expect-devices) skip=1 ;;
                *) [ -n "$skip" ] || set -- "$@" "$word"; skip= ;;
              esac
            done
            exec "$REAL" "$@" --duration 1s --steps 2 --state /dev/null ;;
          " gate "*) set -- "$@" --repetitions 1 --min-time 1ms --threshold 900% ;;
          *" --level 3 "*) set -- "$@" --duration 1s --memory-share 5% ;;
          *" --level 2 "*) set -- "$@" --memory-share 5% ;;
        esac
        case " $* " in *" --expect-devices 8 "*) n=8 ;; *) n=3 ;; esac
        case " $* " in
          *" --plugin "*) ;;
          " check "*) set -- "$@" --sysroot root --state "record${NODE:-1}-of-$n" ;;
        esac
        [ "$1" != check ] || export LD_LIBRARY_PATH="$FAKE" FAKE_CUDA="devices=$n,node=${NODE:-1}"
        exec "$REAL" "$@"
        """,
    # Launchers run the command for two nodes, without their own options.
    "srun": """
        while [ "$1" != xla-dev ]; do shift; done
        case " $* " in *" --rendezvous "*)  # These two have to run at the same time.
          export WORLD_SIZE=2
          if [ "$2" = check ]; then first="--node-name gpu06" second="--node-name gpu07"; fi
          NODE=7 RANK=1 "$@" --interface lo $second &
          NODE=6 RANK=0 "$@" --interface lo $first && wait $!
          exit
        esac
        for n in 6 7; do
          [ "$2" != check ] || name="--node-name gpu0$n"
          NODE=$n SLURM_PROCID=$((n - 1)) SLURM_STEP_ID=0 "$@" $name || exit
        done
        """,
    "mpirun": 'exec srun "$@"',
    "kubectl": """
        [ "$1" = create ] && exec grep -q 'values: ."gpu0'
        srun xla-dev check --out -
        """,
    "make": "test -x build/my_benchmarks",
    "scontrol": "exit 1",  # No node is bad.
    "conda": '[ "$1" = activate ] || test -f "$4"',
    "cmake": 'exec "$REAL_CMAKE" --install "$REAL_BUILD" "$3" "$4"',
}
# test_install.py and test_bundle.py cover what these do, and the last one is running.
SCRIPTS = ["package", "bundle", "test"]
TRAIN = """import jax
@jax.jit
def train_step(weights):
    return weights * 0.5
train_step(jax.numpy.ones(8))
"""


def name_of(page):
    return str(page.relative_to(ROOT))


def commands_in(page):
    text = page.read_text()
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    if page == ROOT / "README.md":
        blocks += [line + "\n" for line in re.findall(r"\| `(xla-dev .*?)` \|", text)]
    return "".join(blocks)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def lay_out(folder):
    """What the pages suppose their reader to have."""
    for name, text in STAND_INS.items():
        script(folder / "bin" / name, text)
    script(folder / "scripts/xla-dev", 'exec xla-dev "$@"')
    for name in SCRIPTS:
        script(folder / "scripts" / name, f"test -x '{ROOT}/scripts/{name}'")
    script(folder / "build/bundle/scripts/validate-gpu", f"test -x '{ROOT}/scripts/validate-gpu'")
    script(folder / "build/xla-dev", 'exec xla-dev "$@"')
    for side in ("old", "build"):
        planted = f"exec '{BUILD}/tests/planted' --benchmark_filter=compute \"$@\""
        script(folder / side / "my_benchmarks", planted)
    (folder / "build/tests").symlink_to(BUILD / "tests")
    for name in ("tests", "deploy", "environment.yml"):
        (folder / name).symlink_to(ROOT / name)
    for name in ("step.hlo", "changed.hlo"):
        shutil.copy(module("t1_add"), folder / name)
    for name in ("step.mlir", "changed.mlir"):
        shutil.copy(ROOT / "tests/data/programs/train/module.mlir", folder / name)
    shutil.copytree(ROOT / "tests/data/programs/train", folder / "step/train_step")
    (folder / "train.py").write_text(TRAIN)
    (folder / "step.py").touch()
    for name, release in zip(("old", "new"), JAX_BIN.values()):
        script(folder / name / "bin/python", f"exec '{release}/python' \"$@\"")
    for name, source in (("x", "arg0"), ("w", "arg1")):
        shutil.copy(module("t1_add").with_name(f"{source}.npy"), folder / f"{name}.npy")
    for name in ("after.json", "after/1.json"):
        rerun(folder / name)
    for name in ("before.json", "before/1.json"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(stored("bench"), folder / name)
    for night in range(5):
        write_night(folder / "nightly", night, {"BM_zip": 100})
    repository = Repository.create(folder)
    repository.git("add", "build/my_benchmarks")
    repository.git("commit", "--message=The benchmarks")
    repository.git("tag", "v1.4")
    repository.git("commit", "--allow-empty", "--message=A later commit")
    repository.git("switch", "--create", "change")
    repository.git("commit", "--allow-empty", "--message=A change")
    Sysroot(folder / "root")
    (folder / "FILES").touch()
    (folder / "hosts.txt").write_text("gpu[06-07]\n")


@pytest.mark.parametrize("page", [p for p in PAGES if commands_in(p)], ids=name_of)
def test_the_commands_of_a_page_work_in_turn(page, tmp_path):
    commands = commands_in(page)
    if re.search("xla-dev check|FAKE_CUDA", commands) and not (FAKE_CUDA / "libcuda.so.1").exists():
        pytest.skip("this build has no CUDA back end")
    if re.search("--plugin|--program|\\.mlir", commands) and not (BUILD / "plugins").exists():
        pytest.skip("this build has no plug-in")
    if re.search("--python|--jax|xla-dev profile", commands) and not JAX_BIN["newest"].exists():
        pytest.skip("scripts/test could not install JAX")
    if "--rendezvous" in commands and not has_gloo:
        pytest.skip("this build has no Gloo")
    if "--rendezvous" in commands and not (FAKE_CUDA / "libnccl.so.2").exists():
        pytest.skip("the fake NCCL needs nccl.h")
    lay_out(tmp_path)
    environment = {
        **os.environ,
        "PATH": f"{tmp_path}/bin:{JAX_BIN['newest']}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / ".cache"),
        "FAKE": str(FAKE_CUDA),
        "PYTHONS": " ".join(f"--python {one}/python" for one in JAX_BIN.values()),
        "REAL": str(BUILD / "xla-dev"),
        "REAL_BUILD": str(BUILD),
        "REAL_CMAKE": shutil.which("cmake"),
    }
    result = subprocess.run(
        ["bash", "-exc", commands], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_the_files_that_a_page_names_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)
    for path in re.findall(r"`((?:app|cmake|lib|reports|scenarios|scripts|tests)/[\w./-]+)`", text):
        assert (ROOT / path).exists(), path


def test_the_index_links_to_every_page():
    index = ROOT / "docs/README.md"
    linked = {index.parent / file for file in re.findall(r"\]\(([^)#]*)", index.read_text())}
    assert set(index.parent.rglob("*.md")) - {index} <= linked
