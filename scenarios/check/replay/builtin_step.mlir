// Made by scripts/make_builtin_step.py.
module @jit_builtin_step attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<$widthx$hiddenxf32> {tf.aliasing_output = 0 : i32}, %arg1: tensor<$widthx$headsx$depthxf32> {tf.aliasing_output = 1 : i32}, %arg2: tensor<$headsx$depthx$widthxf32> {tf.aliasing_output = 2 : i32}, %arg3: tensor<$widthx$headsx$depthxf32> {tf.aliasing_output = 3 : i32}, %arg4: tensor<$hiddenx$widthxf32> {tf.aliasing_output = 4 : i32}, %arg5: tensor<$widthx$headsx$depthxf32> {tf.aliasing_output = 5 : i32}, %arg6: tensor<$batchx$lengthx$widthxf32>, %arg7: tensor<$batchx$lengthx$widthxf32>) -> (tensor<$widthx$hiddenxf32> {jax.result_info = "result[0]['expand']"}, tensor<$widthx$headsx$depthxf32> {jax.result_info = "result[0]['key']"}, tensor<$headsx$depthx$widthxf32> {jax.result_info = "result[0]['merge']"}, tensor<$widthx$headsx$depthxf32> {jax.result_info = "result[0]['query']"}, tensor<$hiddenx$widthxf32> {jax.result_info = "result[0]['shrink']"}, tensor<$widthx$headsx$depthxf32> {jax.result_info = "result[0]['value']"}, tensor<f32> {jax.result_info = "result[1]"}) {
    %0 = stablehlo.multiply %arg6, %arg6 : tensor<$batchx$lengthx$widthxf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %cst_0 = stablehlo.constant dense<9.99999997E-7> : tensor<f32>
    %3 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %4 = stablehlo.add %2, %3 : tensor<$batchx$lengthx1xf32>
    %5 = stablehlo.rsqrt %4 : tensor<$batchx$lengthx1xf32>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %7 = stablehlo.multiply %arg6, %6 : tensor<$batchx$lengthx$widthxf32>
    %8 = stablehlo.convert %7 : (tensor<$batchx$lengthx$widthxf32>) -> tensor<$batchx$lengthx$widthxbf16>
    %9 = stablehlo.convert %arg3 : (tensor<$widthx$headsx$depthxf32>) -> tensor<$widthx$headsx$depthxbf16>
    %10 = stablehlo.dot_general %8, %9, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$widthxbf16>, tensor<$widthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %11 = stablehlo.convert %10 : (tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxf32>
    %12 = stablehlo.convert %7 : (tensor<$batchx$lengthx$widthxf32>) -> tensor<$batchx$lengthx$widthxbf16>
    %13 = stablehlo.convert %arg1 : (tensor<$widthx$headsx$depthxf32>) -> tensor<$widthx$headsx$depthxbf16>
    %14 = stablehlo.dot_general %12, %13, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$widthxbf16>, tensor<$widthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %15 = stablehlo.convert %14 : (tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxf32>
    %16 = stablehlo.convert %7 : (tensor<$batchx$lengthx$widthxf32>) -> tensor<$batchx$lengthx$widthxbf16>
    %17 = stablehlo.convert %arg5 : (tensor<$widthx$headsx$depthxf32>) -> tensor<$widthx$headsx$depthxbf16>
    %18 = stablehlo.dot_general %16, %17, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$widthxbf16>, tensor<$widthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %19 = stablehlo.convert %18 : (tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxf32>
    %20 = stablehlo.convert %11 : (tensor<$batchx$lengthx$headsx$depthxf32>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %21 = stablehlo.convert %15 : (tensor<$batchx$lengthx$headsx$depthxf32>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %22 = stablehlo.dot_general %20, %21, batching_dims = [0, 2] x [0, 2], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$headsx$depthxbf16>, tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$headsx$lengthx$lengthxbf16>
    %23 = stablehlo.convert %22 : (tensor<$batchx$headsx$lengthx$lengthxbf16>) -> tensor<$batchx$headsx$lengthx$lengthxf32>
    %cst_1 = stablehlo.constant dense<8.000000e+00> : tensor<f32>
    %24 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<$batchx$headsx$lengthx$lengthxf32>
    %25 = stablehlo.divide %23, %24 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %cst_2 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %26 = stablehlo.reduce(%25 init: %cst_2) applies stablehlo.maximum across dimensions = [3] : (tensor<$batchx$headsx$lengthx$lengthxf32>, tensor<f32>) -> tensor<$batchx$headsx$lengthxf32>
    %cst_3 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %27 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<$batchx$headsx$lengthxf32>
    %28 = stablehlo.maximum %27, %26 : tensor<$batchx$headsx$lengthxf32>
    %29 = stablehlo.broadcast_in_dim %28, dims = [0, 1, 2] : (tensor<$batchx$headsx$lengthxf32>) -> tensor<$batchx$headsx$lengthx1xf32>
    %30 = stablehlo.broadcast_in_dim %29, dims = [0, 1, 2, 3] : (tensor<$batchx$headsx$lengthx1xf32>) -> tensor<$batchx$headsx$lengthx$lengthxf32>
    %31 = stablehlo.subtract %25, %30 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %32 = stablehlo.exponential %31 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %33 = stablehlo.reduce(%32 init: %cst_4) applies stablehlo.add across dimensions = [3] : (tensor<$batchx$headsx$lengthx$lengthxf32>, tensor<f32>) -> tensor<$batchx$headsx$lengthxf32>
    %34 = stablehlo.broadcast_in_dim %33, dims = [0, 1, 2] : (tensor<$batchx$headsx$lengthxf32>) -> tensor<$batchx$headsx$lengthx1xf32>
    %35 = stablehlo.broadcast_in_dim %34, dims = [0, 1, 2, 3] : (tensor<$batchx$headsx$lengthx1xf32>) -> tensor<$batchx$headsx$lengthx$lengthxf32>
    %36 = stablehlo.divide %32, %35 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %37 = stablehlo.multiply %34, %34 : tensor<$batchx$headsx$lengthx1xf32>
    %cst_5 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %38 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<$batchx$headsx$lengthx1xf32>
    %39 = stablehlo.divide %38, %37 : tensor<$batchx$headsx$lengthx1xf32>
    %40 = stablehlo.convert %36 : (tensor<$batchx$headsx$lengthx$lengthxf32>) -> tensor<$batchx$headsx$lengthx$lengthxbf16>
    %41 = stablehlo.convert %19 : (tensor<$batchx$lengthx$headsx$depthxf32>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %42 = stablehlo.dot_general %41, %40, batching_dims = [0, 2] x [0, 1], contracting_dims = [1] x [3], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$headsx$depthxbf16>, tensor<$batchx$headsx$lengthx$lengthxbf16>) -> tensor<$batchx$headsx$depthx$lengthxbf16>
    %43 = stablehlo.transpose %42, dims = [0, 3, 1, 2] : (tensor<$batchx$headsx$depthx$lengthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %44 = stablehlo.convert %43 : (tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxf32>
    %45 = stablehlo.convert %44 : (tensor<$batchx$lengthx$headsx$depthxf32>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %46 = stablehlo.convert %arg2 : (tensor<$headsx$depthx$widthxf32>) -> tensor<$headsx$depthx$widthxbf16>
    %47 = stablehlo.dot_general %45, %46, contracting_dims = [3, 2] x [1, 0], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$headsx$depthxbf16>, tensor<$headsx$depthx$widthxbf16>) -> tensor<$batchx$lengthx$widthxbf16>
    %48 = stablehlo.convert %47 : (tensor<$batchx$lengthx$widthxbf16>) -> tensor<$batchx$lengthx$widthxf32>
    %49 = stablehlo.multiply %48, %48 : tensor<$batchx$lengthx$widthxf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %50 = stablehlo.reduce(%49 init: %cst_6) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %51 = stablehlo.broadcast_in_dim %50, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %52 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %53 = stablehlo.add %51, %52 : tensor<$batchx$lengthx1xf32>
    %54 = stablehlo.rsqrt %53 : tensor<$batchx$lengthx1xf32>
    %55 = stablehlo.divide %54, %53 : tensor<$batchx$lengthx1xf32>
    %cst_7 = stablehlo.constant dense<-5.000000e-01> : tensor<f32>
    %56 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %57 = stablehlo.multiply %56, %55 : tensor<$batchx$lengthx1xf32>
    %58 = stablehlo.broadcast_in_dim %54, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %59 = stablehlo.multiply %48, %58 : tensor<$batchx$lengthx$widthxf32>
    %60 = stablehlo.add %7, %59 : tensor<$batchx$lengthx$widthxf32>
    %61 = stablehlo.multiply %60, %60 : tensor<$batchx$lengthx$widthxf32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %62 = stablehlo.reduce(%61 init: %cst_8) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %63 = stablehlo.broadcast_in_dim %62, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %64 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %65 = stablehlo.add %63, %64 : tensor<$batchx$lengthx1xf32>
    %66 = stablehlo.rsqrt %65 : tensor<$batchx$lengthx1xf32>
    %67 = stablehlo.divide %66, %65 : tensor<$batchx$lengthx1xf32>
    %68 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %69 = stablehlo.multiply %68, %67 : tensor<$batchx$lengthx1xf32>
    %70 = stablehlo.broadcast_in_dim %66, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %71 = stablehlo.multiply %60, %70 : tensor<$batchx$lengthx$widthxf32>
    %72 = stablehlo.convert %71 : (tensor<$batchx$lengthx$widthxf32>) -> tensor<$batchx$lengthx$widthxbf16>
    %73 = stablehlo.convert %arg0 : (tensor<$widthx$hiddenxf32>) -> tensor<$widthx$hiddenxbf16>
    %74 = stablehlo.dot_general %72, %73, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$widthxbf16>, tensor<$widthx$hiddenxbf16>) -> tensor<$batchx$lengthx$hiddenxbf16>
    %75 = stablehlo.convert %74 : (tensor<$batchx$lengthx$hiddenxbf16>) -> tensor<$batchx$lengthx$hiddenxf32>
    %76 = stablehlo.multiply %75, %75 : tensor<$batchx$lengthx$hiddenxf32>
    %77 = stablehlo.multiply %76, %75 : tensor<$batchx$lengthx$hiddenxf32>
    %78 = stablehlo.multiply %75, %75 : tensor<$batchx$lengthx$hiddenxf32>
    %cst_9 = stablehlo.constant dense<3.000000e+00> : tensor<f32>
    %79 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %80 = stablehlo.multiply %79, %78 : tensor<$batchx$lengthx$hiddenxf32>
    %cst_10 = stablehlo.constant dense<4.471500e-02> : tensor<f32>
    %81 = stablehlo.broadcast_in_dim %cst_10, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %82 = stablehlo.multiply %81, %77 : tensor<$batchx$lengthx$hiddenxf32>
    %83 = stablehlo.add %75, %82 : tensor<$batchx$lengthx$hiddenxf32>
    %cst_11 = stablehlo.constant dense<0.797884583> : tensor<f32>
    %84 = stablehlo.broadcast_in_dim %cst_11, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %85 = stablehlo.multiply %84, %83 : tensor<$batchx$lengthx$hiddenxf32>
    %86 = stablehlo.tanh %85 : tensor<$batchx$lengthx$hiddenxf32>
    %cst_12 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %87 = stablehlo.broadcast_in_dim %cst_12, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %88 = stablehlo.subtract %87, %86 : tensor<$batchx$lengthx$hiddenxf32>
    %89 = stablehlo.broadcast_in_dim %cst_12, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %90 = stablehlo.add %89, %86 : tensor<$batchx$lengthx$hiddenxf32>
    %cst_13 = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %91 = stablehlo.broadcast_in_dim %cst_13, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %92 = stablehlo.multiply %91, %90 : tensor<$batchx$lengthx$hiddenxf32>
    %93 = stablehlo.multiply %75, %92 : tensor<$batchx$lengthx$hiddenxf32>
    %94 = stablehlo.dot_general %93, %arg4, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$hiddenxf32>, tensor<$hiddenx$widthxf32>) -> tensor<$batchx$lengthx$widthxf32>
    %95 = stablehlo.multiply %94, %94 : tensor<$batchx$lengthx$widthxf32>
    %cst_14 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %96 = stablehlo.reduce(%95 init: %cst_14) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %97 = stablehlo.broadcast_in_dim %96, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %98 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %99 = stablehlo.add %97, %98 : tensor<$batchx$lengthx1xf32>
    %100 = stablehlo.rsqrt %99 : tensor<$batchx$lengthx1xf32>
    %101 = stablehlo.divide %100, %99 : tensor<$batchx$lengthx1xf32>
    %102 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %103 = stablehlo.multiply %102, %101 : tensor<$batchx$lengthx1xf32>
    %104 = stablehlo.broadcast_in_dim %100, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %105 = stablehlo.multiply %94, %104 : tensor<$batchx$lengthx$widthxf32>
    %106 = stablehlo.add %71, %105 : tensor<$batchx$lengthx$widthxf32>
    %107 = stablehlo.multiply %106, %106 : tensor<$batchx$lengthx$widthxf32>
    %cst_15 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %108 = stablehlo.reduce(%107 init: %cst_15) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %109 = stablehlo.broadcast_in_dim %108, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %110 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %111 = stablehlo.add %109, %110 : tensor<$batchx$lengthx1xf32>
    %112 = stablehlo.rsqrt %111 : tensor<$batchx$lengthx1xf32>
    %113 = stablehlo.divide %112, %111 : tensor<$batchx$lengthx1xf32>
    %114 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %115 = stablehlo.multiply %114, %113 : tensor<$batchx$lengthx1xf32>
    %116 = stablehlo.broadcast_in_dim %112, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %117 = stablehlo.multiply %106, %116 : tensor<$batchx$lengthx$widthxf32>
    %118 = stablehlo.multiply %arg7, %arg7 : tensor<$batchx$lengthx$widthxf32>
    %cst_16 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %119 = stablehlo.reduce(%118 init: %cst_16) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %120 = stablehlo.broadcast_in_dim %119, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %121 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx1xf32>
    %122 = stablehlo.add %120, %121 : tensor<$batchx$lengthx1xf32>
    %123 = stablehlo.rsqrt %122 : tensor<$batchx$lengthx1xf32>
    %124 = stablehlo.broadcast_in_dim %123, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %125 = stablehlo.multiply %arg7, %124 : tensor<$batchx$lengthx$widthxf32>
    %126 = stablehlo.subtract %117, %125 : tensor<$batchx$lengthx$widthxf32>
    %127 = stablehlo.multiply %126, %126 : tensor<$batchx$lengthx$widthxf32>
    %cst_17 = stablehlo.constant dense<2.000000e+00> : tensor<f32>
    %128 = stablehlo.broadcast_in_dim %cst_17, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$widthxf32>
    %129 = stablehlo.multiply %128, %126 : tensor<$batchx$lengthx$widthxf32>
    %cst_18 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %130 = stablehlo.reduce(%127 init: %cst_18) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<f32>
    %131 = stablehlo.broadcast_in_dim %cst_12, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$widthxf32>
    %132 = stablehlo.multiply %131, %129 : tensor<$batchx$lengthx$widthxf32>
    %133 = stablehlo.multiply %106, %132 : tensor<$batchx$lengthx$widthxf32>
    %cst_19 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %134 = stablehlo.reduce(%133 init: %cst_19) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %135 = stablehlo.reshape %134 : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %136 = stablehlo.broadcast_in_dim %112, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %137 = stablehlo.multiply %132, %136 : tensor<$batchx$lengthx$widthxf32>
    %138 = stablehlo.multiply %135, %115 : tensor<$batchx$lengthx1xf32>
    %cst_20 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %139 = stablehlo.reduce(%138 init: %cst_20) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx1xf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %140 = stablehlo.broadcast_in_dim %139, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx$widthxf32>
    %141 = stablehlo.multiply %106, %140 : tensor<$batchx$lengthx$widthxf32>
    %142 = stablehlo.multiply %140, %106 : tensor<$batchx$lengthx$widthxf32>
    %143 = stablehlo.add %137, %142 : tensor<$batchx$lengthx$widthxf32>
    %144 = stablehlo.add %143, %141 : tensor<$batchx$lengthx$widthxf32>
    %145 = stablehlo.multiply %94, %144 : tensor<$batchx$lengthx$widthxf32>
    %cst_21 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %146 = stablehlo.reduce(%145 init: %cst_21) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %147 = stablehlo.reshape %146 : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %148 = stablehlo.broadcast_in_dim %100, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %149 = stablehlo.multiply %144, %148 : tensor<$batchx$lengthx$widthxf32>
    %150 = stablehlo.multiply %147, %103 : tensor<$batchx$lengthx1xf32>
    %cst_22 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %151 = stablehlo.reduce(%150 init: %cst_22) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx1xf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %152 = stablehlo.broadcast_in_dim %151, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx$widthxf32>
    %153 = stablehlo.multiply %94, %152 : tensor<$batchx$lengthx$widthxf32>
    %154 = stablehlo.multiply %152, %94 : tensor<$batchx$lengthx$widthxf32>
    %155 = stablehlo.add %149, %154 : tensor<$batchx$lengthx$widthxf32>
    %156 = stablehlo.add %155, %153 : tensor<$batchx$lengthx$widthxf32>
    %157 = stablehlo.dot_general %156, %93, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$widthxf32>, tensor<$batchx$lengthx$hiddenxf32>) -> tensor<$widthx$hiddenxf32>
    %158 = stablehlo.transpose %157, dims = [1, 0] : (tensor<$widthx$hiddenxf32>) -> tensor<$hiddenx$widthxf32>
    %159 = stablehlo.dot_general %156, %arg4, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$widthxf32>, tensor<$hiddenx$widthxf32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %160 = stablehlo.multiply %75, %159 : tensor<$batchx$lengthx$hiddenxf32>
    %161 = stablehlo.multiply %159, %92 : tensor<$batchx$lengthx$hiddenxf32>
    %162 = stablehlo.broadcast_in_dim %cst_13, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %163 = stablehlo.multiply %162, %160 : tensor<$batchx$lengthx$hiddenxf32>
    %164 = stablehlo.multiply %163, %88 : tensor<$batchx$lengthx$hiddenxf32>
    %165 = stablehlo.multiply %164, %86 : tensor<$batchx$lengthx$hiddenxf32>
    %166 = stablehlo.add %164, %165 : tensor<$batchx$lengthx$hiddenxf32>
    %167 = stablehlo.broadcast_in_dim %cst_11, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %168 = stablehlo.multiply %167, %166 : tensor<$batchx$lengthx$hiddenxf32>
    %169 = stablehlo.add %161, %168 : tensor<$batchx$lengthx$hiddenxf32>
    %170 = stablehlo.broadcast_in_dim %cst_10, dims = [] : (tensor<f32>) -> tensor<$batchx$lengthx$hiddenxf32>
    %171 = stablehlo.multiply %170, %168 : tensor<$batchx$lengthx$hiddenxf32>
    %172 = stablehlo.multiply %171, %80 : tensor<$batchx$lengthx$hiddenxf32>
    %173 = stablehlo.add %169, %172 : tensor<$batchx$lengthx$hiddenxf32>
    %174 = stablehlo.convert %173 : (tensor<$batchx$lengthx$hiddenxf32>) -> tensor<$batchx$lengthx$hiddenxbf16>
    %175 = stablehlo.dot_general %174, %72, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$hiddenxbf16>, tensor<$batchx$lengthx$widthxbf16>) -> tensor<$hiddenx$widthxbf16>
    %176 = stablehlo.transpose %175, dims = [1, 0] : (tensor<$hiddenx$widthxbf16>) -> tensor<$widthx$hiddenxbf16>
    %177 = stablehlo.dot_general %174, %73, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$hiddenxbf16>, tensor<$widthx$hiddenxbf16>) -> tensor<$batchx$lengthx$widthxbf16>
    %178 = stablehlo.convert %176 : (tensor<$widthx$hiddenxbf16>) -> tensor<$widthx$hiddenxf32>
    %179 = stablehlo.convert %177 : (tensor<$batchx$lengthx$widthxbf16>) -> tensor<$batchx$lengthx$widthxf32>
    %180 = stablehlo.add %144, %179 : tensor<$batchx$lengthx$widthxf32>
    %181 = stablehlo.multiply %60, %180 : tensor<$batchx$lengthx$widthxf32>
    %cst_23 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %182 = stablehlo.reduce(%181 init: %cst_23) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %183 = stablehlo.reshape %182 : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %184 = stablehlo.broadcast_in_dim %66, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %185 = stablehlo.multiply %180, %184 : tensor<$batchx$lengthx$widthxf32>
    %186 = stablehlo.multiply %183, %69 : tensor<$batchx$lengthx1xf32>
    %cst_24 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %187 = stablehlo.reduce(%186 init: %cst_24) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx1xf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %188 = stablehlo.broadcast_in_dim %187, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx$widthxf32>
    %189 = stablehlo.multiply %60, %188 : tensor<$batchx$lengthx$widthxf32>
    %190 = stablehlo.multiply %188, %60 : tensor<$batchx$lengthx$widthxf32>
    %191 = stablehlo.add %185, %190 : tensor<$batchx$lengthx$widthxf32>
    %192 = stablehlo.add %191, %189 : tensor<$batchx$lengthx$widthxf32>
    %193 = stablehlo.multiply %48, %192 : tensor<$batchx$lengthx$widthxf32>
    %cst_25 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %194 = stablehlo.reduce(%193 init: %cst_25) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx$widthxf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %195 = stablehlo.reshape %194 : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx1xf32>
    %196 = stablehlo.broadcast_in_dim %54, dims = [0, 1, 2] : (tensor<$batchx$lengthx1xf32>) -> tensor<$batchx$lengthx$widthxf32>
    %197 = stablehlo.multiply %192, %196 : tensor<$batchx$lengthx$widthxf32>
    %198 = stablehlo.multiply %195, %57 : tensor<$batchx$lengthx1xf32>
    %cst_26 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %199 = stablehlo.reduce(%198 init: %cst_26) applies stablehlo.add across dimensions = [2] : (tensor<$batchx$lengthx1xf32>, tensor<f32>) -> tensor<$batchx$lengthxf32>
    %200 = stablehlo.broadcast_in_dim %199, dims = [0, 1] : (tensor<$batchx$lengthxf32>) -> tensor<$batchx$lengthx$widthxf32>
    %201 = stablehlo.multiply %48, %200 : tensor<$batchx$lengthx$widthxf32>
    %202 = stablehlo.multiply %200, %48 : tensor<$batchx$lengthx$widthxf32>
    %203 = stablehlo.add %197, %202 : tensor<$batchx$lengthx$widthxf32>
    %204 = stablehlo.add %203, %201 : tensor<$batchx$lengthx$widthxf32>
    %205 = stablehlo.convert %204 : (tensor<$batchx$lengthx$widthxf32>) -> tensor<$batchx$lengthx$widthxbf16>
    %206 = stablehlo.dot_general %205, %45, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$widthxbf16>, tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$widthx$headsx$depthxbf16>
    %207 = stablehlo.transpose %206, dims = [1, 2, 0] : (tensor<$widthx$headsx$depthxbf16>) -> tensor<$headsx$depthx$widthxbf16>
    %208 = stablehlo.dot_general %205, %46, contracting_dims = [2] x [2], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$widthxbf16>, tensor<$headsx$depthx$widthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %209 = stablehlo.convert %207 : (tensor<$headsx$depthx$widthxbf16>) -> tensor<$headsx$depthx$widthxf32>
    %210 = stablehlo.convert %208 : (tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxf32>
    %211 = stablehlo.convert %210 : (tensor<$batchx$lengthx$headsx$depthxf32>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %212 = stablehlo.transpose %211, dims = [0, 2, 3, 1] : (tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$headsx$depthx$lengthxbf16>
    %213 = stablehlo.dot_general %212, %41, batching_dims = [0, 1] x [0, 2], contracting_dims = [2] x [3], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$headsx$depthx$lengthxbf16>, tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$headsx$lengthx$lengthxbf16>
    %214 = stablehlo.dot_general %212, %40, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [2], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$headsx$depthx$lengthxbf16>, tensor<$batchx$headsx$lengthx$lengthxbf16>) -> tensor<$batchx$headsx$depthx$lengthxbf16>
    %215 = stablehlo.transpose %214, dims = [0, 3, 1, 2] : (tensor<$batchx$headsx$depthx$lengthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %216 = stablehlo.convert %215 : (tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxf32>
    %217 = stablehlo.convert %213 : (tensor<$batchx$headsx$lengthx$lengthxbf16>) -> tensor<$batchx$headsx$lengthx$lengthxf32>
    %218 = stablehlo.broadcast_in_dim %39, dims = [0, 1, 2, 3] : (tensor<$batchx$headsx$lengthx1xf32>) -> tensor<$batchx$headsx$lengthx$lengthxf32>
    %219 = stablehlo.multiply %217, %218 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %220 = stablehlo.multiply %219, %32 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %cst_27 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %221 = stablehlo.reduce(%220 init: %cst_27) applies stablehlo.add across dimensions = [3] : (tensor<$batchx$headsx$lengthx$lengthxf32>, tensor<f32>) -> tensor<$batchx$headsx$lengthxf32>
    %222 = stablehlo.reshape %221 : (tensor<$batchx$headsx$lengthxf32>) -> tensor<$batchx$headsx$lengthx1xf32>
    %223 = stablehlo.negate %222 : tensor<$batchx$headsx$lengthx1xf32>
    %224 = stablehlo.broadcast_in_dim %34, dims = [0, 1, 2, 3] : (tensor<$batchx$headsx$lengthx1xf32>) -> tensor<$batchx$headsx$lengthx$lengthxf32>
    %225 = stablehlo.divide %217, %224 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %cst_28 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %226 = stablehlo.reduce(%223 init: %cst_28) applies stablehlo.add across dimensions = [3] : (tensor<$batchx$headsx$lengthx1xf32>, tensor<f32>) -> tensor<$batchx$headsx$lengthxf32>
    %227 = stablehlo.broadcast_in_dim %226, dims = [0, 1, 2] : (tensor<$batchx$headsx$lengthxf32>) -> tensor<$batchx$headsx$lengthx$lengthxf32>
    %228 = stablehlo.add %225, %227 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %229 = stablehlo.multiply %228, %32 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %230 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<$batchx$headsx$lengthx$lengthxf32>
    %231 = stablehlo.divide %229, %230 : tensor<$batchx$headsx$lengthx$lengthxf32>
    %232 = stablehlo.convert %231 : (tensor<$batchx$headsx$lengthx$lengthxf32>) -> tensor<$batchx$headsx$lengthx$lengthxbf16>
    %233 = stablehlo.dot_general %232, %20, batching_dims = [0, 1] x [0, 2], contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$headsx$lengthx$lengthxbf16>, tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$headsx$lengthx$depthxbf16>
    %234 = stablehlo.transpose %233, dims = [0, 2, 1, 3] : (tensor<$batchx$headsx$lengthx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %235 = stablehlo.dot_general %232, %21, batching_dims = [0, 1] x [0, 2], contracting_dims = [3] x [1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$headsx$lengthx$lengthxbf16>, tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$headsx$lengthx$depthxbf16>
    %236 = stablehlo.transpose %235, dims = [0, 2, 1, 3] : (tensor<$batchx$headsx$lengthx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %237 = stablehlo.convert %234 : (tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxf32>
    %238 = stablehlo.convert %236 : (tensor<$batchx$lengthx$headsx$depthxbf16>) -> tensor<$batchx$lengthx$headsx$depthxf32>
    %239 = stablehlo.convert %216 : (tensor<$batchx$lengthx$headsx$depthxf32>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %240 = stablehlo.dot_general %239, %16, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$headsx$depthxbf16>, tensor<$batchx$lengthx$widthxbf16>) -> tensor<$headsx$depthx$widthxbf16>
    %241 = stablehlo.transpose %240, dims = [2, 0, 1] : (tensor<$headsx$depthx$widthxbf16>) -> tensor<$widthx$headsx$depthxbf16>
    %242 = stablehlo.convert %241 : (tensor<$widthx$headsx$depthxbf16>) -> tensor<$widthx$headsx$depthxf32>
    %243 = stablehlo.convert %237 : (tensor<$batchx$lengthx$headsx$depthxf32>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %244 = stablehlo.dot_general %243, %12, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$headsx$depthxbf16>, tensor<$batchx$lengthx$widthxbf16>) -> tensor<$headsx$depthx$widthxbf16>
    %245 = stablehlo.transpose %244, dims = [2, 0, 1] : (tensor<$headsx$depthx$widthxbf16>) -> tensor<$widthx$headsx$depthxbf16>
    %246 = stablehlo.convert %245 : (tensor<$widthx$headsx$depthxbf16>) -> tensor<$widthx$headsx$depthxf32>
    %247 = stablehlo.convert %238 : (tensor<$batchx$lengthx$headsx$depthxf32>) -> tensor<$batchx$lengthx$headsx$depthxbf16>
    %248 = stablehlo.dot_general %247, %8, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<$batchx$lengthx$headsx$depthxbf16>, tensor<$batchx$lengthx$widthxbf16>) -> tensor<$headsx$depthx$widthxbf16>
    %249 = stablehlo.transpose %248, dims = [2, 0, 1] : (tensor<$headsx$depthx$widthxbf16>) -> tensor<$widthx$headsx$depthxbf16>
    %250 = stablehlo.convert %249 : (tensor<$widthx$headsx$depthxbf16>) -> tensor<$widthx$headsx$depthxf32>
    %251 = stablehlo.tanh %178 : tensor<$widthx$hiddenxf32>
    %cst_29 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %252 = stablehlo.broadcast_in_dim %cst_29, dims = [] : (tensor<f32>) -> tensor<$widthx$hiddenxf32>
    %253 = stablehlo.multiply %252, %251 : tensor<$widthx$hiddenxf32>
    %254 = stablehlo.subtract %arg0, %253 : tensor<$widthx$hiddenxf32>
    %255 = stablehlo.tanh %246 : tensor<$widthx$headsx$depthxf32>
    %256 = stablehlo.broadcast_in_dim %cst_29, dims = [] : (tensor<f32>) -> tensor<$widthx$headsx$depthxf32>
    %257 = stablehlo.multiply %256, %255 : tensor<$widthx$headsx$depthxf32>
    %258 = stablehlo.subtract %arg1, %257 : tensor<$widthx$headsx$depthxf32>
    %259 = stablehlo.tanh %209 : tensor<$headsx$depthx$widthxf32>
    %260 = stablehlo.broadcast_in_dim %cst_29, dims = [] : (tensor<f32>) -> tensor<$headsx$depthx$widthxf32>
    %261 = stablehlo.multiply %260, %259 : tensor<$headsx$depthx$widthxf32>
    %262 = stablehlo.subtract %arg2, %261 : tensor<$headsx$depthx$widthxf32>
    %263 = stablehlo.tanh %250 : tensor<$widthx$headsx$depthxf32>
    %264 = stablehlo.broadcast_in_dim %cst_29, dims = [] : (tensor<f32>) -> tensor<$widthx$headsx$depthxf32>
    %265 = stablehlo.multiply %264, %263 : tensor<$widthx$headsx$depthxf32>
    %266 = stablehlo.subtract %arg3, %265 : tensor<$widthx$headsx$depthxf32>
    %267 = stablehlo.tanh %158 : tensor<$hiddenx$widthxf32>
    %268 = stablehlo.broadcast_in_dim %cst_29, dims = [] : (tensor<f32>) -> tensor<$hiddenx$widthxf32>
    %269 = stablehlo.multiply %268, %267 : tensor<$hiddenx$widthxf32>
    %270 = stablehlo.subtract %arg4, %269 : tensor<$hiddenx$widthxf32>
    %271 = stablehlo.tanh %242 : tensor<$widthx$headsx$depthxf32>
    %272 = stablehlo.broadcast_in_dim %cst_29, dims = [] : (tensor<f32>) -> tensor<$widthx$headsx$depthxf32>
    %273 = stablehlo.multiply %272, %271 : tensor<$widthx$headsx$depthxf32>
    %274 = stablehlo.subtract %arg5, %273 : tensor<$widthx$headsx$depthxf32>
    return %254, %258, %262, %266, %270, %274, %130 : tensor<$widthx$hiddenxf32>, tensor<$widthx$headsx$depthxf32>, tensor<$headsx$depthx$widthxf32>, tensor<$widthx$headsx$depthxf32>, tensor<$hiddenx$widthxf32>, tensor<$widthx$headsx$depthxf32>, tensor<f32>
  }
}
