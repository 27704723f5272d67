# The unchanged product finds these through LD_LIBRARY_PATH. See docs/internals/fakes.md.
configure_file(.clang-tidy .clang-tidy COPYONLY)  # clang-tidy looks for it beside a unit.

add_library(fake_settings OBJECT
  capture.cc capture_file.cc card.cc load_history.cc recorded_answers.cc settings.cc)
target_link_libraries(fake_settings PRIVATE PkgConfig::glib-2.0 xla_dev_nvidia_headers)
target_compile_options(fake_settings PRIVATE -O0)

function(fake_library target name version)
  add_library(${target} SHARED ${ARGN} $<TARGET_OBJECTS:fake_settings>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
  target_link_libraries(${target} PRIVATE PkgConfig::glib-2.0 Threads::Threads xla_dev_nvidia_headers)
  # Each library binds to its own copy of what they share.
  target_link_options(${target} PRIVATE -Wl,-Bsymbolic)
endfunction()

fake_library(fake_cuda cuda 1
  api_device.cc api_kernel.cc api_memory.cc api_stream.cc driver.cc engine.cc fixed_kernels.cc
  generated_kernels.cc memory.cc)
target_link_libraries(fake_cuda PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(fixed_kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # Its macros.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(generated_kernels.cc PROPERTIES
  OBJECT_DEPENDS "${here}/cpu_kernel.h;${here}/cpu_shim.h"
  COMPILE_DEFINITIONS "FAKE_CUDA_SOURCES=\"${here}\";FAKE_CUDA_CXX=\"${CMAKE_CXX_COMPILER}\"")

fake_library(fake_nvml nvidia-ml 1 nvml.cc)

fake_library(fake_nvrtc nvrtc ${CUDAToolkit_VERSION_MAJOR} nvrtc.cc)
file(REAL_PATH ${CUDA_nvrtc_LIBRARY} real_nvrtc)
target_compile_definitions(fake_nvrtc PRIVATE FAKE_CUDA_REAL_NVRTC="${real_nvrtc}")
target_link_libraries(fake_nvrtc PRIVATE ${CMAKE_DL_LIBS})

fake_library(fake_cublas cublas ${CUDAToolkit_VERSION_MAJOR} cublas.cc)
target_link_libraries(fake_cublas PRIVATE fake_cuda)

fake_library(fake_cublas_lt cublasLt ${CUDAToolkit_VERSION_MAJOR} cublas_lt.cc)
target_link_libraries(fake_cublas_lt PRIVATE fake_cuda)

add_custom_target(fake_libraries DEPENDS fake_cublas fake_cublas_lt fake_cuda fake_nvml fake_nvrtc)

find_path(XLA_DEV_NCCL_HEADERS nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(XLA_DEV_NCCL_HEADERS)
  fake_library(fake_nccl nccl 2 nccl.cc)
  target_include_directories(fake_nccl SYSTEM PRIVATE ${XLA_DEV_NCCL_HEADERS})
  target_link_libraries(fake_nccl PRIVATE fake_cuda)
  add_dependencies(fake_libraries fake_nccl)
endif()
