// RUN: opweld compile %s --emit expanded | FileCheck %s

// A channels-first convolution of linalg sums taps and then channels, and gives an image.
// CHECK: gk.dot {{.*}} over [4, 5, 6] : tensor<2x4x5x16x3x2x8xf32>
// CHECK-NOT: gk.transpose
// CHECK: gk.map exp {{.*}} : tensor<2x4x5x16xf32>
// CHECK: gk.transpose {{.*}} [0, 3, 1, 2]
func.func @layer(%x: tensor<2x8x6x6xf32>, %w: tensor<16x8x3x2xf32>) -> tensor<2x16x4x5xf32> {
  %zeros = arith.constant dense<0.0> : tensor<2x16x4x5xf32>
  %sums = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<2x8x6x6xf32>, tensor<16x8x3x2xf32>)
      outs(%zeros : tensor<2x16x4x5xf32>) -> tensor<2x16x4x5xf32>
  %y = math.exp %sums : tensor<2x16x4x5xf32>
  return %y : tensor<2x16x4x5xf32>
}
