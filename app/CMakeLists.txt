xla_dev_unit(app -Og
  SOURCES bench/bench.cc bench/bench_run.cc bench/list.cc bench/prepare.cc bench/ranks.cc
          check/check.cc check/check_files.cc
          check/fleet.cc cli/cluster_flags.cc cli/command.cc cli/commit_order.cc cli/completion.cc cli/console.cc cli/device_options.cc
          cli/flag_values.cc cli/generate.cc cli/outputs.cc cli/publish.cc devices/devices.cc
          gate/compare.cc gate/gate.cc gate/gate_log.cc gate/history.cc
          gate/judging.cc main.cc report/report.cc run/on_own_runtime.cc
          run/on_plugin.cc run/run.cc run/run_summary.cc
          run/stress.cc run/time_limit.cc
  LINK CLI11::CLI11 PkgConfig::glib-2.0)

# The linker keeps the first copy of each inline function, so the most optimised units come first.
xla_dev_objects(objects core vectorised cuda timed collectives readers hlo system stress pjrt reports scenarios
                formats app)
add_executable(xla-dev ${objects})
target_link_libraries(xla-dev PRIVATE xla_dev_tool CLI11::CLI11)
set_target_properties(xla-dev PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
xla_dev_carries_libraries(xla-dev)
foreach(kind man bash zsh)
  add_custom_command(TARGET xla-dev POST_BUILD COMMAND xla-dev generate ${kind} > xla-dev.${kind})
endforeach()
