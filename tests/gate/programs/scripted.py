"""Stands in for a Google Benchmark program, with results and habits that a JSON file dictates.

"times" maps each name to nanoseconds, or to "error", "skip", "crash", "hang" or "vanish", which
begin after "healthy_runs" runs. "slow" gives the factor by which every nth repetition or process is
slower. Every call's arguments are appended to the file's ".log" twin.
"""

import json
import os
import random
import re
import sys
import time

script_path = sys.argv[1]
with open(script_path) as file:  # noqa: PTH123  (pathlib would double the start-up)
    script = json.load(file)
with open(script_path + ".log", "a+") as log:  # noqa: PTH123
    log.write(json.dumps(sys.argv[2:]) + "\n")
    log.seek(0)
    runs = sum("list_tests" not in line for line in log)
flags = dict(w.removeprefix("--benchmark_").split("=", 1) for w in sys.argv[2:] if "=" in w)

time.sleep(script.get("start_up", 0))
print(script.get("banner", ""), end="")
if script.get("version") == "1.7" and flags["min_time"][-1] in "sx":
    sys.exit("The value of flag --benchmark_min_time is expected to be a double")
if script.get("in_container") and "out" in flags:
    sys.exit("invalid file name")
if "list_tests" in flags:
    as_json = flags.get("format") == "json" and "version" not in script
    print(*(["{", "}"] if as_json else script["times"]), sep="\n")
    sys.exit(0)

if runs == 1 and script.get("flood"):
    for _ in range(400):
        os.write(1, b"." * 2**20)
    if os.fstat(1).st_size > 2**28:
        sys.exit("the output is piling up on the disk")
if script.get("leaves_child") and os.fork() == 0:
    os.setsid()
    time.sleep(600)

rows = []
random.seed(f"{script_path[-8:]} {runs}")
for name, outcome in script["times"].items():
    if not re.search(flags["filter"], name):
        continue
    if isinstance(outcome, str) and runs <= script.get("healthy_runs", 0):
        outcome = 100
    if outcome == "crash":
        print("out of luck", file=sys.stderr, flush=True)
        os.kill(os.getpid(), 9)
    elif outcome == "hang":
        time.sleep(600)
    elif outcome == "error":
        rows.append({"name": name, "error_occurred": True, "error_message": "no device"})
    elif outcome == "skip":
        rows.append({"name": name, "skipped": True, "skip_message": "no AVX"})
    elif outcome != "vanish":
        nanos = outcome * random.lognormvariate(0, script.get("scatter", 0.005))
        row = {"name": name, "iterations": 4_000_000 // outcome, "real_time": nanos}
        count = int(flags["repetitions"])
        unit, nth, factor = script.get("slow", ("process", 1, 1))
        for i in range(count):
            is_slow = (runs if unit == "process" else runs * count + i) % nth == 9 % nth
            is_slow &= runs > script.get("slow_after", 0)
            rows.append({**row, "real_time": nanos * (factor if is_slow else 1)})
report = json.dumps({"context": script.get("context", {"num_cpus": 2}), "benchmarks": rows})
if "out" in flags:
    with open(flags["out"], "w") as file:  # noqa: PTH123
        file.write(report[: script.get("cut")])
else:
    print(report)
sys.exit(script.get("exit", 0))
