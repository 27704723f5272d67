# For speed_targets.py. It is built with the tests, so that it cannot rot.
add_executable(runtime-ratios main.cc memory_ratios.cc ratio.cc scaling_ratios.cc stream_ratios.cc)
target_link_libraries(runtime-ratios PRIVATE xla_dev_tool)
