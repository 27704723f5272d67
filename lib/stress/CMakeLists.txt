xla_dev_layer(stress
  SOURCES ledger.cc player.cc stress.cc
  PUBLIC xla_dev_jit xla_dev_system)
