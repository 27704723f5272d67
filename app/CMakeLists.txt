xla_dev_layer(app
  SOURCES bench/bench.cc check/check.cc check/check_files.cc gate/compare.cc cli/completion.cc cli/console.cc cli/device_options.cc ../scenarios/run/device_run.cc
          devices/devices.cc cli/flags.cc check/fleet.cc gate/gate.cc cli/generate.cc gate/judging.cc bench/list.cc cli/man_page.cc cli/outputs.cc cli/flag_values.cc
          cli/publish.cc report/report.cc run/run.cc ../scenarios/run/run_files.cc run/stress.cc run/time_limit.cc
  PUBLIC xla_dev_checks xla_dev_gate xla_dev_platforms xla_dev_present xla_dev_scenarios
         xla_dev_stress
  PRIVATE CLI11::CLI11)
# CLI11 takes long to optimise, and runs once. But not -O0: the linker would give the whole program
# this file's slow copies of std::string's functions.
set_source_files_properties(cli/flags.cc PROPERTIES COMPILE_OPTIONS -O1)

add_executable(xla-dev main.cc)
target_link_libraries(xla-dev PRIVATE xla_dev_app)
set_target_properties(xla-dev PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# RPATH, unlike RUNPATH, also serves the libraries that the tool's libraries need.
set_target_properties(xla-dev PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/xla-dev"
                      INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(xla-dev PRIVATE LINKER:--disable-new-dtags)
foreach(kind man bash zsh)
  add_custom_command(TARGET xla-dev POST_BUILD COMMAND xla-dev generate ${kind} > xla-dev.${kind})
endforeach()
if(XLA_DEV_WERROR)
  target_compile_options(xla-dev PRIVATE -Werror)
endif()
