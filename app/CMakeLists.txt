xla_dev_layer(app
  SOURCES bench.cc check.cc check_files.cc compare.cc completion.cc console.cc device_options.cc device_run.cc
          devices.cc flags.cc fleet.cc gate.cc generate.cc judging.cc list.cc man_page.cc outputs.cc pacing_options.cc
          publish.cc report.cc run.cc run_files.cc stress.cc time_limit.cc
  PUBLIC xla_dev_checks xla_dev_gate xla_dev_platforms xla_dev_present xla_dev_scenarios
         xla_dev_stress
  PRIVATE CLI11::CLI11)
# CLI11 takes long to optimise, and runs once. But not -O0: the linker would give the whole program
# this file's slow copies of std::string's functions.
set_source_files_properties(flags.cc PROPERTIES COMPILE_OPTIONS -O1)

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
