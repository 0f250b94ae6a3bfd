// A softmax in TOSA, over any number of rows.
func.func @softmax(%x: tensor<?x1000xf32>) -> tensor<?x1000xf32> {
  %shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %top = tosa.reduce_max %x {axis = 1 : i32} : (tensor<?x1000xf32>) -> tensor<?x1xf32>
  %z = tosa.sub %x, %top : (tensor<?x1000xf32>, tensor<?x1xf32>) -> tensor<?x1000xf32>
  %e = tosa.exp %z : (tensor<?x1000xf32>) -> tensor<?x1000xf32>
  %sum = tosa.reduce_sum %e {axis = 1 : i32} : (tensor<?x1000xf32>) -> tensor<?x1xf32>
  %scale = tosa.reciprocal %sum : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %y = tosa.mul %e, %scale, %shift
      : (tensor<?x1000xf32>, tensor<?x1xf32>, tensor<1xi8>) -> tensor<?x1000xf32>
  return %y : tensor<?x1000xf32>
}
