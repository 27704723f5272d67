xla_dev_layer(reports
  SOURCES bench/case_result.cc formats/chrome_trace.cc input/csv_cells.cc model/document.cc formats/prometheus.cc stats/histogram.cc formats/json.cc
          bench/json_report.cc input/json_visitor.cc formats/junit.cc formats/markdown.cc model/quantity.cc model/params.cc
          stats/pooled_variance.cc bench/report.cc
          input/report_visitor.cc bench/rows.cc formats/csv.cc stats/shift.cc stats/statistics.cc formats/text.cc bench/terminal_report.cc
  PUBLIC xla_dev_system absl::time nlohmann_json::nlohmann_json)
target_include_directories(xla_dev_reports SYSTEM PRIVATE ${XLA_DEV_BOOST_HEADERS})

xla_dev_layer(check_reports
  SOURCES check/check_json.cc check/check_kind.cc check/check_report.cc check/check_text.cc check/check_views.cc check/fleet/fleet.cc
          check/fleet/fleet_hosts.cc check/fleet/fleet_json.cc check/fleet/fleet_outliers.cc check/fleet/fleet_report.cc check/fleet/fleet_text.cc
          check/fleet/fleet_views.cc check/fleet/host_list.cc check/limits.cc check/fleet/node_reports.cc check/prometheus.cc check/fleet/retest.cc
  PUBLIC xla_dev_report_input absl::btree)

xla_dev_layer(compare
  SOURCES gate/comparison_json.cc gate/comparison_text.cc gate/comparison_views.cc gate/costs.cc importers/google_benchmark/csv_run.cc gate/decide.cc
          gate/samples.cc gate/few_runs.cc gate/hidden_cost.cc importers/google_benchmark/json_run.cc gate/judge.cc importers/google_benchmark/repair_json.cc gate/metric.cc
          gate/policy.cc importers/read_run.cc importers/google_benchmark/merge_rows.cc gate/benchmark_verdict.cc importers/run.cc
  PUBLIC xla_dev_report_input)

xla_dev_layer(report_input
  SOURCES input/find_reports.cc input/list_inputs.cc input/report_file.cc input/untag_log.cc
  PUBLIC xla_dev_reports)

xla_dev_layer(present
  SOURCES any_report.cc bench/bench_charts.cc bench/bench_record.cc bench/bench_tables.cc formats/html/document_html.cc formats/html/draw.cc
          report/page.cc bench/read_bench.cc report/read_reports.cc formats/html/scale.cc report/overlay.cc
  PUBLIC xla_dev_check_reports xla_dev_compare)
