# Most of a file's compile time goes to the same few headers, so files are compiled together, in a
# few large units. Those of one unit must not reuse each other's private names in one namespace.
# The debug preset compiles them one by one.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)  # Not in the cache, where it would reach a project that includes this one.
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# A project that includes this one may have no build type.
set(optimised $<OR:$<CONFIG:Release>,$<CONFIG:>>)

# What every unit includes is parsed once. Only GCC shares that between levels of optimisation.
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-pthread)  # Some libraries add it, and all units must agree.
  # Later GCCs turn these on from -O2, and refuse the header in a unit that has them otherwise.
  include(CheckCXXCompilerFlag)
  set(as_at_O2 -munroll-only-small-loops -mvzeroupper)
  check_cxx_compiler_flag("${as_at_O2}" XLA_DEV_HAS_O2_TUNING)
  if(XLA_DEV_HAS_O2_TUNING)
    add_compile_options(${as_at_O2})
  endif()
  add_compile_options(--param=ggc-min-expand=400)  # A tenth more memory, for a tenth less time.
  file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
  add_library(xla_dev_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cc)
  target_link_libraries(xla_dev_precompiled PRIVATE ${public_libraries})
  target_compile_options(xla_dev_precompiled PRIVATE $<${optimised}:-O2>)
  target_precompile_headers(xla_dev_precompiled PRIVATE <algorithm> <cmath> <deque> <filesystem>
    <future> <map> <random> <set> <span> <thread> <variant> <absl/container/flat_hash_map.h>
    <absl/container/flat_hash_set.h> <absl/functional/any_invocable.h> <absl/status/statusor.h>
    <absl/strings/str_join.h> <absl/strings/str_replace.h> <fmt/format.h>)
endif()

function(xla_dev_use_precompiled target)
  if(TARGET xla_dev_precompiled)
    target_precompile_headers(${target} REUSE_FROM xla_dev_precompiled)
  endif()
endfunction()

# xla_dev_unit(<name> <level> SOURCES ... [LINK ...])
# Makes the object library xla_dev_<name>. A release build optimises it at <level>, such as -O2:
# optimising code that is never timed would double the build's time.
function(xla_dev_unit name level)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_library(xla_dev_${name} OBJECT ${ARG_SOURCES})
  target_link_libraries(xla_dev_${name} PRIVATE ${public_libraries} ${ARG_LINK})
  target_compile_options(xla_dev_${name} PRIVATE
    $<${optimised}:${level}> $<$<BOOL:${XLA_DEV_WERROR}>:-Werror>)
  xla_dev_use_precompiled(xla_dev_${name})
endfunction()

# xla_dev_other_sources(<variable> <unit>...)
# The sources in and below the present folder that none of those units has.
function(xla_dev_other_sources variable)
  file(GLOB_RECURSE sources *.cc)
  list(TRANSFORM sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  list(APPEND folders ${CMAKE_CURRENT_SOURCE_DIR})
  list(REMOVE_DUPLICATES folders)
  # A folder's time changes when a file is added to it, and CMake then runs again.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folders})
  foreach(unit IN LISTS ARGN)
    get_target_property(taken xla_dev_${unit} SOURCES)
    foreach(source IN LISTS taken)
      list(REMOVE_ITEM sources ${source} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    endforeach()
  endforeach()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# xla_dev_embed_text(<target> <script>)
# Lets the target include the script as a string literal, under its path with .inc for .py.
function(xla_dev_embed_text target script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(READ ${script} text)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  string(REGEX REPLACE "^(lib/)?(.*)\\.[a-z]+$" "\\2.inc" path ${path})
  file(CONFIGURE OUTPUT generated/${path} CONTENT "R\"python(@text@)python\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# xla_dev_embed_scripts(<target> <folder>)
# Lets the target include <folder>.inc, which lists each Python file below it as {path, text}.
function(xla_dev_embed_scripts target folder)
  file(GLOB_RECURSE scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${folder}/*.py)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set(entries "")
  foreach(script IN LISTS scripts)
    xla_dev_embed_text(${target} ${folder}/${script})
    string(REGEX REPLACE "py$" "inc" literal ${path}/${script})
    string(APPEND entries "{\"${script}\",\n#include \"${literal}\"\n},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${path}.inc CONTENT "@entries@" @ONLY)
endfunction()

# xla_dev_objects(<variable> <unit>...)
function(xla_dev_objects variable)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:xla_dev_\\0>" OUTPUT_VARIABLE objects)
  set(${variable} ${objects} PARENT_SCOPE)
endfunction()

# Once installed, the program looks for its libraries in `folder`. RPATH, unlike RUNPATH, also
# serves the libraries that those need. The built program has the same path: otherwise CMake pads
# its RPATH with empty entries, and the loader takes each for the current folder.
function(xla_dev_carries_libraries program folder)
  set_target_properties(${program} PROPERTIES
    INSTALL_RPATH "${folder}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endfunction()
