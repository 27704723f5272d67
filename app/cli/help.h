#pragma once

// What `--help` prints below the flags.
namespace xla_dev {

inline constexpr const char* kFooter = R"(Examples:
  xla-dev bench --quick     measure this machine in a few seconds
  xla-dev list              show the scenarios and their axes
  xla-dev bench --help      show how to measure a step of your own
  xla-dev run model.hlo     run a module that JAX or XLA dumped
  xla-dev report --help     show how to draw a report
  xla-dev gate --help       show how to catch a regression in CI
  xla-dev check --level 2   find out whether this machine's GPUs are sound
  xla-dev stress            try the runtime and the driver with random work and faults

Exit status: 0 all is well, 1 a finding such as a failed case or a regression,
2 bad usage or input, or nothing to run or compare, 3 something could not be settled,
4 the platform or device cannot be used, 128+N ended by signal N.)";

inline constexpr const char* kBenchFooter = R"(Examples:
  xla-dev bench
      Runs every scenario on the default device.
  xla-dev bench streams --set upload=48MiB --set compute=12ms --set download=4k
      Tells whether several streams pay for a step like yours.
  xla-dev bench --hlo model.hlo
      Times your module, and tells whether several streams pay for it.
  xla-dev bench transfer --set bytes=1MiB,64MiB --filter h2d --out transfer.json
      Measures uploads of two sizes.
  xla-dev bench --quick --platform host --out -
      Prints a report as JSON, and nothing else.

Sizes: 4096, 4k, 64MiB, 1.5GB. KiB, MiB, GiB and bare k, M, G are binary; kB, MB, GB decimal.
Times: 50us, 200ms, 1.5s, 2m. `xla-dev list` shows the scenarios and their axes.)";

inline constexpr const char* kRunFooter = R"(Examples:
  xla-dev run model.hlo
      Runs it on random inputs, and writes out0.npy and so on to this folder.
  xla-dev run model.hlo --input x.npy --input w.npy --output-dir results --must-compile

To save a module from JAX:
  open("model.hlo", "w").write(jax.jit(f).lower(*args).as_text("hlo")))";

inline constexpr const char* kGateFooter = R"(Examples:
  xla-dev gate --base old/my_benchmarks --new build/my_benchmarks --out gate.json --out gate.xml
      Gates any Google Benchmark program.
  xla-dev gate --base 'xla-dev bench hlo --platform host --hlo model=old.hlo' \
               --new 'xla-dev bench hlo --platform host --hlo model=new.hlo'
      Tells whether a changed module is slower.

Commands are split into words, with quotes as in a shell, but no shell runs them.
A policy file is JSON: {"rules": [{"match": "^BM_copy", "metric": "throughput", "floor": "5 GB/s"}]})";

inline constexpr const char* kCompareFooter = R"(Examples:
  xla-dev compare before/ after/
      Judges by the spread between the runs in each folder.
  xla-dev compare old.json new.json --threshold 25%
      One process a side proves little, so it exits with 1 only past a threshold that you give.
  xla-dev compare gate.json
      Gives a gate's verdict again, from the samples in its report.)";

inline constexpr const char* kCheckFooter = R"(Examples:
  xla-dev check
      Looks at every GPU for a few seconds.
  xla-dev check --level 3 --strict --expect-devices 8
      Accepts a new machine, or says which card to send back.
  mpirun --map-by ppr:1:node --bind-to none xla-dev check --level 2 --out 'reports/%h-%r-%t.json'
      Writes a report for each node, for xla-dev fleet.

A limits file is JSON: {"link_width": 8, "upload_bandwidth": "10 GB/s", "waive": ["numa"]})";

inline constexpr const char* kFleetFooter = R"(Examples:
  xla-dev fleet reports/ --hosts hosts.txt
      Names the hosts that failed, stand out or are missing.
  xla-dev fleet reports/ --write-limits measured.json
      Saves the healthy devices' figures, for xla-dev check --limits.)";

inline constexpr const char* kReportFooter = R"(Examples:
  xla-dev report run.json --out page.html
      Draws any report, or one of a Google Benchmark program, as one file that works offline.
  xla-dev report before.json after.json --out page.html
      Overlays up to six reports.
  xla-dev report nightly/ --out trend.html --out trend.csv
      Shows each figure against the date, and puts all rows into one table.

The exit status says whether the files were written, whatever the reports' verdicts are.)";

}  // namespace xla_dev
