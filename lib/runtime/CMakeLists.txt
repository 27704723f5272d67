xla_dev_layer(runtime
  SOURCES backend.cc caching_allocator.cc local_executable.cc run_options.cc shaped_buffer.cc
          staged_transfer.cc stream_pool.cc thread_pool.cc transfer_manager.cc
  PUBLIC xla_dev_shape xla_dev_stream_executor
  PRIVATE Eigen3::Eigen)
