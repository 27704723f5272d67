# What runs while a clock does.
xla_dev_unit(timed -O2
  SOURCES bench/compute.cc bench/harness/cache_sweeper.cc
          bench/dispatch.cc bench/harness/group_runner.cc bench/harness/hand_off.cc bench/harness/params.cc
          bench/harness/serve.cc bench/harness/turn.cc bench/xla/dispatch.cc bench/xla/launch.cc bench/xla/program_runs.cc
          bench/xla/recovery.cc bench/xla/steady_heap.cc bench/xla/step_pipeline.cc bench/xla/transfers.cc
          bench/hlo.cc bench/launch.cc bench/memory.cc
          bench/copies.cc bench/pool.cc bench/recovery/fault_fixture.cc bench/recovery/recovery.cc
          bench/shared/copy_workload.cc bench/shared/mix_step.cc bench/shared/module_fixture.cc
          bench/shared/pipeline.cc bench/shared/step_counters.cc bench/shortcuts.cc
          bench/streams/measure_turn.cc bench/streams/module_step.cc bench/streams/module_streams.cc
          bench/streams/stage_timer.cc bench/streams/streams.cc bench/transfer/workload.cc
          workloads/scratch_stream.cc
          bench/collectives/collective_runner.cc workloads/verified_collective.cc
          workloads/verified_copy.cc workloads/verified_matmul.cc)

xla_dev_unit(stress -O1
  SOURCES run/stress/stress.cc run/stress/stress_thread.cc)

xla_dev_unit(scenarios -Og
  SOURCES bench/catalog.cc bench/harness/axis.cc bench/harness/case_result.cc
          bench/harness/runtime_testbed.cc bench/harness/group_sampler.cc bench/harness/plan.cc
          bench/harness/xla_testbed.cc bench/harness/user_program.cc
          bench/xla/donation.cc bench/xla/hlo.cc bench/xla/streams.cc
          bench/xla/transfer.cc
          bench/harness/supervisor.cc bench/harness/selection.cc bench/harness/survey.cc
          bench/harness/warnings.cc bench/shared/queries.cc bench/streams/findings.cc
          bench/shared/resident_state.cc
          bench/transfer/findings.cc bench/transfer/transfer.cc check/device/burn_in.cc
          check/device/execution.cc check/device/health.cc check/device/health_watch.cc
          check/device/memory.cc
          check/device/card_models.cc check/device/pcie_link.cc check/device/inventory.cc check/device/large_copies.cc
          check/device/xid_classes.cc check/findings.cc check/node/fabric.cc
          check/record/node_record.cc check/record/record_file.cc check/record/remember.cc
          check/node/infiniband.cc check/node/kernel_log.cc check/node/node_files.cc
          check/node/node_judge.cc check/node/node_watch.cc check/node/logged_errors.cc
          check/device/nvlink.cc check/device/pcie.cc check/device/peers.cc check/device_results.cc
          check/judge_limits.cc check/node_lock.cc check/probe_runner.cc
          check/probe.cc check/probe_table.cc check/run_checks.cc
          bench/collectives/collectives.cc bench/collectives/session.cc
          check/device/tensor_cores.cc check/network/all_reduce.cc check/network/check_network.cc
          check/network/judge_network.cc check/network/pairing.cc check/network/team_links.cc check/network/team_rounds.cc
          cluster/interfaces.cc cluster/meeting.cc cluster/ranks.cc
          check/worker_pool.cc gate/gate.cc gate/build.cc gate/checkouts.cc gate/copies.cc gate/own_code.cc gate/program_pair.cc
          gate/sources/google_benchmark.cc gate/sources/harness.cc gate/sources/pytest_suite.cc
          gate/sources/launcher.cc run/own_run.cc worker/device_list.cc
          worker/environment.cc  worker/watchdog.cc worker/worker.cc
          worker/worker_process.cc workloads/array_files.cc
          check/plugin/check_plugin.cc check/plugin/known_answers.cc check/plugin/plugin_probes.cc
          engine/program_inputs.cc engine/choose_engine.cc engine/explain.cc engine/find_plugin.cc
          engine/loaded_program.cc
          engine/program_file.cc engine/python.cc engine/serve_surveys.cc
          engine/small_programs.cc engine/survey.cc run/program_run.cc run/xla_run.cc
  LINK PkgConfig::glib-2.0 PkgConfig::numa PkgConfig::re2 PkgConfig::zlib benchmark::benchmark)
xla_dev_embed_python(xla_dev_scenarios gate/sources/pytest_plugin.py)
xla_dev_embed_python(xla_dev_scenarios gate/sources/xla_dev_waiting.py)
# The JSON library is slow to compile, so the messages to workers share that cost with the reports.
target_sources(xla_dev_reports PRIVATE bench/harness/json.cc check/messages.cc check/record/record_json.cc
  cluster/messages.cc engine/messages.cc run/messages.cc worker/messages.cc)
target_compile_definitions(xla_dev_scenarios PRIVATE
  XLA_DEV_VERSION="${PROJECT_VERSION}" XLA_DEV_BUILD_TYPE="$<CONFIG>")

# All of the tool but its commands, for the tests too.
xla_dev_objects(objects timed collectives readers system stress pjrt jax reports scenarios formats)
add_library(xla_dev_tool STATIC ${objects})
target_link_libraries(xla_dev_tool PUBLIC XlaDev::runtime xla_dev_gloo xla_dev_protos PkgConfig::glib-2.0 PkgConfig::numa
  PkgConfig::re2 PkgConfig::zlib absl::btree absl::time benchmark::benchmark)
