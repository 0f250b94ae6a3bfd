// What matrix products and the LSTM gradients refuse.

// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

!a = tensor<4x6xf32>
!b = tensor<1x4xf32>
func.func @summed_sizes_differ(%a: !a, %b: !b) {
  // expected-error @+1 {{[4, 6] and [1, 4], after any transposes, differ in the summed size}}
  %r = gk.composite "MatMul"(%a, %b) : (!a, !b) -> tensor<4x4xf32>
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<1xf32>
func.func @short_bias(%a: !a, %b: !b) {
  // expected-error @+1 {{bias has shape [1], but the product [4, 4] needs [4]}}
  %r = gk.composite "MatMul"(%a, %a, %b) with {transpose_b = true} : (!a, !a, !b) -> tensor<4x4xf32>
  return
}

// -----

!a = tensor<4x4xf16>
func.func @wider_without_dst_type(%a: !a) {
  // expected-error @+1 {{output 0 (y) is float32, but must be float16}}
  %r = gk.composite "MatMul"(%a, %a) : (!a, !a) -> tensor<4x4xf32>
  return
}

// -----

!a = tensor<2x4x4xf32>
!b = tensor<3x4x4xf32>
func.func @batches_differ(%a: !a, %b: !b) {
  // expected-error @+1 {{the batch axes of the shapes [2, 4, 4] and [3, 4, 4] do not broadcast}}
  %r = gk.composite "BatchMatMul"(%a, %b) : (!a, !b) -> !b
  return
}

// -----

!a = tensor<4x4xf32>
func.func @offset_x(%a: !a) {
  // expected-error @+1 {{offset_x is 3, but only 0 is supported}}
  %r = gk.composite "BatchMatMulV2"(%a, %a) with {offset_x = 3} : (!a, !a) -> !a
  return
}

// -----

!a = tensor<4x4xf32>
!b = tensor<4xf32>
!c = tensor<4xi8>
func.func @offset_w(%a: !a, %b: !b, %c: !c) {
  // expected-error @+1 {{input 3 (offset_w) is for quantisation}}
  %r = gk.composite "BatchMatMulV2"(%a, %a, %b, %c) : (!a, !a, !b, !c) -> !a
  return
}

// -----

!a = tensor<4xf32>
func.func @vectors(%a: !a) {
  // expected-error @+1 {{input 0 has shape [4], but must have rank 2}}
  %r = gk.composite "BasicLSTMCellCStateGrad"(%a, %a, %a, %a, %a, %a, %a, %a)
      : (!a, !a, !a, !a, !a, !a, !a, !a) -> tensor<16xf32>
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<4x1xf32>
func.func @other_state(%a: !a, %b: !b) {
  // expected-error @+1 {{input 8 (tanh_c) has shape [4, 1], but matching c needs [4, 6]}}
  %r = gk.composite "BasicLSTMCellCStateGradV2"(%a, %a, %a, %a, %a, %a, %a, %a, %b)
      : (!a, !a, !a, !a, !a, !a, !a, !a, !b) -> !a
  return
}

// -----

!a = tensor<4x8xf32>
!b = tensor<7x8xf32>
!c = tensor<2xui8>
func.func @short_mask(%a: !a, %b: !b, %c: !c) {
  // expected-error @+1 {{mask has shape [2], but needs a bit for each of the 20 elements of dx}}
  %r = gk.composite "BasicLSTMCellInputGrad"(%a, %b, %c) : (!a, !b, !c) -> tensor<4x6xf32>
  return
}

// -----

!a = tensor<4x8xf32>
!b = tensor<7x8xf32>
func.func @fractal_z(%a: !a, %b: !b) {
  // expected-error @+1 {{input 1 (W) has format "FRACTAL_Z"}}
  %r = gk.composite "BasicLSTMCellInputGrad"(%a, %b) formats ["DefaultFormat", "FRACTAL_Z"]
      : (!a, !b) -> tensor<4x6xf32>
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<4x2xf32>
func.func @three_gates(%a: !a, %b: !b) {
  // expected-error @+1 {{dgate has shape [4, 6], but h [4, 2] needs [4, 8]}}
  %r = gk.composite "BasicLSTMCellWeightGrad"(%a, %b, %a) : (!a, !b, !a) -> !a
  return
}
