xla_dev_layer(reports
  SOURCES case_result.cc csv_cells.cc csv_report.cc document.cc histogram.cc json.cc json_report.cc
          json_visitor.cc junit.cc markdown.cc params.cc report_visitor.cc rows.cc shift.cc
          statistics.cc table.cc terminal_report.cc
  PUBLIC xla_dev_base nlohmann_json::nlohmann_json
  PRIVATE Boost::headers)

add_subdirectory(check)
add_subdirectory(compare)
