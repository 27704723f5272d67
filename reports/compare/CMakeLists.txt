xla_dev_layer(compare
  SOURCES comparison_json.cc comparison_text.cc comparison_views.cc costs.cc csv_run.cc decide.cc
          evidence.cc few_runs.cc hidden_cost.cc json_run.cc judge.cc mend_json.cc metric.cc
          policy.cc read_run.cc row_folder.cc ruling.cc run.cc
  PUBLIC xla_dev_report_input)
