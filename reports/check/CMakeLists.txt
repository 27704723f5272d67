xla_dev_layer(check_reports
  SOURCES check_json.cc check_kind.cc check_report.cc check_text.cc fleet.cc fleet_outliers.cc
          fleet_output.cc fleet_report.cc host_list.cc limits.cc node_reports.cc prometheus.cc
  PUBLIC xla_dev_reports
  PRIVATE absl::time)
