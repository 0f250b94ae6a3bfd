// For many results a row is sorted by the bytes of its keys, with no heap. A run-time length has
// the code for both ways.

// RUN: %plan --gk-emit-cpu --split-input-file %s | FileCheck %s

// CHECK: llvm.func @kernel1_top_k(
// CHECK-NOT: scf.while
// CHECK: arith.constant 255 : i64
// CHECK-NOT: scf.while
// CHECK: llvm.return
func.func @main(%x: tensor<3x700xf32>) -> tensor<3x700xi64> {
  %y = gk.top_k %x : tensor<3x700xf32> to tensor<3x700xi64>
  return %y : tensor<3x700xi64>
}

// -----

// CHECK: llvm.func @kernel1_top_k(
// CHECK: arith.constant 255 : i64
// CHECK: scf.while
!x = tensor<?xf32, #gk.sizes<s0>>
!y = tensor<?xi64, #gk.sizes<s0>>
func.func @main(%x: !x) -> !y {
  %y = gk.top_k %x : !x to !y
  return %y : !y
}
