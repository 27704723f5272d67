xla_dev_layer(checks
  SOURCES basic_probes.cc burn_in.cc crew.cc dossier.cc examination.cc health_watch.cc
          inspection.cc judge_burn_in.cc judge_health.cc judge_limits.cc
          judge_node.cc judge_speed.cc
          judge_together.cc load_probes.cc prober.cc ranks.cc
  PUBLIC xla_dev_check_reports xla_dev_scenarios)
