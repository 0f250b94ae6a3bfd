!rows = tensor<?x?xf32, #gk.sizes<s0, s1>>
!column = tensor<?x1xf32, #gk.sizes<s0>>

func.func @RowSoftmax(%x: !rows) -> !rows {
  %top = gk.reduce max %x over [1] : !rows to !column
  %tops = gk.broadcast %top : !column to !rows
  %z = gk.map sub %x, %tops : !rows
  %log2e = gk.constant dense<1.44269504> : tensor<f32>
  %factors = gk.broadcast %log2e : tensor<f32> to !rows
  %t = gk.map mul %z, %factors : !rows
  %two = gk.constant dense<2.0> : tensor<f32>
  %twos = gk.broadcast %two : tensor<f32> to !rows
  %e = gk.map pow %twos, %t : !rows
  %sum = gk.reduce sum %e over [1] : !rows to !column
  %one = gk.constant dense<1.0> : tensor<f32>
  %ones = gk.broadcast %one : tensor<f32> to !column
  %scale = gk.map div %ones, %sum : !column
  %scales = gk.broadcast %scale : !column to !rows
  %y = gk.map mul %e, %scales : !rows
  return %y : !rows
}

func.func @HeadSums(%x: tensor<?x?xi32>, %count: index {gk.name = "count", gk.attr})
    -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %rows = tensor.dim %x, %c0 : tensor<?x?xi32>
  %head = tensor.extract_slice %x[0, 0] [%rows, %count] [1, 1] : tensor<?x?xi32> to tensor<?x?xi32>
  %zeros = tensor.splat %zero[%rows] : tensor<?xi32>
  %sums = linalg.reduce { arith.addi } ins(%head : tensor<?x?xi32>) outs(%zeros : tensor<?xi32>)
      dimensions = [1]
  return %sums : tensor<?xi32>
}

func.func private @scale(%x: tensor<?xf32>, %factor: f32) -> tensor<?xf32> {
  %y = linalg.fill ins(%factor : f32) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  %z = arith.mulf %x, %y : tensor<?xf32>
  return %z : tensor<?xf32>
}

func.func @Descend(%x: tensor<?xf32>, %rate: f32 {gk.name = "rate", gk.attr}, %dx: tensor<?xf32>)
    -> (tensor<?xf32>, tensor<?xf32> {gk.updates = 0}) {
  %step = call @scale(%dx, %rate) : (tensor<?xf32>, f32) -> tensor<?xf32>
  %next = arith.subf %x, %step : tensor<?xf32>
  return %step, %next : tensor<?xf32>, tensor<?xf32>
}

!flat = tensor<?xf64, #gk.sizes<s0>>

func.func private @twice(%x: !flat) -> !flat {
  %two = gk.constant dense<2.0> : tensor<f64>
  %twos = gk.broadcast %two : tensor<f64> to !flat
  %y = gk.map mul %x, %twos : !flat
  return %y : !flat
}

func.func @CapTwice(%x: !flat {gk.batch}, %cap: tensor<f64> {gk.name = "cap", gk.attr = 6})
    -> (!flat {gk.batch}) attributes {gk.types = [f64, f32, i32, ui8]} {
  %doubled = call @twice(%x) : (!flat) -> !flat
  %caps = gk.broadcast %cap : tensor<f64> to !flat
  %y = gk.map min %doubled, %caps : !flat
  return %y : !flat
}

func.func @Tenth(%x: tensor<?xf64>) -> tensor<?xf64> attributes {gk.types = [f64, f32]} {
  %tenth = arith.constant 0.1 : f64
  %tenths = linalg.fill ins(%tenth : f64) outs(%x : tensor<?xf64>) -> tensor<?xf64>
  %y = arith.mulf %x, %tenths : tensor<?xf64>
  return %y : tensor<?xf64>
}

!row = tensor<?xf32, #gk.sizes<s1>>

func.func @Weigh(%x: !rows, %weights: !row {gk.name = "weights", gk.attr = [0.5, 2]}) -> !rows {
  %wide = gk.broadcast %weights : !row to !rows
  %y = gk.map mul %x, %wide : !rows
  return %y : !rows
}

!box = tensor<?x?x?xf32, #gk.sizes<s0, s1, s2>>
!kept = tensor<?x?x?xf32, #gk.sizes<s3, s4, s5>>

func.func @Norm(%x: !box, %axes: tensor<?xi64> {gk.name = "axes", gk.attr}) -> !kept {
  %squares = gk.map mul %x, %x : !box
  %sums = gk.composite "ReduceSum"(%squares) with {axis = @axes, keep_dims = true} : (!box) -> !kept
  %y = gk.map sqrt %sums : !kept
  return %y : !kept
}
