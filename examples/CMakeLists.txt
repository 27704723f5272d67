# Builds the examples against an installed xla-dev:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.22)
project(XlaDevExamples LANGUAGES CXX)

find_package(XlaDev REQUIRED)

foreach(example round_trip training_step)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE XlaDev::runtime)
endforeach()
