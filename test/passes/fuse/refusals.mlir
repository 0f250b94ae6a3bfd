// RUN: opweld-opt --gk-fuse --split-input-file --verify-diagnostics %s

func.func @composite(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{cannot be fused; the graph must hold only primitives}}
  %y = gk.composite "ReLU"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @not_simplified(%x: tensor<0xf32>) -> tensor<1xf32> {
  // expected-error @+1 {{cannot be compiled: an op has no elements; simplify the graph first}}
  %y = gk.reduce sum %x over [0] : tensor<0xf32> to tensor<1xf32>
  return %y : tensor<1xf32>
}
