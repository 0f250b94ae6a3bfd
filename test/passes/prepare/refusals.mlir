// RUN: opweld-opt --split-input-file --gk-prepare --verify-diagnostics %s

// expected-error @+1 {{argument 1 is out of order}}
func.func @input_last(%w: tensor<2xf32> {gk.parameter}, %x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}

// -----

// expected-error @+1 {{argument 0 is a parameter, so it has fixed sizes}}
func.func @open(%w: tensor<?xf32, #gk.sizes<s0>> {gk.parameter}) {
  return
}

// -----

// expected-error @+1 {{argument 0 is a parameter and cannot be updated}}
func.func @updated(%w: tensor<2xf32> {gk.parameter}) -> (tensor<2xf32> {gk.updates = 0}) {
  return %w : tensor<2xf32>
}
