xla_dev_layer(runtime
  SOURCES backend.cc caching_allocator.cc compile_program.cc deferred_releases.cc executable.cc fast_transfers.cc
          local_executable.cc run_options.cc shaped_buffer.cc side_streams.cc staged_transfer.cc
          stream_pool.cc transfer_manager.cc
  PUBLIC xla_dev_compiler)
