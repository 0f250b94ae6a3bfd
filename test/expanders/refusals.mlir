// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

!x = tensor<2x3xf32>
func.func @unknown_op(%x: !x) {
  // expected-error @+1 {{unknown op "Frobnicate"}}
  %r = gk.composite "Frobnicate"(%x) : (!x) -> !x
  return
}

// -----

!i = tensor<2x3xi32>
func.func @integer_input(%i: !i) {
  // expected-error @+1 {{input 0 (x) is int32, but must be floating-point}}
  %r = gk.composite "GeLU"(%i) : (!i) -> !i
  return
}

// -----

!x = tensor<2x3xf32>
!h = tensor<2x3xf16>
func.func @mixed_types(%x: !x, %h: !h) {
  // expected-error @+1 {{input 1 (x) is float16, but must be float32}}
  %r = gk.composite "GeLUGrad"(%x, %h) : (!x, !h) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!h = tensor<2x3xf16>
func.func @output_type(%x: !x) {
  // expected-error @+1 {{output 0 (y) is float16, but must be float32}}
  %r = gk.composite "SiLU"(%x) : (!x) -> !h
  return
}

// -----

!x = tensor<2x3xf32>
!c = tensor<3xf32>
func.func @output_shape(%x: !x) {
  // expected-error @+1 {{output 0 (y) is declared with shape [3], but has shape [2, 3]}}
  %r = gk.composite "Square"(%x) : (!x) -> !c
  return
}

// -----

!x = tensor<2x3xf32>
func.func @extra_output(%x: !x) {
  // expected-error @+1 {{it has 1 output, but 2 are declared}}
  %r:2 = gk.composite "ReLU"(%x) : (!x) -> (!x, !x)
  return
}

// -----

!x = tensor<2x3xf32>
func.func @one_term(%x: !x) {
  // expected-error @+1 {{it takes 2 or more inputs (x1, x2, ...), not 1}}
  %r = gk.composite "AddN"(%x) : (!x) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!c = tensor<3xf32>
func.func @terms_do_not_broadcast(%x: !x, %c: !c) {
  // expected-error @+1 {{input 1 has shape [3], but matching x1 needs [2, 3]}}
  %r = gk.composite "AddN"(%x, %c) : (!x, !c) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
func.func @mixed_formats(%x: !x) {
  // expected-error @+1 {{input 1 has format "NHWC", but must have "NCHW"}}
  %r = gk.composite "AddN"(%x, %x) formats ["NCHW", "NHWC"] : (!x, !x) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
func.func @format_outside_the_row(%x: !x) {
  // expected-error @+1 {{has format "NHWC", but only DefaultFormat or FRACTAL_NZ is}}
  %r = gk.composite "Softmax"(%x) formats ["NHWC"] : (!x) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
func.func @axis_out_of_range(%x: !x) {
  // expected-error @+1 {{axis holds -3, but the axes of shape [2, 3] run from -2 to 1}}
  %r = gk.composite "Softmax"(%x) with {axis = -3} : (!x) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
func.func @ill_typed_attr(%x: !x) {
  // expected-error @+1 {{the attr axis must be an integer or a list of integers, not "last"}}
  %r = gk.composite "Softmax"(%x) with {axis = "last"} : (!x) -> !x
  return
}

// -----

!c = tensor<3xf32>
!s = tensor<1xf32>
func.func @logits_rank(%c: !c) {
  // expected-error @+1 {{logits has shape [3], but must have rank 2}}
  %r = gk.composite "SoftmaxCrossEntropyWithLogits"(%c, %c) : (!c, !c) -> !s
  return
}

// -----

!x = tensor<2x3xf32>
!c = tensor<3xf32>
func.func @missing_attr(%x: !x, %c: !c) {
  // expected-error @+1 {{the attr epsilon is missing; it must be a number}}
  %r = gk.composite "LayerNorm"(%x, %c, %c)
      with {begin_norm_axis = 1, begin_params_axis = 1}
      : (!x, !c, !c) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!s = tensor<1xf32>
!c = tensor<3xf32>
func.func @gamma_shape(%x: !x, %s: !s, %c: !c) {
  // expected-error @+1 {{gamma has shape [1], but x [2, 3] with begin_params_axis = 1 needs [3]}}
  %r = gk.composite "LayerNorm"(%x, %s, %c)
      with {begin_norm_axis = 1, begin_params_axis = 1, epsilon = 0.5}
      : (!x, !s, !c) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!c = tensor<3xf32>
func.func @statistic_shape(%x: !x, %c: !c) {
  // expected-error @+1 {{variance has shape [3], but x [2, 3] with begin_norm_axis = 1 needs [2, 1]}}
  %r = gk.composite "LayerNormGrad"(%x, %x, %c, %c, %c)
      with {begin_norm_axis = 1, begin_params_axis = 1, epsilon = 0.5}
      : (!x, !x, !c, !c, !c) -> !x
  return
}

// -----

!c = tensor<3xf32>
!x = tensor<2x3xf32>
func.func @rms_gamma_rank(%c: !c, %x: !x) {
  // expected-error @+1 {{gamma has shape [2, 3], but x [3] needs [3]}}
  %r = gk.composite "RmsNorm"(%c, %x) : (!c, !x) -> !c
  return
}

// -----

!x = tensor<2x3xf32>
!c = tensor<3xf32>
func.func @group_input_count(%x: !x, %c: !c) {
  // expected-error @+1 {{has_gamma = true and has_beta = true need 3 inputs, not 2}}
  %r = gk.composite "GroupLayerNorm"(%x, %c) with {normalized_shapes = [[3]]} : (!x, !c) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!t = tensor<3x3xf32>
func.func @group_leading_axes(%x: !x, %t: !t) {
  // expected-error @+1 {{input 1 has shape [3, 3], but normalized_shapes[1] after the leading}}
  %r = gk.composite "GroupLayerNorm"(%x, %t)
      with {normalized_shapes = [[3], [3]], has_gamma = false, has_beta = false}
      : (!x, !t) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
func.func @no_groups(%x: !x) {
  // expected-error @+1 {{normalized_shapes must list one or more shapes}}
  %r = gk.composite "GroupLayerNorm"(%x) with {normalized_shapes = []} : (!x) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!c = tensor<3xf32>
func.func @inference_without_statistics(%x: !x, %c: !c) {
  // expected-error @+1 {{it takes 5 inputs, or 3 in training, not 3}}
  %r = gk.composite "BatchNorm"(%x, %c, %c)
      with {is_training = false, epsilon = 0.5}
      : (!x, !c, !c) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!c = tensor<3xf32>
func.func @training_without_momentum(%x: !x, %c: !c) {
  // expected-error @+1 {{the attr momentum is missing}}
  %r = gk.composite "BatchNorm"(%x, %c, %c, %c, %c)
      with {is_training = true, epsilon = 0.5}
      : (!x, !c, !c, !c, !c) -> !x
  return
}

// -----

!x = tensor<2x3xf32>
!s = tensor<1xf32>
!c = tensor<3xf32>
func.func @channel_count(%x: !x, %s: !s, %c: !c) {
  // expected-error @+1 {{gamma has shape [1], but x [2, 3] with channels on axis 1 needs [3]}}
  %r = gk.composite "BatchNormGrad"(%x, %x, %s, %c, %c)
      with {is_training = true, epsilon = 0.5}
      : (!x, !x, !s, !c, !c) -> !x
  return
}

// -----

!c = tensor<3xf32>
func.func @no_channel_axis(%c: !c) {
  // expected-error @+1 {{input 0 has shape [3], but must have rank 2 to 5}}
  %r = gk.composite "BiasAdd"(%c, %c) : (!c, !c) -> !c
  return
}

// -----

!x = tensor<2x3xf32>
!s = tensor<1xf32>
!c = tensor<3xf32>
func.func @vector_for_a_scalar(%x: !x, %s: !s, %c: !c) {
  // expected-error @+1 {{input 5 (lr) has shape [3], but a scalar needs [1]}}
  %r = gk.composite "Adam"(%x, %x, %x, %s, %s, %c, %s, %s, %s, %x)
      : (!x, !x, !x, !s, !s, !c, !s, !s, !s, !x) -> !x
  return
}
