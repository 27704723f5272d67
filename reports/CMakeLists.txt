# What reads and judges large inputs.
xla_dev_unit(readers -O1
  SOURCES check/fleet/fleet.cc check/fleet/node_reports.cc check/fleet/retest.cc
          gate/benchmark_verdict.cc gate/decide.cc gate/few_runs.cc
          gate/hidden_cost.cc gate/judge.cc policy/metric.cc gate/samples.cc
          importers/google_benchmark/csv_run.cc importers/google_benchmark/json_run.cc
          importers/google_benchmark/merge_rows.cc importers/google_benchmark/repair_json.cc
          importers/asv.cc importers/benchmark_action.cc importers/hyperfine.cc importers/importer.cc importers/nvbench.cc
          importers/pytest_benchmark.cc importers/read_run.cc importers/run.cc
          input/csv_cells.cc input/find_reports.cc
          input/json_visitor.cc input/list_inputs.cc input/report_file.cc
          input/untag_log.cc model/context.cc model/document.cc model/quantity.cc stats/change_points.cc stats/histogram.cc
          history/blame.cc history/environments.cc history/find_steps.cc history/history.cc
          history/levels.cc history/run_set.cc history/series.cc
          stats/shift.cc stats/statistics.cc
  LINK PkgConfig::re2 PkgConfig::zlib absl::btree absl::time nlohmann_json::nlohmann_json)
target_include_directories(xla_dev_readers SYSTEM PRIVATE ${XLA_DEV_BOOST_HEADERS})

xla_dev_unit(reports -Og
  SOURCES any_report.cc bench/charts.cc bench/report.cc bench/report_json.cc bench/tables.cc bench/text.cc
          bench/views.cc check/check_json.cc check/check_kind.cc check/check_report.cc
          check/check_text.cc check/check_views.cc check/fleet/fleet_differences.cc
          check/fleet/fleet_hosts.cc check/fleet/fleet_json.cc check/fleet/fleet_network.cc
          check/fleet/fleet_outliers.cc
          check/fleet/fleet_report.cc check/fleet/fleet_text.cc check/fleet/fleet_views.cc
          check/fleet/host_list.cc check/limits.cc
          formats/chrome_trace.cc
          formats/csv.cc formats/html/document_html.cc formats/html/draw.cc formats/html/scale.cc
          formats/json.cc formats/junit.cc formats/markdown.cc formats/prometheus.cc formats/text.cc
          gate/comparison_json.cc gate/shards.cc gate/comparison_text.cc gate/comparison_views.cc policy/policy.cc
          input/settings_file.cc report/page.cc report/read_reports.cc report/charts.cc
          history/accept.cc history/history_json.cc history/history_text.cc history/judge_history.cc
          history/history_views.cc
  LINK PkgConfig::glib-2.0 PkgConfig::re2 PkgConfig::zlib absl::btree absl::time nlohmann_json::nlohmann_json)
