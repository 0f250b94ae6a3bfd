func.func @f(%x: tensor<?x8xf32>, %ids: tensor<30xi64>)
    -> (tensor<?x4xf32>, tensor<2x?xf32>, tensor<3xf32>, tensor<?x8xf32>, tensor<?x15xf32>,
        tensor<?x8xf32>, tensor<30x8xf32>, f32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %rows = tensor.dim %x, %c0 : tensor<?x8xf32>

  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x8xf32> into tensor<?xf32>
  %count = tensor.dim %flat, %c0 : tensor<?xf32>
  %quarter = arith.divsi %count, %c4 : index
  %r0 = tensor.expand_shape %flat [[0, 1]] output_shape [%quarter, 4]
      : tensor<?xf32> into tensor<?x4xf32>
  %half = affine.apply affine_map<()[n] -> (n floordiv 2)>()[%count]
  %shape = tensor.from_elements %c2, %half : tensor<2xindex>
  %r1 = tensor.reshape %x(%shape) : (tensor<?x8xf32>, tensor<2xindex>) -> tensor<2x?xf32>
  %r2 = tensor.extract_slice %x[1, 1] [1, 3] [1, 2] : tensor<?x8xf32> to tensor<3xf32>

  %one = tensor.extract %x[%c0, %c3] : tensor<?x8xf32>
  %splat = tensor.splat %one : tensor<2x8xf32>
  %r3 = tensor.concat dim(0) %x, %splat : (tensor<?x8xf32>, tensor<2x8xf32>) -> tensor<?x8xf32>
  %r4 = tensor.pad %x low[1, 2] high[0, 5] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<?x8xf32> to tensor<?x15xf32>
  %odd = tensor.extract_slice %x[0, 1] [%rows, 3] [1, 2] : tensor<?x8xf32> to tensor<?x3xf32>
  %r5 = tensor.insert_slice %odd into %x[0, 2] [%rows, 3] [1, 1]
      : tensor<?x3xf32> into tensor<?x8xf32>

  %bias = arith.constant dense_resource<bias> : tensor<8xf32>
  %r6 = tensor.generate {
  ^bb0(%i: index, %j: index):
    %id = tensor.extract %ids[%i] : tensor<30xi64>
    %row = arith.index_cast %id : i64 to index
    %a = tensor.extract %x[%row, %j] : tensor<?x8xf32>
    %b = tensor.extract %bias[%j] : tensor<8xf32>
    %sum = arith.addf %a, %b : f32
    tensor.yield %sum : f32
  } : tensor<30x8xf32>

  %wide = arith.index_cast %rows : index to i64
  %r7 = arith.sitofp %wide : i64 to f32
  return %r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7
      : tensor<?x4xf32>, tensor<2x?xf32>, tensor<3xf32>, tensor<?x8xf32>, tensor<?x15xf32>,
        tensor<?x8xf32>, tensor<30x8xf32>, f32
}

{-#
  dialect_resources: {
    builtin: {
      bias: "0x040000000000803F0000004000004040000080400000A0400000C0400000E04000000041"
    }
  }
#-}
