xla_dev_layer(scenarios
  SOURCES bench/catalog.cc bench/dispatch.cc bench/duplex.cc bench/harness/axis.cc
          bench/harness/case_result.cc bench/harness/catalog_json.cc bench/harness/group_runner.cc
          bench/harness/params.cc bench/harness/plan.cc bench/harness/supervisor.cc
          bench/harness/turn.cc bench/harness/user_module.cc bench/hlo.cc bench/launch.cc
          bench/memory.cc bench/peer.cc bench/pool.cc bench/recovery/fault_fixture.cc
          bench/recovery/recovery.cc bench/shared/copy_workload.cc bench/shared/module_fixture.cc
          bench/shared/pipeline.cc bench/shared/queries.cc bench/shared/step_counters.cc
          bench/shortcuts.cc bench/streams/findings.cc bench/streams/measure_turn.cc
          bench/streams/module_step.cc bench/streams/module_streams.cc bench/streams/stage_timer.cc
          bench/streams/streams.cc bench/suites.cc bench/transfer/findings.cc
          bench/transfer/transfer.cc bench/transfer/workload.cc check/device/burn_in.cc
          check/device/execution.cc check/device/health.cc check/device/health_watch.cc
          check/device/judge_burn_in.cc check/device/memory.cc check/device/pcie.cc
          check/device/peers.cc check/device_results.cc check/judge_limits.cc check/judge_node.cc
          check/probe_runner.cc check/prober.cc check/ranks.cc check/run_checks.cc
          check/worker_pool.cc gate/gate.cc gate/sources/benchmark_program.cc
          gate/sources/launcher.cc run/device_run.cc run/run_files.cc
          run/stress/completion_tracker.cc run/stress/stress.cc run/stress/stress_thread.cc
          worker/device_list.cc worker/environment.cc worker/protocol.cc worker/shared_work.cc
          worker/watchdog.cc worker/worker.cc worker/worker_process.cc workloads/scratch_stream.cc
          workloads/verified_copy.cc workloads/verified_matmul.cc
  PUBLIC XlaDev::runtime xla_dev_product_reports
  PRIVATE benchmark::benchmark)

set_source_files_properties(worker/environment.cc PROPERTIES COMPILE_DEFINITIONS
  "XLA_DEV_VERSION=\"${PROJECT_VERSION}\";XLA_DEV_BUILD_TYPE=\"${CMAKE_BUILD_TYPE}\"")
