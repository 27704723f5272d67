if(XLA_DEV_HAS_CUDA)
  add_subdirectory(fake_cuda)
endif()

if(XLA_DEV_HAS_PJRT)
  add_library(fake_plugin MODULE fake_pjrt/fake_plugin.cc fake_pjrt/real_compiler.cc)
  target_link_libraries(fake_plugin PRIVATE xla_dev_pjrt_header xla_dev_protos ${CMAKE_DL_LIBS})
  target_compile_definitions(fake_plugin PRIVATE XLA_DEV_CPU_PLUGIN="${XLA_DEV_CPU_PLUGIN}")
  target_compile_options(fake_plugin PRIVATE -O0)
endif()

add_subdirectory(perf)

# Optimising tests would take longer than running them.
function(compile_quickly target)
  target_compile_options(${target} PRIVATE $<${optimised}:-Og>)
  # The precompiled header needs -fPIC, where CMake would give a program -fPIE.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF COMPILE_FLAGS -fPIC)
  xla_dev_use_precompiled(${target})
endfunction()

add_library(xla_dev_test_support STATIC
  support/device_test.cc support/modules.cc support/random_program.cc support/test_main.cc)
# Apart, so that a program which needs only main links nothing else.
set_source_files_properties(support/test_main.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
compile_quickly(xla_dev_test_support)
target_compile_definitions(xla_dev_test_support PUBLIC XLA_DEV_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(xla_dev_test_support PUBLIC XlaDev::runtime GTest::gmock GTest::gtest rapidcheck)

# test_program(<name> <folder> <file>...), where each file is named without its _test.cc.
function(test_program name folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/\\0_test.cc" OUTPUT_VARIABLE sources)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE xla_dev_test_support)
  compile_quickly(${name})
endfunction()

# add_check(<name> <label> COMMAND ... [ENVIRONMENT ...])
function(add_check name label)
  cmake_parse_arguments(ARG "" "" "COMMAND;ENVIRONMENT" ${ARGN})
  add_test(NAME ${name} COMMAND ${ARG_COMMAND} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1500
                       ENVIRONMENT "RC_PARAMS=seed=20260101;${ARG_ENVIRONMENT}")
endfunction()

test_program(xla-dev-unit runtime/unit agreement backend evaluator hlo_parser host_stream instruction_sets npy
  pattern schedule shape system units)
# The wheel's stand-in for Highway's library, under other names so that a test can compare the two.
add_library(highway_stand_in OBJECT ../lib/xla_dev/backends/host/highway_targets.cc)
target_compile_definitions(highway_stand_in PRIVATE SupportedTargets=StandInTargets
  GetChosenTarget=StandInChosenTarget)
target_link_libraries(highway_stand_in PRIVATE hwy::hwy)
target_link_libraries(xla-dev-unit PRIVATE highway_stand_in hwy::hwy)

test_program(xla-dev-conformance runtime/conformance allocator backend callback compilation_cache
  compiler device_context event fast_transfers kernel launch_ops local_executable shaped_buffer stream
  stream_pool stress tensor tracer transfer_manager xla_device)
target_link_libraries(xla-dev-conformance PRIVATE xla_dev_stress xla_dev_system ${CMAKE_DL_LIBS})
xla_dev_carries_libraries(xla-dev-conformance "$ORIGIN/../libexec/xla-dev")
add_custom_target(runtime-tests DEPENDS xla-dev-unit xla-dev-conformance)

test_program(xla-dev-readers report damage levels node_damage program_damage read_run shift statistics
  system)
# One file of `scenarios`, since the whole unit would slow the sanitizer's build.
target_sources(xla-dev-readers PRIVATE ../scenarios/check/node/kernel_log.cc)
target_link_libraries(xla-dev-readers PRIVATE xla_dev_formats xla_dev_protos xla_dev_readers xla_dev_reports
  xla_dev_system PkgConfig::re2 PkgConfig::zlib)

add_custom_target(runtime-and-reader-tests DEPENDS xla-dev-readers)
add_dependencies(runtime-and-reader-tests runtime-tests)

test_program(xla-dev-measure bench environment findings group_runner hand_off pipeline)
target_link_libraries(xla-dev-measure PRIVATE xla_dev_tool)

test_program(xla-dev-checks check pairing record tensor_rates)
target_link_libraries(xla-dev-checks PRIVATE xla_dev_tool)
add_check(checks tool COMMAND xla-dev-checks)

test_program(xla-dev-skipping project skipping)

add_check(readers readers COMMAND xla-dev-readers)
add_check(unit runtime COMMAND xla-dev-unit)
add_check(conformance-host runtime COMMAND xla-dev-conformance ENVIRONMENT XLA_DEV_TEST_PLATFORM=host)
set_tests_properties(conformance-host PROPERTIES COST 100)
add_check(measure tool COMMAND xla-dev-measure ENVIRONMENT XLA_DEV_TEST_PLATFORM=host)

# A Google Benchmark program for the gate to judge.
add_executable(planted gate/programs/planted.cc)
target_link_libraries(planted PRIVATE benchmark::benchmark Threads::Threads)
add_executable(quirky gate/programs/quirky.cc)
target_link_libraries(quirky PRIVATE benchmark::benchmark)

add_executable(scripted gate/programs/scripted.cc)  # The gate's tests start it thousands of times.
target_link_libraries(scripted PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(scripted PRIVATE -O0)

add_executable(round_trip ../examples/round_trip.cc)
target_link_libraries(round_trip PRIVATE XlaDev::runtime)
compile_quickly(round_trip)
add_check(example tool COMMAND round_trip host)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "^host:0: 7 7 2 3\n$")

add_executable(training_step ../examples/training_step.cc)
target_link_libraries(training_step PRIVATE XlaDev::runtime)
compile_quickly(training_step)
function(add_training_check platform)
  add_check(training-${platform} tool COMMAND training_step ${platform} ENVIRONMENT ${ARGN})
  set_tests_properties(training-${platform} PROPERTIES PASS_REGULAR_EXPRESSION
    "^${platform}:0: y = 2.00a -3.00b .0.50, with a loss of 0.000 after 200 steps and 1 compilation\n$")
endfunction()
add_training_check(host)

if(XLA_DEV_HAS_CUDA)
  set(fake_driver LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/fake_cuda:$ENV{LD_LIBRARY_PATH})
  string(REGEX REPLACE ":$" "" fake_driver "${fake_driver}")
  test_program(xla-dev-cuda-faults runtime/cuda call_count fake_driver faults gauges)
  target_link_libraries(xla-dev-cuda-faults PRIVATE xla_dev_nvidia_headers)
  add_dependencies(runtime-tests xla-dev-cuda-faults fake_libraries)
  add_check(conformance-fake-cuda runtime COMMAND xla-dev-conformance
            ENVIRONMENT XLA_DEV_TEST_PLATFORM=cuda FAKE_CUDA=devices=2 ${fake_driver})
  set_tests_properties(conformance-fake-cuda PROPERTIES COST 1000)  # The longest starts first.
  add_check(compiler-without-cublas tool COMMAND xla-dev-conformance --gtest_filter=*.MultipliesMatrices*
            ENVIRONMENT XLA_DEV_TEST_PLATFORM=cuda FAKE_CUDA=no_cublas,old_nvrtc ${fake_driver})
  add_training_check(cuda ${fake_driver})
  add_check(cuda-faults runtime COMMAND xla-dev-cuda-faults ENVIRONMENT ${fake_driver})
  test_program(xla-dev-failing-calls bench failing_calls)
  target_link_libraries(xla-dev-failing-calls PRIVATE xla_dev_tool)
  if(TARGET fake_nccl)
    target_sources(xla-dev-failing-calls PRIVATE bench/nccl_clique_test.cc)
  endif()
  add_check(failing-calls tool COMMAND xla-dev-failing-calls ENVIRONMENT ${fake_driver})
endif()

# The Python that has the tests' packages, even where another is first on the PATH.
if(DEFINED ENV{CONDA_PREFIX} AND EXISTS $ENV{CONDA_PREFIX}/bin/pytest)
  find_program(XLA_DEV_PYTHON python3 HINTS $ENV{CONDA_PREFIX}/bin)
endif()
find_program(XLA_DEV_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB cli_tests */test_*.py)  # scripts/test configures each time, and so finds new ones.
foreach(file IN LISTS cli_tests)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "cli-\\1" name ${file})
  add_check(${name} tool COMMAND ${XLA_DEV_PYTHON} -m pytest -q -rs -p no:cacheprovider ${file}
            ENVIRONMENT XLA_DEV_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1)
endforeach()
# These gate real programs, or race a deadline.
set_tests_properties(cli-losses cli-pauses cli-processes cli-rack cli-sampling cli-timed_gate PROPERTIES RUN_SERIAL ON)
# The longest start first.
set_tests_properties(cli-check cli-docs cli-gate cli-jax cli-plugins cli-programs cli-scenarios cli-wheel
                     PROPERTIES COST 500)
