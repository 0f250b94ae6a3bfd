// Threads share one long row, and what depends on its sum waits for the combining step.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: kernel 1 in launch 0, combined in launch 1
// CHECK-NEXT: in0 = input 0
// CHECK-NEXT: out0 = output 0
// CHECK-NEXT: stage split
// CHECK-NEXT: inner a0 < 1000000
// CHECK-NEXT: %0 = load in0[a0] : f32
// CHECK-NEXT: %1 = reduce sum %0 over (a0) of (a0), combined later : f32

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_split(
// CODE-NOT: math.sqrt
// CODE: llvm.func @kernel1_split_combine(
// CODE: arith.addf {{.*}} : f64
// CODE: math.sqrt

func.func @main(%x: tensor<1000000xf32>) -> tensor<1xf32> {
  %sum = gk.reduce sum %x over [0] : tensor<1000000xf32> to tensor<1xf32>
  %y = gk.map sqrt %sum : tensor<1xf32>
  return %y : tensor<1xf32>
}
