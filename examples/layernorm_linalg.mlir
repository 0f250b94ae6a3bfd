// A LayerNorm in linalg, over any number of rows.
#element = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>

func.func @layernorm(%x: tensor<?x768xf32>, %gamma: tensor<768xf32>, %beta: tensor<768xf32>)
    -> tensor<?x768xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %width = arith.constant 768.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x768xf32>
  %vector = tensor.empty(%rows) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%vector : tensor<?xf32>) -> tensor<?xf32>

  %sum = linalg.reduce { arith.addf } ins(%x : tensor<?x768xf32>) outs(%zeros : tensor<?xf32>)
      dimensions = [1]
  %squares = linalg.generic
      {indexing_maps = [#element, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x, %sum : tensor<?x768xf32>, tensor<?xf32>) outs(%zeros : tensor<?xf32>) {
  ^bb0(%a: f32, %s: f32, %total: f32):
    %mean = arith.divf %s, %width : f32
    %centred = arith.subf %a, %mean : f32
    %square = arith.mulf %centred, %centred : f32
    %next = arith.addf %total, %square : f32
    linalg.yield %next : f32
  } -> tensor<?xf32>

  %matrix = tensor.empty(%rows) : tensor<?x768xf32>
  %y = linalg.generic
      {indexing_maps = [#element, #row, #row, #column, #column, #element],
       iterator_types = ["parallel", "parallel"]}
      ins(%x, %sum, %squares, %gamma, %beta
          : tensor<?x768xf32>, tensor<?xf32>, tensor<?xf32>, tensor<768xf32>, tensor<768xf32>)
      outs(%matrix : tensor<?x768xf32>) {
  ^bb0(%a: f32, %s: f32, %q: f32, %g: f32, %b: f32, %unused: f32):
    %mean = arith.divf %s, %width : f32
    %centred = arith.subf %a, %mean : f32
    %variance = arith.divf %q, %width : f32
    %padded = arith.addf %variance, %epsilon : f32
    %scale = math.rsqrt %padded : f32
    %normal = arith.mulf %centred, %scale : f32
    %result = math.fma %normal, %g, %b : f32
    linalg.yield %result : f32
  } -> tensor<?x768xf32>
  return %y : tensor<?x768xf32>
}
