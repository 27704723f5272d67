xla_dev_layer(platforms
  SOURCES platforms.cc
  PUBLIC xla_dev_cuda xla_dev_host xla_dev_jit)
add_library(XlaDev::runtime ALIAS xla_dev_platforms)
