// A block's threads hand a tile's terms to those who add them, and a second grid combines the sums.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=atom. --implicit-check-not=red.global
// CHECK: .entry kernel1_column(
// CHECK-COUNT-8: ld.global.nc.v4
// CHECK-COUNT-8: st.shared.v4
// CHECK: bar.sync
// CHECK: add.rn.f32
// CHECK: .entry kernel1_column_combine(
// CHECK: add.rn.f64

func.func @main(%x: tensor<65536x256xf32>) -> tensor<1x256xf32> {
  %sum = gk.reduce sum %x over [0] : tensor<65536x256xf32> to tensor<1x256xf32>
  return %sum : tensor<1x256xf32>
}
