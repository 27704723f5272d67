xla_dev_layer(base
  SOURCES affinity.cc files.cc host_buffer.cc host_resources.cc input_file.cc pattern.cc status.cc
          text.cc thread_pool.cc units.cc
  PUBLIC absl::any_invocable absl::cleanup absl::flat_hash_map absl::flat_hash_set
         absl::function_ref
         absl::inlined_vector absl::status absl::statusor absl::strings fmt::fmt Threads::Threads
  PRIVATE Iconv::Iconv $<BUILD_INTERFACE:Eigen3::Eigen>)
