xla_dev_layer(scenarios
  SOURCES catalog.cc suites.cc
          bench/copy_workload.cc bench/dispatch.cc bench/duplex.cc bench/fault_rig.cc bench/hlo.cc
          bench/launch.cc bench/memory.cc bench/module_pipeline.cc bench/module_rig.cc bench/peer.cc
          bench/pipeline.cc bench/pool.cc bench/queries.cc bench/recovery.cc bench/shortcuts.cc
          bench/stage_timer.cc
          bench/step_counters.cc bench/streams.cc bench/streams_findings.cc bench/streams_module.cc
          bench/streams_turn.cc bench/transfer.cc bench/transfer_findings.cc
          bench/transfer_workload.cc
          rigs/copy_lane.cc rigs/product_lane.cc rigs/workbench.cc
  PUBLIC xla_dev_jit xla_dev_measure)

add_subdirectory(checks)
