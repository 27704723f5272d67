xla_dev_layer(report_input
  SOURCES find_reports.cc list_inputs.cc report_file.cc untag_log.cc
  PUBLIC xla_dev_reports)
