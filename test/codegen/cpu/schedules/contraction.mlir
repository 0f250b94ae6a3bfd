// A product keeps 24 vectors of sums in 32 registers, and its consumer runs on the tile.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage contraction
// CHECK-NEXT: middle a0 < 200
// CHECK-NEXT: inner a2 < 320
// CHECK-NEXT: depth a1 < 100
// CHECK-NEXT: %0 = load in0[100*a0 + a1] : f32
// CHECK-NEXT: %1 = load in1[320*a1 + a2] : f32
// CHECK-NEXT: %2 = dot %0, %1 over (a1) of (a0, a1, a2) : f32
// CHECK-NEXT: %3 = neg %2 : f32

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_contraction(
// CODE-COUNT-24: math.fma {{.*}} : vector<16xf32>
// CODE-NOT: math.fma
// CODE: arith.negf

!all = tensor<200x100x320xf32>
!c = tensor<200x1x320xf32>
func.func @main(%a: tensor<200x100x1xf32>, %b: tensor<100x320xf32>) -> !c {
  %left = gk.broadcast %a : tensor<200x100x1xf32> to !all
  %right = gk.broadcast %b : tensor<100x320xf32> to !all
  %c = gk.dot %left, %right over [1] : !all to !c
  %y = gk.map neg %c : !c
  return %y : !c
}
