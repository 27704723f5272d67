xla_dev_layer(jit
  SOURCES closure_store.cc compilation_cache.cc compiled_function.cc device_context.cc function.cc
          inputs.cc launch_ops.cc op_context.cc pending_work.cc signature.cc tensor.cc tensor_handle.cc
          uncompiled.cc variable.cc xla_device.cc xla_tensor.cc
  PUBLIC xla_dev_runtime)
