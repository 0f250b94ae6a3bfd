// Threads go down their own columns, and meet only in the second grid.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=atom. --implicit-check-not=red.global
// CHECK: .entry kernel1_column(
// CHECK-NOT: bar.sync
// CHECK: ld.global.nc.v4
// CHECK-NOT: bar.sync
// CHECK: .entry kernel1_column_combine(
// CHECK: bar.sync

func.func @main(%x: tensor<65536x256xf32>) -> tensor<1x256xf32> {
  %sum = gk.reduce sum %x over [0] : tensor<65536x256xf32> to tensor<1x256xf32>
  return %sum : tensor<1x256xf32>
}
