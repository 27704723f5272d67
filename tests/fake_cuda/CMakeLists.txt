# The unchanged product finds these through LD_LIBRARY_PATH. See docs/testing.md.
function(fake_library target name)
  add_library(${target} SHARED ${ARGN} settings.cc)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lib)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE Threads::Threads)
  # Each library binds to its own copy of what the two share.
  target_link_options(${target} PRIVATE -Wl,-Bsymbolic)
endfunction()

fake_library(fake_cuda cuda
  api_device.cc api_kernel.cc api_memory.cc api_stream.cc cpu_kernels.cc driver.cc engine.cc
  memory.cc)
fake_library(fake_nvml nvidia-ml nvml.cc)
