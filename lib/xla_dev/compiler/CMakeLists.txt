xla_dev_layer(compiler
  SOURCES buffer_plan.cc compiler.cc emit_steps.cc fusion.cc graph.cc lanes.cc lower.cc lower_dot.cc
          lower_elementwise.cc lower_reduce.cc scalar_op.cc support.cc view.cc work.cc
  PUBLIC xla_dev_hlo xla_dev_stream_executor)
