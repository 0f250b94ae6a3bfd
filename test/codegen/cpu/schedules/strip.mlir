// Short columns are summed and used in one function, with no lanes combined.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage strip, 2 sweeps
// CHECK-NEXT: middle a0 < 10
// CHECK-NEXT: inner a1 < 4096

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_strip(
// CODE-NOT: vector.shuffle
// CODE: arith.divf {{.*}} : vector<16xf32>
// CODE-NOT: llvm.func

!x = tensor<10x4096xf32>
func.func @main(%x: !x) -> !x {
  %sum = gk.reduce sum %x over [0] : !x to tensor<1x4096xf32>
  %b = gk.broadcast %sum : tensor<1x4096xf32> to !x
  %y = gk.map div %x, %b : !x
  return %y : !x
}
