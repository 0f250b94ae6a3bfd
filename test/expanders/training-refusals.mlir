// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

!nz = tensor<3x2x16x16xf32>
func.func @softmax_axis_is_logical(%a0: !nz) {
  // expected-error @+1 {{axis holds 2, but the axes of shape [32, 48] run}}
  %r = gk.composite "Softmax"(%a0) with {axis = 2} formats ["FRACTAL_NZ"] : (!nz) -> !nz
  return
}

// -----

!ragged = tensor<3x2x16x8xf32>
func.func @tiles_are_16_wide(%a0: !ragged) {
  // expected-error @+1 {{[3, 2, 16, 8], but the format FRACTAL_NZ needs}}
  %r = gk.composite "Softmax"(%a0) formats ["FRACTAL_NZ"] : (!ragged) -> !ragged
  return
}

// -----

!x = tensor<2x3xf32>
func.func @tiles_have_rank_4(%a0: !x) {
  // expected-error @+1 {{[2, 3], but the format FRACTAL_NZ needs}}
  %r = gk.composite "Softmax"(%a0) formats ["FRACTAL_NZ"] : (!x) -> !x
  return
}

// -----

!hd = tensor<2x3x4x5x16xf32>
!row = tensor<48xf32>
func.func @bias_is_tiled_beside_channel_blocks(%a0: !hd, %a1: !row) {
  // expected-error @+1 {{input 1 (bias) has format "DefaultFormat", but must have}}
  %r = gk.composite "BiasAdd"(%a0, %a1) formats ["NC1HWC0", "DefaultFormat"] : (!hd, !row) -> !hd
  return
}

// -----

!nz = tensor<3x2x16x16xf32>
!hd = tensor<2x3x4x5x16xf32>
func.func @bias_covers_all_channel_blocks(%a0: !hd, %a1: !nz) {
  // expected-error @+1 {{in NC1HWC0 needs [1, 3, 1, 1, 16]}}
  %r = gk.composite "BiasAdd"(%a0, %a1) formats ["NC1HWC0", "NC1HWC0"] : (!hd, !nz) -> !hd
  return
}

// -----

!x = tensor<2x3xf32>
func.func @keep_prob_is_a_probability(%a0: !x, %a1: !x) {
  // expected-error @+1 {{but must be above 0 and at most 1}}
  %r = gk.composite "DropoutGrad"(%a0, %a1) with {keep_prob = 1.5} : (!x, !x) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!i = tensor<2x3xi32>
func.func @random_numbers_are_floats(%a0: !x, %a1: !i) {
  // expected-error @+1 {{input 1 (uniform) is int32}}
  %r = gk.composite "GkDropout"(%a0, %a1) with {keep_prob = 0.5} : (!x, !i) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
func.func @one_gradient_is_wanted(%a0: !x, %a1: !x, %a2: !x) {
  // expected-error @+1 {{grad_x and grad_y are both false}}
  %r:2 = gk.composite "MaximumGrad"(%a0, %a1, %a2)
      with {grad_x = false, grad_y = false} : (!x, !x, !x) -> (!x, !x)
  return
}

// -----

!x = tensor<2x3xf32>
!s = tensor<1xf32>
func.func @reduction_is_known(%a0: !x, %a1: !x) {
  // expected-error @+1 {{reduction is "max"}}
  %r = gk.composite "BCEWithLogitsLoss"(%a0, %a1) with {reduction = "max"} : (!x, !x) -> !s
  return
}

// -----

!x = tensor<2x3xf32>
!s = tensor<1xf32>
!b = tensor<2x3x4xf32>
func.func @weights_broadcast_to_x(%a0: !x, %a1: !x, %a2: !b) {
  // expected-error @+1 {{[2, 3, 4] does not broadcast to [2, 3]}}
  %r = gk.composite "BCEWithLogitsLoss"(%a0, %a1, %a2) : (!x, !x, !b) -> !s
  return
}

// -----

!x = tensor<2x3xf32>
!u = tensor<2x1x3xf32>
func.func @squeezed_axes_are_1(%a0: !u) {
  // expected-error @+1 {{axis 0 of shape [2, 1, 3] must have a size of 1}}
  %r = gk.composite "Squeeze"(%a0) with {axis = 0} : (!u) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!u = tensor<2x1x3xf32>
func.func @a_new_axis_is_in_range(%a0: !x) {
  // expected-error @+1 {{must be from -3 to 2}}
  %r = gk.composite "ExpandDims"(%a0) with {axis = 3} : (!x) -> !u
  return
}

// -----

!n = tensor<2xi32>
!e = tensor<2x0xf32>
func.func @an_extreme_needs_an_element(%a0: !e) {
  // expected-error @+1 {{axis 1 of shape [2, 0] must have 1 to}}
  %r = gk.composite "Argmax"(%a0) : (!e) -> !n
  return
}

// -----

!x = tensor<2x3xf32>
!r = tensor<2xf32>
func.func @a_position_is_int32(%a0: !x) {
  // expected-error @+1 {{output 0 (index) is float32, but must be int32}}
  %r = gk.composite "Argmin"(%a0) : (!x) -> !r
  return
}

// -----

!x = tensor<2x3xf32>
!v = tensor<3xf32>
func.func @rstd_has_a_value_for_each_row(%a0: !x, %a1: !x, %a2: !v, %a3: !v) {
  // expected-error @+1 {{rstd has shape [3]}}
  %r:2 = gk.composite "RmsNormGrad"(%a0, %a1, %a2, %a3) : (!x, !x, !v, !v) -> (!x, !v)
  return
}

// -----

!v = tensor<3xf32>
!b = tensor<2x3x4xf32>
func.func @sums_come_with_several_batches(%a0: !b, %a1: !v, %a2: !b, %a3: !v, %a4: !v) {
  // expected-error @+1 {{num_batches = 2 needs 7 inputs, not 5}}
  %r = gk.composite "SpatialBNGradient"(%a0, %a1, %a2, %a3, %a4)
      with {num_batches = 2} : (!b, !v, !b, !v, !v) -> !b
  return
}

// -----

!v = tensor<3xf32>
!b = tensor<2x3x4xf32>
func.func @order_is_known(%a0: !b, %a1: !v, %a2: !b, %a3: !v, %a4: !v) {
  // expected-error @+1 {{order is "CHWN"}}
  %r = gk.composite "SpatialBNGradient"(%a0, %a1, %a2, %a3, %a4)
      with {order = "CHWN"} : (!b, !v, !b, !v, !v) -> !b
  return
}

// -----

!x = tensor<2x3xf32>
func.func @complex_arithmetic_needs_a_complex_input(%a0: !x, %a1: !x) {
  // expected-error @+1 {{the inputs are float32 and float32, but must be complex}}
  %r = gk.composite "CMul"(%a0, %a1) : (!x, !x) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
func.func @a_magnitude_needs_a_complex_input(%a0: !x) {
  // expected-error @+1 {{input 0 (x) is float32, but must be complex}}
  %r = gk.composite "CAbs"(%a0) : (!x) -> !x
  return
}
