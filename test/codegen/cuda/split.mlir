// A long reduction is cut into chunks, whose results a second grid adds up in f64.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=atom. --implicit-check-not=red.global
// CHECK: .entry kernel1_split(
// CHECK: ld.global.nc.v4
// CHECK: .entry kernel1_split_combine(
// CHECK: add.rn.f64

func.func @main(%x: tensor<2x4000000xf32>) -> tensor<2x1xf32> {
  %sum = gk.reduce sum %x over [1] : tensor<2x4000000xf32> to tensor<2x1xf32>
  return %sum : tensor<2x1xf32>
}
