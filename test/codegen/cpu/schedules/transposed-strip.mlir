// A sum that keeps a last axis of size 1 is a column, and is transposed rather than gathered.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage transposed_strip
// CHECK-NEXT: middle a1 < 48
// CHECK-NEXT: inner a0 < 4096

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE --implicit-check-not=gather
// CODE: vector.shuffle
// CODE: arith.addf {{.*}} : vector<16xf32>

func.func @main(%x: tensor<4096x48x1xf32>) -> tensor<4096x1x1xf32> {
  %sum = gk.reduce sum %x over [1] : tensor<4096x48x1xf32> to tensor<4096x1x1xf32>
  return %sum : tensor<4096x1x1xf32>
}
