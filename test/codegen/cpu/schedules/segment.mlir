// A result's bounds are loaded, and clamped to the source before the loop over them.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage segment
// CHECK-NEXT: middle a{{[0-2]}} < 50
// CHECK-NEXT: inner a{{[0-2]}} < 64
// CHECK-NEXT: results a{{[0-2]}} < 9

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_segment(
// CODE: arith.maxsi
// CODE: arith.minsi
// CODE: scf.for {{.*}} -> (vector<16xf64>)

!x = tensor<50x64xf32>
func.func @main(%x: !x, %from: tensor<9xi64>, %to: tensor<9xi64>) -> tensor<9x64xf32> {
  %y = gk.segment_sum %x from %from to %to along 0
      : (!x, tensor<9xi64>, tensor<9xi64>) -> tensor<9x64xf32>
  return %y : tensor<9x64xf32>
}
