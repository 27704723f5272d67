# What runs while a clock does.
xla_dev_unit(timed -O2
  SOURCES bench/collectives/collective_runner.cc bench/compute.cc bench/copies.cc bench/dispatch.cc
          bench/harness/cache_sweeper.cc bench/harness/group_runner.cc bench/harness/hand_off.cc
          bench/harness/params.cc bench/harness/turn.cc bench/hlo.cc bench/launch.cc bench/pool.cc
          bench/recovery/fault_fixture.cc bench/recovery/recovery.cc bench/shared/mix_step.cc
          bench/shared/module_fixture.cc bench/shared/pipeline.cc bench/shared/step_counters.cc
          bench/shortcuts.cc bench/streams/module_streams.cc bench/streams/streams.cc bench/streams/timing.cc
          bench/transfer/workload.cc bench/xla/dispatch.cc bench/xla/launch.cc bench/xla/program_runs.cc
          bench/xla/recovery.cc bench/xla/step_pipeline.cc bench/xla/transfers.cc check/replay/digester.cc
          workloads/scratch_stream.cc
          workloads/verified_collective.cc workloads/verified_copy.cc workloads/verified_matmul.cc)

xla_dev_unit(stress -O1
  SOURCES run/stress/stress.cc run/stress/stress_thread.cc)

# The JSON library is slow to compile, so the messages to workers share that cost with the reports.
target_sources(xla_dev_reports PRIVATE bench/harness/json.cc check/messages.cc check/record/record_json.cc
  profile/recording_json.cc
  messages.cc run/messages.cc)

xla_dev_other_sources(others timed stress reports)
xla_dev_unit(scenarios -Og
  SOURCES ${others}
  LINK PkgConfig::glib-2.0 PkgConfig::numa PkgConfig::re2 PkgConfig::zlib benchmark::benchmark)
xla_dev_embed_text(xla_dev_scenarios check/replay/builtin_step.mlir)
xla_dev_embed_text(xla_dev_scenarios gate/bisect/reproduce.py)
xla_dev_embed_text(xla_dev_scenarios gate/sources/pytest_plugin.py)
xla_dev_embed_text(xla_dev_scenarios gate/sources/xla_dev_repeating.py)
xla_dev_embed_text(xla_dev_scenarios gate/sources/xla_dev_waiting.py)
xla_dev_embed_scripts(xla_dev_scenarios profile/shim)
target_compile_definitions(xla_dev_scenarios PRIVATE
  XLA_DEV_VERSION="${PROJECT_VERSION}" XLA_DEV_BUILD_TYPE="$<CONFIG>")

# All of the tool but its commands, for the tests too.
xla_dev_objects(objects timed collectives readers system stress pjrt jax reports scenarios formats)
add_library(xla_dev_tool STATIC ${objects})
target_link_libraries(xla_dev_tool PUBLIC XlaDev::runtime xla_dev_gloo xla_dev_protos PkgConfig::glib-2.0 PkgConfig::numa
  PkgConfig::re2 PkgConfig::zlib absl::btree absl::time benchmark::benchmark)
