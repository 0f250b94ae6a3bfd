// RUN: opweld-opt --gk-expand --gk-choose-layouts --gk-simplify %s | FileCheck %s

// CHECK-LABEL: @only_the_borders_are_transposed
// CHECK: %[[X:.*]] = gk.transpose %arg0 [0, 2, 1]
// CHECK-NEXT: gk.map copy %[[X]] {gk.reorders} : tensor<2x10x8xf32>
// CHECK-NOT: gk.transpose
// CHECK: gk.dot
// CHECK-NOT: gk.transpose
// CHECK: gk.map abs {{.*}} : tensor<2x10x8xf32>
// CHECK-NOT: gk.transpose
// CHECK: gk.pad {{.*}} at <0, 1, 0> {{.*}} to tensor<2x12x8xf32>
// CHECK: gk.reduce max {{.*}} over [3] : tensor<2x5x8x3xf32>
// CHECK-NOT: gk.transpose
// CHECK: gk.dot
// CHECK: %[[Y:.*]] = gk.transpose {{.*}} [0, 2, 1] : tensor<2x5x8xf32>
// CHECK-NEXT: return %[[Y]]
func.func @only_the_borders_are_transposed(%x: tensor<2x8x10xf32>, %w: tensor<8x8x1xf32>)
    -> tensor<2x8x5xf32> {
  %a = gk.composite "Conv1D"(%x, %w) : (tensor<2x8x10xf32>, tensor<8x8x1xf32>) -> tensor<2x8x10xf32>
  %b = gk.map abs %a : tensor<2x8x10xf32>
  %c = gk.composite "MaxPool1D"(%b) with {kernel_size = [3], strides = [2], pad_list = [1, 1]}
      : (tensor<2x8x10xf32>) -> tensor<2x8x5xf32>
  %y = gk.composite "Conv1D"(%c, %w) : (tensor<2x8x5xf32>, tensor<8x8x1xf32>) -> tensor<2x8x5xf32>
  return %y : tensor<2x8x5xf32>
}

// CHECK-LABEL: @a_lone_depthwise_convolution_keeps_its_layout
// CHECK-NEXT: gk.reshape %arg0
// CHECK: gk.dot {{.*}} to tensor<2x8x1x8x1x1xf32>
// CHECK-NOT: gk.transpose
// CHECK: return
func.func @a_lone_depthwise_convolution_keeps_its_layout(%x: tensor<2x8x10xf32>,
    %w: tensor<8x1x3xf32>) -> tensor<2x8x8xf32> {
  %a = gk.composite "Conv1D"(%x, %w) with {groups = 8}
      : (tensor<2x8x10xf32>, tensor<8x1x3xf32>) -> tensor<2x8x8xf32>
  %y = gk.map abs %a : tensor<2x8x8xf32>
  return %y : tensor<2x8x8xf32>
}

// CHECK-LABEL: @a_group_adds_its_positions_and_then_its_channels
// CHECK: gk.reduce sum {{.*}} over [2] : tensor<1x2x10x4x3xf32>
// CHECK-NEXT: gk.reduce sum {{.*}} over [4] : tensor<1x2x1x4x3xf32>
func.func @a_group_adds_its_positions_and_then_its_channels(%x: tensor<2x10x12xf32>)
    -> tensor<2x4x1xf32> {
  %image = gk.transpose %x [0, 2, 1] {gk.image} : tensor<2x10x12xf32> to tensor<2x12x10xf32>
  %groups = gk.reshape %image : tensor<2x12x10xf32> to tensor<2x4x30xf32>
  %y = gk.reduce sum %groups over [2] : tensor<2x4x30xf32> to tensor<2x4x1xf32>
  return %y : tensor<2x4x1xf32>
}

// CHECK-LABEL: @a_transpose_that_puts_the_channels_last_ends_an_image
// CHECK-NEXT: gk.reduce sum %arg0 over [1, 2]
func.func @a_transpose_that_puts_the_channels_last_ends_an_image(%x: tensor<2x10x12xf32>)
    -> tensor<2x1x1xf32> {
  %image = gk.transpose %x [0, 2, 1] {gk.image} : tensor<2x10x12xf32> to tensor<2x12x10xf32>
  %tokens = gk.transpose %image [0, 2, 1] : tensor<2x12x10xf32> to tensor<2x10x12xf32>
  %y = gk.reduce sum %tokens over [1, 2] : tensor<2x10x12xf32> to tensor<2x1x1xf32>
  return %y : tensor<2x1x1xf32>
}

// CHECK-LABEL: @fixed_filters_are_not_copied
// CHECK-NOT: gk.map copy
// CHECK: return
func.func @fixed_filters_are_not_copied(%x: tensor<2x3x10xf32>,
    %w: tensor<8x3x3xf32> {gk.parameter}) -> tensor<2x8x8xf32> {
  %y = gk.composite "Conv1D"(%x, %w) : (tensor<2x3x10xf32>, tensor<8x3x3xf32>) -> tensor<2x8x8xf32>
  return %y : tensor<2x8x8xf32>
}
