// A broadcast and a slice become indices, and the inner loop is the one that both run through.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: outer a0 < 8
// CHECK-NEXT: stage map
// CHECK-NEXT: inner a1 < 1024
// CHECK-NEXT: %0 = load in0[2048*a0 + a1 + 16] : f32
// CHECK-NEXT: %1 = load in1[a1] : f32
// CHECK-NEXT: %2 = add %0, %1 : f32
// CHECK-NEXT: store %2 to out0[1024*a0 + a1]

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_map
// CODE: arith.addf {{.*}} : vector<16xf32>
// CODE-NOT: llvm.func

!y = tensor<8x1024xf32>
func.func @main(%x: tensor<8x2048xf32>, %bias: tensor<1x1024xf32>) -> !y {
  %part = gk.slice %x from <0, 16> along [0, 1] by [1, 1] : tensor<8x2048xf32> to !y
  %b = gk.broadcast %bias : tensor<1x1024xf32> to !y
  %y = gk.map add %part, %b : !y
  return %y : !y
}
