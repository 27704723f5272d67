set(vectorised matmul.cc tile_functions.cc tile_moves.cc tile_transcendentals.cc)
xla_dev_layer(host
  SOURCES host_compiler.cc host_executor.cc host_kernels.cc host_platform.cc host_stream.cc
          parallel_for.cc tile_interpreter.cc tile_program.cc ${vectorised}
  PUBLIC xla_dev_compiler
  PRIVATE hwy::hwy)

# Each instruction set is another copy to compile, so there are three: AVX-512, AVX2 and the baseline.
target_compile_definitions(xla_dev_host PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
# None of these changes a value. Tiles are bytes that one loop writes and the next reads as it likes.
set_source_files_properties(${vectorised} PROPERTIES
  COMPILE_OPTIONS "-fopenmp-simd;-fno-math-errno;-fno-trapping-math;-fno-strict-aliasing")
# Its thousand loops ask to be vectorised. More optimisation would mostly cost compile time.
set_property(SOURCE tile_functions.cc APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
