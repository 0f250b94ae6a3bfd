// For many results, a block sorts all positions of a row, and the first are copied out.

// RUN: opweld compile %s --target cuda --emit kernels | FileCheck %s
// CHECK: stage top_k
// CHECK: results a{{[12]}} < 700
// CHECK: stage map

// RUN: %ptx %s | FileCheck %s --check-prefix=PTX --implicit-check-not=shfl
// PTX: .entry kernel1_top_k(
// PTX: bar.sync

func.func @main(%x: tensor<3x700xf32>) -> tensor<3x100xi64> {
  %y = gk.top_k %x : tensor<3x700xf32> to tensor<3x100xi64>
  return %y : tensor<3x100xi64>
}
