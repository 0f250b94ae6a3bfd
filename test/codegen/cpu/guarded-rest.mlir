// RUN: opweld compile %s --arch x86-64-v3 --emit llvm | FileCheck %s

// A guard for a whole row chooses the address, and leaves the mask constant.
// CHECK-LABEL: define {{.*}} @kernel1_strip
// CHECK: %[[ROW:.*]] = select i1 %{{.*}}, ptr
// CHECK: @llvm.masked.load.v16f32.p0(ptr {{.*}}%[[ROW]], <16 x i1> <i1 true,

// A guard along the row is combined with the mask of the rest. LLVM must not look into that, or it
// may load lanes that lie outside the tensor.
// CHECK-LABEL: define {{.*}} @kernel2_
// CHECK: @llvm.arithmetic.fence
// CHECK: @llvm.masked.load
func.func @padded(%x: tensor<3x5xf32>, %y: tensor<3x40xf32>) -> (tensor<1x5xf32>, tensor<9x45xf32>) {
  %rows = gk.pad %x at <1, 0> in (1.0 : f32) : tensor<3x5xf32> to tensor<7x5xf32>
  %sums = gk.reduce sum %rows over [0] : tensor<7x5xf32> to tensor<1x5xf32>
  %both = gk.pad %y at <2, 3> in (1.0 : f32) : tensor<3x40xf32> to tensor<9x45xf32>
  return %sums, %both : tensor<1x5xf32>, tensor<9x45xf32>
}
