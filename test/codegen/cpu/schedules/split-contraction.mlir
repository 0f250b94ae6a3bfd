// Few results with a long sum are shared among threads by nodes of 4,096 products.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: kernel 1 in launch 0, combined in launch 1
// CHECK: stage split_contraction
// CHECK: dot %0, %1 over (a0) of (a0, a1, a2), combined later

// 50 nodes of 8 × 16 sums.
// RUN: opweld compile %s --emit fused | FileCheck %s --check-prefix=MEMORY
// MEMORY: gk.workspace = #gk.size<25600>

!all = tensor<204800x8x16xf32>
!c = tensor<1x8x16xf32>
func.func @main(%a: tensor<204800x8x1xf32>, %b: tensor<204800x1x16xf32>) -> !c {
  %left = gk.broadcast %a : tensor<204800x8x1xf32> to !all
  %right = gk.broadcast %b : tensor<204800x1x16xf32> to !all
  %c = gk.dot %left, %right over [0] : !all to !c
  return %c : !c
}
