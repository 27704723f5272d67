# What reads and judges large inputs.
xla_dev_unit(readers -O1
  SOURCES check/fleet/fleet.cc check/fleet/node_reports.cc
          gate/decide.cc gate/judge.cc gate/samples.cc gate/side_rules.cc
          history/blame.cc history/environments.cc history/find_steps.cc history/history.cc
          history/levels.cc history/run_set.cc history/series.cc
          importers/asv.cc importers/benchmark_action.cc importers/google_benchmark/csv_run.cc
          importers/google_benchmark/json_run.cc importers/google_benchmark/merge_rows.cc
          importers/hyperfine.cc importers/importer.cc importers/nvbench.cc
          importers/pytest_benchmark.cc importers/read_run.cc importers/run.cc
          input/csv_cells.cc input/find_reports.cc input/json_visitor.cc input/report_file.cc
          input/untag_log.cc model/context.cc model/document.cc model/quantity.cc
          policy/metric.cc stats/shift.cc stats/statistics.cc
  LINK PkgConfig::re2 PkgConfig::zlib absl::btree absl::time nlohmann_json::nlohmann_json)
target_include_directories(xla_dev_readers SYSTEM PRIVATE ${XLA_DEV_BOOST_HEADERS})

xla_dev_other_sources(others readers)
xla_dev_unit(reports -Og
  SOURCES ${others}
  LINK PkgConfig::glib-2.0 PkgConfig::re2 PkgConfig::zlib absl::btree absl::time nlohmann_json::nlohmann_json)
