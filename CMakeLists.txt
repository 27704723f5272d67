cmake_minimum_required(VERSION 3.22)
project(XlaDev VERSION 0.2.0 LANGUAGES CXX)

option(XLA_DEV_TOOL "Build the command-line tool, and not only the library" ${PROJECT_IS_TOP_LEVEL})
option(XLA_DEV_CUDA "Build the CUDA back end where the toolkit is found" ON)
option(XLA_DEV_TESTS "Build the tests and the fake CUDA driver" OFF)
option(XLA_DEV_WERROR "Treat warnings outside the tests as errors" OFF)
set(XLA_DEV_SANITIZE "" CACHE STRING "Value for -fsanitize, such as thread")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Units.cmake)

add_subdirectory(lib/xla_dev)
if(XLA_DEV_TOOL)
  add_subdirectory(lib/system)
  add_subdirectory(reports)
  add_subdirectory(scenarios)
  add_subdirectory(app)
endif()

if(XLA_DEV_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()
