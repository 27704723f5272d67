if(NOT XLA_DEV_HAS_CUDA)
  xla_dev_layer(cuda
    SOURCES no_toolkit.cc presence.cc shared_library.cc
    PUBLIC xla_dev_stream_executor
    PRIVATE ${CMAKE_DL_LIBS})
  return()
endif()

# A cubin for each major architecture that nvcc knows, and PTX for those that come after.
set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
add_custom_command(
  OUTPUT ${image}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=all-major -O3 -Wno-deprecated-gpu-targets
          -o ${image} ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu
  DEPENDS kernels.cu
  COMMENT "Compiling the CUDA kernels")
set(lib ${PROJECT_SOURCE_DIR}/lib/xla_dev)
set(embedded ${image} ${lib}/shape/float16.h ${lib}/compiler/scalar_math.h
             ${CMAKE_CURRENT_SOURCE_DIR}/generated_prelude.cuh)
set_source_files_properties(kernel_image.cc PROPERTIES
  OBJECT_DEPENDS "${embedded}"
  COMPILE_DEFINITIONS "XLA_DEV_KERNEL_IMAGE=\"${image}\";XLA_DEV_LIB=\"${lib}\"")

xla_dev_layer(cuda
  SOURCES context.cc cublas.cc cuda_compiler.cc cuda_executor.cc cuda_platform.cc cuda_stream.cc
          describe.cc driver.cc errors.cc event_pool.cc kernel_image.cc kernel_source.cc nvml.cc
          nvml_monitor.cc nvrtc.cc presence.cc shared_library.cc ${image}
  PUBLIC xla_dev_compiler
  PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(xla_dev_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
