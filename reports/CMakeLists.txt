xla_dev_layer(reports
  SOURCES case_result.cc csv_report.cc histogram.cc json_report.cc params.cc rows.cc statistics.cc
          table.cc terminal_report.cc
  PUBLIC xla_dev_base
  PRIVATE nlohmann_json::nlohmann_json)
