// A second sweep uses the row's sum, in the same function.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: outer a0 < 512
// CHECK-NEXT: stage row, 2 sweeps
// CHECK-NEXT: inner a1 < 768
// CHECK-NEXT: %0 = load in0[768*a0 + a1] : f32
// CHECK-NEXT: %1 = reduce sum %0 over (a1) of (a0, a1) : f32
// CHECK-NEXT: %2 = sub %0, %1 : f32

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_row(
// CODE: scf.for {{.*}} -> (vector<16xf32>, vector<16xf32>)
// CODE: arith.subf
// CODE-NOT: llvm.func

!x = tensor<512x768xf32>
func.func @main(%x: !x) -> !x {
  %sum = gk.reduce sum %x over [1] : !x to tensor<512x1xf32>
  %b = gk.broadcast %sum : tensor<512x1xf32> to !x
  %y = gk.map sub %x, %b : !x
  return %y : !x
}
