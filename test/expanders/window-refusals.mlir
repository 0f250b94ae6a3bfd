// What convolutions and pooling refuse.

// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

!a = tensor<1x4x5x5xf32>
!b = tensor<2x3x1x1xf32>
func.func @channels_differ(%a: !a, %b: !b) {
  // expected-error @+1 {{w [2, 3, 1, 1] with groups = 1 needs 3 channels on axis 1}}
  %r = gk.composite "Conv2D"(%a, %b) : (!a, !b) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
!b = tensor<3x2x1x1xf32>
func.func @ragged_groups(%a: !a, %b: !b) {
  // expected-error @+1 {{whose filters do not divide into 2 groups}}
  %r = gk.composite "Conv2D"(%a, %b) with {groups = 2} : (!a, !b) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
!b = tensor<2x4x3x3xf32>
func.func @window_too_wide(%a: !a, %b: !b) {
  // expected-error @+1 {{whose window of 7 does not fit the padded shape [1, 4, 5, 5]}}
  %r = gk.composite "Conv2D"(%a, %b) with {dilation = 3} : (!a, !b) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
func.func @stride_of_zero(%a: !a) {
  // expected-error @+1 {{stride must be one positive integer, or a list that ends in 2 of them}}
  %r = gk.composite "Conv2D"(%a, %a) with {strides = [1, 0]} : (!a, !a) -> !a
  return
}

// -----

!a = tensor<1x1x3x3x3xf32>
func.func @planar_pads(%a: !a) {
  // expected-error @+1 {{pad_list must hold 6 counts from 0 up}}
  %r = gk.composite "Conv3D"(%a, %a) with {pad_list = [1, 1, 1, 1]}
      : (!a, !a) -> tensor<1x4x5x5xf32>
  return
}

// -----

!a = tensor<1x4x5x5xf32>
!b = tensor<2x4x3x3xf32>
func.func @transposed_channels_differ(%a: !a, %b: !b) {
  // expected-error @+1 {{w [2, 4, 3, 3] with groups = 1 needs 2 channels on axis 1}}
  %r = gk.composite "Conv2DTranspose"(%a, %b) with {stride = 2}
      : (!a, !b) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
!b = tensor<4x1x3x3xf32>
func.func @transposed_ragged_groups(%a: !a, %b: !b) {
  // expected-error @+1 {{whose channels do not divide into 3 groups}}
  %r = gk.composite "Conv2DTranspose"(%a, %b) with {groups = 3}
      : (!a, !b) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
!b = tensor<4x1x3x3xf32>
func.func @output_padding_too_large(%a: !a, %b: !b) {
  // expected-error @+1 {{output_padding holds 2, but must be below the stride 2 or the dilation 1}}
  %r = gk.composite "Conv2DTranspose"(%a, %b) with {stride = 2, output_padding = 2}
      : (!a, !b) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
!b = tensor<4x1x3x3xf32>
func.func @negative_output_padding(%a: !a, %b: !b) {
  // expected-error @+1 {{output_padding must be one integer from 0 up}}
  %r = gk.composite "Conv2DTranspose"(%a, %b) with {output_padding = -1}
      : (!a, !b) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
!b = tensor<4x1x3x3xf32>
func.func @all_cropped(%a: !a, %b: !b) {
  // expected-error @+1 {{with this pad_list leave no result on axis 3}}
  %r = gk.composite "Conv2DTranspose"(%a, %b) with {pad_list = [0, 0, 4, 3]}
      : (!a, !b) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
!b = tensor<4x1x3x3xf32>
func.func @huge_stride(%a: !a, %b: !b) {
  // expected-error @+1 {{a stride above 65536}}
  %r = gk.composite "Conv2DTranspose"(%a, %b) with {stride = 100000}
      : (!a, !b) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
func.func @no_window(%a: !a) {
  // expected-error @+1 {{the attr kernel_size is missing}}
  %r = gk.composite "MaxPool"(%a) with {strides = 2}
      : (!a) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
func.func @pool_of_another_rank(%a: !a) {
  // expected-error @+1 {{x has shape [1, 4, 5, 5], but must have rank 5}}
  %r = gk.composite "AvgPool3D"(%a) with {kernel_size = 2}
      : (!a) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
func.func @pool_too_wide(%a: !a) {
  // expected-error @+1 {{a window of 6 does not fit axis 3 of the shape [1, 4, 5, 5]}}
  %r = gk.composite "AvgPool"(%a) with {kernel_size = [2, 6]}
      : (!a) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
func.func @window_of_padding_alone(%a: !a) {
  // expected-error @+1 {{pad_list holds 2, but must be below the window of 2}}
  %r = gk.composite "MaxPool"(%a) with {kernel_size = 2, pad_list = [0, 2, 0, 0]}
      : (!a) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
func.func @valid_with_padding(%a: !a) {
  // expected-error @+1 {{but pad_list is not all zeros}}
  %r = gk.composite "MaxPool"(%a) with {kernel_size = 2, pad_mode = "valid", pad_list = [1, 1, 1, 1]}
      : (!a) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
func.func @negative_divisor(%a: !a) {
  // expected-error @+1 {{divisor_override is -1, but must not be negative}}
  %r = gk.composite "AvgPool"(%a) with {kernel_size = 1, divisor_override = -1}
      : (!a) -> !a
  return
}

// -----

!a = tensor<1x8x8x4xf32>
func.func @window_in_the_order_of_the_layout(%a: !a) {
  // expected-error @+1 {{only the last 2 entries of kernel_size count, in any format, so the others must be 1}}
  %r = gk.composite "MaxPool"(%a) with {kernel_size = [1, 2, 2, 1], format = "NHWC"}
      : (!a) -> !a
  return
}

// -----

!a = tensor<1x4x5x5xf32>
func.func @same_with_other_padding(%a: !a) {
  // expected-error @+1 {{but pad_list has other counts for axis 2}}
  %r = gk.composite "MaxPool"(%a) with {kernel_size = 3, pad_mode = "same", pad_list = [2, 2, 2, 2]}
      : (!a) -> !a
  return
}
