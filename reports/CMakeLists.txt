xla_dev_layer(reports
  SOURCES case_result.cc chrome_trace.cc csv_cells.cc document.cc gauges.cc histogram.cc json.cc
          json_report.cc json_visitor.cc junit.cc markdown.cc measure.cc params.cc
          pooled_variance.cc report.cc
          report_visitor.cc rows.cc sheet.cc shift.cc statistics.cc table.cc terminal_report.cc
  PUBLIC xla_dev_system absl::time nlohmann_json::nlohmann_json)
target_include_directories(xla_dev_reports SYSTEM PRIVATE ${XLA_DEV_BOOST_HEADERS})

add_subdirectory(check)
add_subdirectory(compare)
add_subdirectory(input)
add_subdirectory(present)
