// A task applies only the indices that name its own rows, so it needs no atomics.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage scatter
// CHECK-NEXT: middle a{{[0-2]}} < 50
// CHECK-NEXT: inner a{{[0-2]}} < 64
// CHECK-NEXT: results a{{[0-2]}} < 9
// CHECK: = scatter sum %0, %1 : f32

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_scatter(
// CODE-NOT: atomic
// CODE: arith.cmpi ult
// CODE: scf.if
// CODE: arith.addf {{.*}} : vector<16xf32>
// CODE-NOT: atomic

!x = tensor<50x64xf32>
func.func @main(%x: !x, %rows: tensor<50x1xi64>) -> tensor<9x64xf32> {
  %at = gk.broadcast %rows : tensor<50x1xi64> to tensor<50x64xi64>
  %y = gk.scatter sum %x at %at along 0 : (!x, tensor<50x64xi64>) -> tensor<9x64xf32>
  return %y : tensor<9x64xf32>
}
