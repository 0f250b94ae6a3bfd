// A row is read once, and sinks into a heap.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: outer a0 < 50
// CHECK-NEXT: stage top_k
// CHECK-NEXT: middle a{{[12]}} < 70
// CHECK-NEXT: results a{{[12]}} < 5
// CHECK: = top_k %0 : i64

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_top_k(
// CODE: llvm.load {{.*}} -> f32
// CODE: scf.while
// CODE-NOT: -> f32

func.func @main(%x: tensor<50x70xf32>) -> tensor<50x5xi64> {
  %y = gk.top_k %x : tensor<50x70xf32> to tensor<50x5xi64>
  return %y : tensor<50x5xi64>
}
