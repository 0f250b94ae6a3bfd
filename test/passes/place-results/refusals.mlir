// RUN: opweld-opt --gk-place-results --verify-diagnostics %s

// expected-error @+1 {{result 0 has no kernel of its own}}
func.func @not_fused(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
