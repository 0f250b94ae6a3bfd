// Each lane carries the running total of one column, in f64.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage scan
// CHECK-NEXT: middle a0 < 50
// CHECK-NEXT: inner a1 < 64

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_scan(
// CODE: scf.for {{.*}} -> (vector<16xf64>)

!x = tensor<50x64xf32>
func.func @main(%x: !x) -> !x {
  %y = gk.scan %x along 0 : !x
  return %y : !x
}
