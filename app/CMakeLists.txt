xla_dev_layer(app
  SOURCES bench/bench.cc bench/list.cc check/check.cc check/check_files.cc check/fleet.cc
          cli/completion.cc cli/console.cc cli/device_options.cc cli/flag_values.cc cli/flags.cc
          cli/generate.cc cli/man_page.cc cli/outputs.cc cli/publish.cc devices/devices.cc
          gate/compare.cc gate/gate.cc gate/judging.cc report/report.cc run/run.cc run/stress.cc
          run/time_limit.cc
  PUBLIC xla_dev_scenarios
  PRIVATE CLI11::CLI11)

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
