xla_dev_layer(measure
  SOURCES axis.cc catalog_json.cc environment.cc group_runner.cc plan.cc protocol.cc
          shared_work.cc supervisor.cc survey.cc turn.cc user_module.cc watchdog.cc worker.cc worker_process.cc
  PUBLIC xla_dev_reports xla_dev_runtime
  PRIVATE benchmark::benchmark nlohmann_json::nlohmann_json)
set_source_files_properties(environment.cc PROPERTIES COMPILE_DEFINITIONS
  "XLA_DEV_VERSION=\"${PROJECT_VERSION}\";XLA_DEV_BUILD_TYPE=\"${CMAKE_BUILD_TYPE}\"")
