// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

func.func @prelu_has_a_weight_for_each_channel(%a0: tensor<2x3x4xf32>, %a1: tensor<4xf32>) {
  // expected-error @+1 {{weight has shape [4], but x [2, 3, 4] with channels on axis 1 needs [3]}}
  %r = gk.composite "PReLU"(%a0, %a1) : (tensor<2x3x4xf32>, tensor<4xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @celu_divides_by_alpha(%a0: tensor<4xf32>) {
  // expected-error @+1 {{alpha must not be 0}}
  %r = gk.composite "CeLU"(%a0) with {alpha = 0.0} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @soft_shrink_shrinks(%a0: tensor<4xf32>) {
  // expected-error @+1 {{but must not be negative}}
  %r = gk.composite "SoftShrink"(%a0) with {lambd = -1.0} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @elu_grad_reads_the_sign_from_y(%a0: tensor<4xf32>, %a1: tensor<4xf32>) {
  // expected-error @+1 {{y only tells the sign of x if it is not negative}}
  %r = gk.composite "EluGrad"(%a0, %a1) with {alpha = -1.0}
      : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @a_mask_is_bool(%a0: tensor<4xf32>, %a1: tensor<4xf32>, %a2: tensor<4xf32>) {
  // expected-error @+1 {{input 1 (mask) is float32, but must be bool}}
  %r = gk.composite "MaskedFill"(%a0, %a1, %a2)
      : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @a_triangle_is_of_a_matrix(%a0: tensor<4xf32>) {
  // expected-error @+1 {{x has shape [4], but must have rank 2 or more}}
  %r = gk.composite "Tril"(%a0) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @groups_divide_the_channels(%a0: tensor<2x6x5xf32>) {
  // expected-error @+1 {{num_groups is 4, but must divide the channels of x [2, 6, 5]}}
  %r = gk.composite "GroupNorm"(%a0) with {num_groups = 4}
      : (tensor<2x6x5xf32>) -> tensor<2x6x5xf32>
  return
}

// -----

func.func @there_is_a_group(%a0: tensor<2x6x5xf32>) {
  // expected-error @+1 {{num_groups is 0, but must be positive}}
  %r = gk.composite "GroupNorm"(%a0) with {num_groups = 0}
      : (tensor<2x6x5xf32>) -> tensor<2x6x5xf32>
  return
}

// -----

func.func @a_window_holds_a_channel(%a0: tensor<2x6x5xf32>) {
  // expected-error @+1 {{size is 0, but must be at least 1}}
  %r = gk.composite "LRN"(%a0) with {size = 0} : (tensor<2x6x5xf32>) -> tensor<2x6x5xf32>
  return
}

// -----

func.func @labels_are_integers(%a0: tensor<2x6xf32>, %a1: tensor<2xf32>) {
  // expected-error @+1 {{labels is float32, but must hold integers}}
  %r = gk.composite "NLLLoss"(%a0, %a1) : (tensor<2x6xf32>, tensor<2xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @each_row_has_a_label(%a0: tensor<2x6xf32>, %a1: tensor<3xi32>) {
  // expected-error @+1 {{labels has shape [3], but logits [2, 6] needs [2]}}
  %r = gk.composite "SparseSoftmaxCrossEntropyWithLogits"(%a0, %a1)
      : (tensor<2x6xf32>, tensor<3xi32>) -> tensor<1xf32>
  return
}
