// One row times a matrix of 16-bit weights: blocks share the depth, and read the weights once.

// RUN: %ptx %s | FileCheck %s
// CHECK: .entry kernel1_contraction(
// CHECK: ld.global.nc.v4
// CHECK: ld.shared.v4
// CHECK: fma.rn.f32

// RUN: opweld explain --target cuda-sim %s | FileCheck %s --check-prefix=COUNT
// COUNT: contraction: 2048 blocks
// COUNT: with 0 bank conflicts
// COUNT: 1 wait for memory
// COUNT: contraction_combine in launch {{[0-9]}}:
// COUNT: the simulator counts {{.*}} 1.0{{[0-9]}} times the minimum

!all = tensor<4096x4096xf32>
func.func @main(%x: tensor<1x4096xf32>, %w: tensor<4096x4096xbf16>) -> tensor<4096x1xf32> {
  %left = gk.broadcast %x : tensor<1x4096xf32> to !all
  %right = gk.map cast %w : (tensor<4096x4096xbf16>) -> !all
  %y = gk.dot %left, %right over [1] : !all to tensor<4096x1xf32>
  return %y : tensor<4096x1xf32>
}
