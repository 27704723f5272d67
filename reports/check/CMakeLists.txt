xla_dev_layer(check_reports
  SOURCES check_json.cc check_kind.cc check_report.cc check_text.cc check_views.cc fleet.cc
          fleet_hosts.cc fleet_json.cc fleet_outliers.cc fleet_report.cc fleet_text.cc
          fleet_views.cc host_list.cc limits.cc node_reports.cc prometheus.cc retest.cc
  PUBLIC xla_dev_report_input absl::btree)
