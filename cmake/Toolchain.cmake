set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base directory, one cache serves checkouts in different places.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# So that the runtime links into a shared library. The flag lets such code still be inlined.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

add_compile_options(-Wall -Wextra -Wshadow -Werror=switch -Wno-missing-field-initializers)
add_compile_options("-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
include_directories(${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR})
# GCC reports these falsely inside the standard library's and Abseil's containers.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-restrict;-Wno-maybe-uninitialized>")

if(XLA_DEV_MANYLINUX)
  # The C++ library's names are hidden, or they would mix with those of the system's copy, which JAX
  # loads. libgcc's archive comes first for its arithmetic; exceptions still use the shared one.
  add_link_options(-static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--as-needed)
  link_libraries(gcc)
endif()

if(XLA_DEV_SANITIZE)
  set(CMAKE_CXX_FLAGS_DEBUG "-Og -g1")
  add_compile_options(-fsanitize=${XLA_DEV_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${XLA_DEV_SANITIZE})
  # These checks of every pointer nearly double the time to compile. The runtime, which computes
  # addresses, has them; elsewhere AddressSanitizer finds the same faults.
  set(without_pointer_checks -fno-sanitize=null,alignment,vptr,pointer-overflow,object-size)
  # Eigen's thread pool uses fences, which ThreadSanitizer does not model.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()
