// A softmax with the habits of front ends: foreign attributes, locations, an unused global, an
// unused position of the maximum, asserted sizes, and a broadcast that tests for a size of 1.
#all = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#kept = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#loc = loc("model.py":40:11)
module @model attributes {torch.debug_module_name = "Net", hal.target = #hal.device<"cpu", {x = 1}>} {
  ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64> loc(#loc)
  func.func @forward(%arg0: tensor<?x4x130xf32> {iree.name = "x"} loc(unknown)) -> tensor<?x4x130xf32> {
    %c0 = arith.constant 0 : index loc(#loc)
    %c1 = arith.constant 1 : index loc(#loc1)
    %c0_i64 = arith.constant 0 : i64
    %zero = arith.constant 0.000000e+00 : f32
    %lowest = arith.constant 0xFF800000 : f32
    %dim = tensor.dim %arg0, %c0 : tensor<?x4x130xf32>
    %0 = tensor.empty(%dim) : tensor<?x4x1xi64>
    %1 = linalg.fill ins(%c0_i64 : i64) outs(%0 : tensor<?x4x1xi64>) -> tensor<?x4x1xi64>
    %2 = tensor.empty(%dim) : tensor<?x4x1xf32>
    %3 = linalg.fill ins(%lowest : f32) outs(%2 : tensor<?x4x1xf32>) -> tensor<?x4x1xf32>
    %4:2 = linalg.generic {indexing_maps = [#all, #kept, #kept], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0 : tensor<?x4x130xf32>) outs(%3, %1 : tensor<?x4x1xf32>, tensor<?x4x1xi64>) {
    ^bb0(%in: f32 loc("x"), %out: f32, %out_0: i64):
      %20 = linalg.index 2 : index
      %21 = arith.index_cast %20 : index to i64
      %22 = arith.maximumf %in, %out : f32
      %23 = arith.cmpf ogt, %in, %out : f32
      %24 = arith.select %23, %21, %out_0 : i64
      linalg.yield %22, %24 : f32, i64
    } -> (tensor<?x4x1xf32>, tensor<?x4x1xi64>) loc(callsite("aten::max" at fused[#loc, unknown]))
    %dim_1 = tensor.dim %4#0, %c0 : tensor<?x4x1xf32>
    %5 = arith.cmpi eq, %dim, %dim_1 : index
    cf.assert %5, "the sizes differ :-("
    %6 = tensor.empty(%dim) : tensor<?x4x130xf32>
    %7 = linalg.generic {indexing_maps = [#all, #kept, #all], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %4#0 : tensor<?x4x130xf32>, tensor<?x4x1xf32>) outs(%6 : tensor<?x4x130xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %20 = arith.subf %in, %in_0 fastmath<contract> : f32
      %21 = math.exp %20 : f32
      linalg.yield %21 : f32
    } -> tensor<?x4x130xf32>
    %8 = linalg.fill ins(%zero : f32) outs(%2 : tensor<?x4x1xf32>) -> tensor<?x4x1xf32>
    %9 = linalg.generic {indexing_maps = [#all, #kept], iterator_types = ["parallel", "parallel", "reduction"]} ins(%7 : tensor<?x4x130xf32>) outs(%8 : tensor<?x4x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %20 = arith.addf %in, %out : f32
      linalg.yield %20 : f32
    } -> tensor<?x4x1xf32>
    %10 = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel", "parallel"]} outs(%6 : tensor<?x4x130xf32>) {
    ^bb0(%out: f32):
      %20 = linalg.index 0 : index
      %21 = linalg.index 1 : index
      %22 = arith.cmpi eq, %dim_1, %c1 : index
      %23 = arith.select %22, %c0, %20 : index
      %extracted = tensor.extract %9[%23, %21, %c0] : tensor<?x4x1xf32>
      linalg.yield %extracted : f32
    } -> tensor<?x4x130xf32>
    %11 = linalg.div ins(%7, %10 : tensor<?x4x130xf32>, tensor<?x4x130xf32>) outs(%6 : tensor<?x4x130xf32>) -> tensor<?x4x130xf32>
    %cast = tensor.cast %11 : tensor<?x4x130xf32> to tensor<?x?x?xf32>
    %cast_2 = tensor.cast %cast : tensor<?x?x?xf32> to tensor<?x4x130xf32>
    return %cast_2 : tensor<?x4x130xf32> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc1 = loc("aten::softmax"(#loc))
