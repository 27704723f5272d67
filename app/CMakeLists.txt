xla_dev_layer(app
  SOURCES bench.cc check.cc compare.cc console.cc device_options.cc devices.cc flags.cc fleet.cc
          gate.cc judging.cc list.cc outputs.cc pacing_options.cc run.cc run_files.cc stress.cc
          time_limit.cc verdict_output.cc
  PUBLIC xla_dev_checks xla_dev_gate xla_dev_platforms xla_dev_scenarios xla_dev_stress
  PRIVATE CLI11::CLI11)
# CLI11 takes long to optimise, and runs once. But not -O0: the linker would give the whole program
# this file's slow copies of std::string's functions.
set_source_files_properties(flags.cc PROPERTIES COMPILE_OPTIONS -O1)

add_executable(xla-dev main.cc)
target_link_libraries(xla-dev PRIVATE xla_dev_app)
set_target_properties(xla-dev PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(XLA_DEV_WERROR)
  target_compile_options(xla-dev PRIVATE -Werror)
endif()
