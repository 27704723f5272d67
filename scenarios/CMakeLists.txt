xla_dev_layer(gate
  SOURCES gate/sources/benchmark_program.cc gate/gate.cc gate/sources/launcher.cc
  PUBLIC xla_dev_compare xla_dev_measure)

xla_dev_layer(measure
  SOURCES bench/harness/axis.cc bench/harness/catalog_json.cc worker/environment.cc bench/harness/group_runner.cc bench/harness/plan.cc worker/protocol.cc
          worker/shared_work.cc bench/harness/supervisor.cc worker/device_list.cc bench/harness/turn.cc bench/harness/user_module.cc worker/watchdog.cc worker/worker.cc worker/worker_process.cc
  PUBLIC xla_dev_reports xla_dev_runtime
  PRIVATE benchmark::benchmark nlohmann_json::nlohmann_json)
set_source_files_properties(worker/environment.cc PROPERTIES COMPILE_DEFINITIONS
  "XLA_DEV_VERSION=\"${PROJECT_VERSION}\";XLA_DEV_BUILD_TYPE=\"${CMAKE_BUILD_TYPE}\"")

xla_dev_layer(stress
  SOURCES run/stress/completion_tracker.cc run/stress/stress_thread.cc run/stress/stress.cc
  PUBLIC xla_dev_jit xla_dev_system)

xla_dev_layer(scenarios
  SOURCES bench/catalog.cc bench/suites.cc
          bench/shared/copy_workload.cc bench/dispatch.cc bench/duplex.cc bench/recovery/fault_fixture.cc bench/hlo.cc
          bench/launch.cc bench/memory.cc bench/streams/module_step.cc bench/shared/module_fixture.cc bench/peer.cc
          bench/shared/pipeline.cc bench/pool.cc bench/shared/queries.cc bench/recovery/recovery.cc bench/shortcuts.cc
          bench/streams/stage_timer.cc
          bench/shared/step_counters.cc bench/streams/streams.cc bench/streams/findings.cc bench/streams/module_streams.cc
          bench/streams/measure_turn.cc bench/transfer/transfer.cc bench/transfer/findings.cc
          bench/transfer/workload.cc
          workloads/verified_copy.cc workloads/verified_matmul.cc workloads/scratch_stream.cc
  PUBLIC xla_dev_jit xla_dev_measure)

xla_dev_layer(checks
  SOURCES check/device/execution.cc check/device/burn_in.cc check/worker_pool.cc check/device_results.cc check/probe_runner.cc check/device/health_watch.cc
          check/run_checks.cc check/device/judge_burn_in.cc check/device/health.cc check/judge_limits.cc
          check/judge_node.cc check/device/pcie.cc
          check/device/peers.cc check/device/memory.cc check/prober.cc check/ranks.cc
  PUBLIC xla_dev_check_reports xla_dev_scenarios)
