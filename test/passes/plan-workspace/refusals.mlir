// RUN: opweld-opt --gk-fuse --gk-plan-workspace --verify-diagnostics %s

func.func @no_launch(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{must have its results placed, and its launch assigned}}
  %y = gk.map neg %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
