xla_dev_layer(present
  SOURCES any_report.cc bench_charts.cc bench_record.cc bench_tables.cc document_html.cc draw.cc
          page.cc read_bench.cc read_reports.cc scale.cc several.cc
  PUBLIC xla_dev_check_reports xla_dev_compare)
