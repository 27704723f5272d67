#loc1 = loc("state")
#loc2 = loc("scale")
module @jit_step attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<4x12xf32> {mhlo.sharding = "{devices=[2,4]<=[8]}", tf.aliasing_output = 0 : i32} loc("state"), %arg1: tensor<f32> loc("scale")) -> (tensor<4x12xf32> {jax.result_info = "result", mhlo.sharding = "{devices=[2,4]<=[8]}"}) {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<f32>) -> tensor<4x12xf32> loc(#loc5)
    %1 = stablehlo.multiply %arg0, %0 : tensor<4x12xf32> loc(#loc5)
    return %1 : tensor<4x12xf32> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc = loc(unknown)
#loc3 = loc("generate.py":19:11 to :24)
#loc4 = loc("step"(#loc3))
#loc5 = loc("jit(step)/jit(main)/mul"(#loc4))
