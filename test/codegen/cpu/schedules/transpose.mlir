// An operand that runs the other way goes through a tile, by shuffles and without gathers.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage transpose
// CHECK-NEXT: middle a0 < 2048
// CHECK-NEXT: inner a1 < 2048
// CHECK-NEXT: %0 = load in0[2048*a0 + a1] : f32
// CHECK-NEXT: %1 = load in0[a0 + 2048*a1] : f32

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_transpose
// CODE-NOT: gather
// CODE: vector.shuffle
// CODE-NOT: gather
// CODE: arith.addf
// CODE-NOT: gather

!x = tensor<2048x2048xf32>
func.func @main(%x: !x) -> !x {
  %t = gk.transpose %x [1, 0] : !x to !x
  %y = gk.map add %x, %t : !x
  return %y : !x
}
