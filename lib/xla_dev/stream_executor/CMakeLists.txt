xla_dev_layer(stream_executor
  SOURCES completion_thread.cc event.cc fixed_kernels.cc health_monitor.cc platform.cc stream.cc stream_executor.cc
          thread_role.cc trace_log.cc tracer.cc
  PUBLIC xla_dev_base)
