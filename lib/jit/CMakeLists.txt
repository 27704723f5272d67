xla_dev_layer(jit
  SOURCES device_context.cc op_context.cc pending_work.cc tensor.cc tensor_handle.cc xla_device.cc
          xla_tensor.cc
  PUBLIC xla_dev_runtime)
