xla_dev_layer(system
  SOURCES channel.cc command_line.cc filter.cc stop_signal.cc subprocess.cc
  PUBLIC xla_dev_base)
