# The runtime, which is installed as the one library XlaDev::runtime.

xla_dev_unit(vectorised -O3
  SOURCES backends/host/matmul.cc backends/host/tile_functions.cc backends/host/tile_moves.cc
          backends/host/tile_transcendentals.cc
  LINK hwy::hwy)
# Highway compiles each of these files once for each instruction set: AVX-512, AVX2 and the baseline.
set_target_properties(xla_dev_vectorised PROPERTIES UNITY_BUILD OFF DISABLE_PRECOMPILE_HEADERS ON)
target_compile_definitions(xla_dev_vectorised PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
if(XLA_DEV_MANYLINUX)
  target_sources(xla_dev_vectorised PRIVATE backends/host/highway_targets.cc)
endif()
if(XLA_DEV_SANITIZE STREQUAL thread)  # All share their work among threads in the same way.
  target_compile_definitions(xla_dev_vectorised PRIVATE HWY_COMPILE_ONLY_STATIC)
endif()
# None of these changes a value. Tiles are bytes that one loop writes and the next reads as it likes.
target_compile_options(xla_dev_vectorised PRIVATE
  -fopenmp-simd -fno-math-errno -fno-trapping-math -fno-strict-aliasing)
# Its thousand loops ask to be vectorised. More optimisation would mostly cost compile time.
set_source_files_properties(backends/host/tile_functions.cc PROPERTIES
  COMPILE_OPTIONS $<${optimised}:-O2>)

xla_dev_unit(core -O3
  SOURCES backends/host/host_compiler.cc
          backends/host/host_kernels.cc backends/host/host_platform.cc backends/host/host_stream.cc
          backends/host/parallel_for.cc backends/host/scheduler.cc backends/host/tile_interpreter.cc
          backends/host/tile_program.cc base/affinity.cc base/files.cc base/host_buffer.cc
          base/host_resources.cc base/pattern.cc base/status.cc base/text.cc base/thread_pool.cc
          base/spinner.cc base/units.cc jit/compilation_cache.cc jit/compiled_function.cc
          jit/device_context.cc
          jit/function.cc jit/inputs.cc jit/launch_ops.cc jit/op_context.cc
          jit/pending_work.cc jit/tensor.cc jit/tensor_handle.cc jit/uncompiled.cc
          jit/variable.cc jit/xla_device.cc jit/xla_tensor.cc platforms/platforms.cc
          runtime/backend.cc runtime/caching_allocator.cc runtime/compile_program.cc
          runtime/executable.cc runtime/fast_transfers.cc
          runtime/local_executable.cc runtime/shaped_buffer.cc
          runtime/staged_transfer.cc runtime/stream_pool.cc
          runtime/transfer_manager.cc shape/affine.cc shape/closeness.cc shape/element.cc
          shape/layout.cc shape/literal.cc shape/npy.cc shape/primitive_type.cc
          shape/random_literal.cc shape/relayout.cc shape/shape.cc
          stream_executor/completion_queue.cc stream_executor/event.cc
          stream_executor/fixed_kernels.cc stream_executor/health_monitor.cc
          stream_executor/platform.cc
          stream_executor/stream.cc stream_executor/stream_executor.cc
          stream_executor/thread_role.cc stream_executor/trace_log.cc
  LINK Eigen3::Eigen Iconv::Iconv hwy::hwy)
# A function with a `target` attribute would get the precompiled header's -O2, and stay scalar.
set_target_properties(xla_dev_core PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

xla_dev_unit(hlo -O1
  SOURCES compiler/buffer_plan.cc compiler/compiler.cc compiler/emit_steps.cc compiler/fusion.cc
          compiler/graph.cc compiler/lanes.cc compiler/lower.cc compiler/lower_dot.cc
          compiler/lower_elementwise.cc compiler/lower_reduce.cc compiler/scalar_op.cc
          compiler/support.cc
          compiler/view.cc compiler/schedule.cc hlo/array_shapes.cc
          hlo/attribute_parser.cc hlo/check_results.cc shape/agreement.cc hlo/donations.cc
          hlo/evaluate_element.cc
          hlo/evaluate_movement.cc hlo/evaluate_reduce.cc hlo/evaluator.cc hlo/module.cc
          hlo/opcode.cc hlo/other_formats.cc hlo/pad_window.cc hlo/parser.cc hlo/scanner.cc
          hlo/shape_parser.cc hlo/verifier.cc)

if(XLA_DEV_HAS_CUDA)
  # A cubin for each major architecture that nvcc knows, and PTX for those that come after.
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=all-major -O3 -Wno-deprecated-gpu-targets
            -o ${image} ${here}/backends/cuda/kernels.cu
    DEPENDS backends/cuda/kernels.cu
    COMMENT "Compiling the CUDA kernels")
  set(embedded shape/float16.h compiler/scalar_math.h backends/cuda/generated_prelude.cuh)
  list(TRANSFORM embedded PREPEND ${here}/)
  set_source_files_properties(backends/cuda/kernel_image.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    OBJECT_DEPENDS "${image};${embedded}"
    COMPILE_DEFINITIONS "XLA_DEV_KERNEL_IMAGE=\"${image}\";XLA_DEV_LIB=\"${here}\"")
  xla_dev_unit(cuda -O2
    SOURCES backends/cuda/cublas.cc backends/cuda/cuda_compiler.cc
            backends/cuda/cuda_executor.cc backends/cuda/cuda_platform.cc backends/cuda/cuda_stream.cc
            backends/cuda/cuda_tensor_cores.cc
            backends/cuda/describe.cc backends/cuda/driver.cc
            backends/cuda/event_pool.cc backends/cuda/kernel_image.cc backends/cuda/kernel_source.cc
            backends/cuda/nvml.cc backends/cuda/nvml_links.cc
            backends/cuda/nvml_monitor.cc backends/cuda/nvml_platform.cc
            backends/cuda/presence.cc backends/cuda/shared_library.cc
    LINK xla_dev_nvidia_headers)
else()
  xla_dev_unit(cuda -O1
    SOURCES backends/cuda/no_toolkit.cc backends/cuda/presence.cc
            backends/cuda/shared_library.cc)
endif()

xla_dev_objects(objects core vectorised cuda hlo)
add_library(xla_dev_runtime STATIC ${objects})
add_library(XlaDev::runtime ALIAS xla_dev_runtime)
set_target_properties(xla_dev_runtime PROPERTIES EXPORT_NAME runtime)
target_compile_features(xla_dev_runtime PUBLIC cxx_std_20)
target_link_libraries(xla_dev_runtime PUBLIC ${public_libraries}
                      PRIVATE Iconv::Iconv hwy::hwy ${CMAKE_DL_LIBS})

# A project that includes this one sees xla_dev/, and not the folders beside it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/xla_dev SYMBOLIC)
target_include_directories(xla_dev_runtime INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
