xla_dev_layer(gate
  SOURCES benchmark_program.cc gate.cc launcher.cc
  PUBLIC xla_dev_compare xla_dev_measure)
