xla_dev_layer(host
  SOURCES host_executor.cc host_kernels.cc host_platform.cc host_stream.cc
  PUBLIC xla_dev_stream_executor)
