# Builds the examples against an installed xla-dev:
#   cmake -S examples -B build-examples -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build-examples
cmake_minimum_required(VERSION 3.22)
project(XlaDevExamples LANGUAGES CXX)

find_package(XlaDev REQUIRED)

foreach(example round_trip training_step)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE XlaDev::runtime)
endforeach()

find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(NOTICE "own_kernel is left out: it needs Google Benchmark")
  return()
endif()
add_executable(own_kernel own_kernel.cc)
target_link_libraries(own_kernel PRIVATE XlaDev::runtime benchmark::benchmark)

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_NVCC_EXECUTABLE)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  enable_language(CUDA)
  # A library of its own, so that nvcc sees neither Abseil nor its C++ standard.
  add_library(square STATIC own_kernel.cu)
  target_compile_definitions(square INTERFACE WITH_CUDA)
  target_link_libraries(own_kernel PRIVATE square)
endif()
