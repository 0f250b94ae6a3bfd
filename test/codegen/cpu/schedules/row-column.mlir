// One reading gives the sums of both the rows and the columns. Only the latter wait.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage row_column
// CHECK-NEXT: middle a0 < 8192
// CHECK-NEXT: inner a1 < 768
// CHECK-NEXT: %0 = load in0[768*a0 + a1] : f32
// CHECK-NEXT: %1 = reduce sum %0 over (a1) of (a0, a1) : f32
// CHECK-NEXT: %2 = reduce sum %0 over (a0) of (a0, a1), combined later : f32

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_row_column(
// CODE: vector.shuffle
// CODE: llvm.func @kernel1_row_column_combine(
// CODE-NOT: vector.shuffle

!x = tensor<8192x768xf32>
func.func @main(%x: !x) -> (tensor<8192x1xf32>, tensor<1x768xf32>) {
  %rows = gk.reduce sum %x over [1] : !x to tensor<8192x1xf32>
  %columns = gk.reduce sum %x over [0] : !x to tensor<1x768xf32>
  return %rows, %columns : tensor<8192x1xf32>, tensor<1x768xf32>
}
