# For speed_targets.py. It is built with the tests, so that it cannot rot.
add_executable(runtime-ratios main.cc memory_ratios.cc ratio.cc scaling_ratios.cc stream_ratios.cc)
target_link_libraries(runtime-ratios PRIVATE xla_dev_tool)

if(XLA_DEV_HAS_PJRT)
  add_executable(plugin-ratios plugin_overhead.cc ratio.cc)
  target_link_libraries(plugin-ratios PRIVATE xla_dev_tool xla_dev_pjrt_header)
  target_compile_definitions(plugin-ratios PRIVATE XLA_DEV_CPU_PLUGIN="${XLA_DEV_CPU_PLUGIN}")
endif()

if(XLA_DEV_HAS_GLOO)  # For measure_collectives.py.
  add_executable(bare-gloo bare_gloo.cc)
  target_link_libraries(bare-gloo PRIVATE xla_dev_gloo Threads::Threads)
endif()
