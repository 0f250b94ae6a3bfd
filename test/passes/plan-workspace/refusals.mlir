// RUN: opweld-opt --gk-fuse --gk-plan-workspace --verify-diagnostics %s

func.func @not_packed(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{must have its results placed, and be packed}}
  %y = gk.map neg %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
