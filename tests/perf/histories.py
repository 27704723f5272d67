"""Made-up nightly runs with known steps, for the tests and the measurements of `history`."""

import hashlib
import json
import random
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any


def commit_of(night: int) -> str:
    return hashlib.sha1(str(night).encode()).hexdigest()


def write_night(folder: Path, night: int, times: dict[str, float], **context: Any) -> Path:
    """As Google Benchmark would, on a runner with a new name. The file's name tells no order."""
    date = datetime(2026, 1, 1) + timedelta(days=night)
    context = {
        "date": f"{date.isoformat()}+00:00",
        "host_name": f"runner-{night}",
        "num_cpus": 4,
        "commit": commit_of(night),
        **context,
    }
    rows = [
        {
            "name": name,
            "family_index": index,
            "per_family_instance_index": 0,
            "run_name": name,
            "run_type": "iteration",
            "repetitions": 1,
            "repetition_index": 0,
            "threads": 1,
            "iterations": 1000,
            "real_time": time,
            "cpu_time": time,
            "time_unit": "ns",
        }
        for index, (name, time) in enumerate(times.items())
    ]
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"context": context, "benchmarks": rows})
    path = folder / f"run_{hashlib.sha1(text.encode()).hexdigest()[:12].upper()}.json"
    path.write_text(text)
    return path


def write_noisy_history(
    folder: Path, seed: int, benchmarks: int, nights: int, size: float, strays: float = 0.02
) -> dict[str, int]:
    """With 3% noise. Every fourth benchmark gets a step of `size`. Returns their nights."""
    draw = random.Random(seed)
    names = [f"BM_case/{i}" for i in range(benchmarks)]
    planted = {name: draw.randrange(5, nights - 4) for name in names[::4] if size > 1}
    for night in range(nights):
        times = {}
        for name in names:
            times[name] = 1000 * draw.lognormvariate(0, 0.03)
            times[name] *= size if night >= planted.get(name, nights) else 1
            times[name] *= draw.uniform(1.15, 3) if draw.random() < strays else 1
        write_night(folder, night, times)
    return planted


def score(steps: list[dict[str, Any]], planted: dict[str, int]) -> tuple[int, int]:
    """How many planted steps were placed within one commit, and how many steps are not there."""
    placed = {s["name"] for s in steps if abs(s["index"] - planted.get(s["name"], -9)) <= 1}
    return len(placed), len(steps) - len({s["name"] for s in steps} & planted.keys())
