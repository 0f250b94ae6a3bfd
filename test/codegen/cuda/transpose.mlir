// Both sides move whole vectors, through a tile of 32 × 33 floats.

// RUN: %ptx %s | FileCheck %s
// CHECK: .entry kernel1_transpose(
// CHECK: .shared .align 16 .b8 {{.*}}[4224]
// CHECK-DAG: ld.global.nc.v4
// CHECK-DAG: st.shared
// CHECK-DAG: bar.sync
// CHECK-DAG: ld.shared
// CHECK-DAG: st.global.v4

!t = tensor<2048x1000xf32>
func.func @main(%x: tensor<1000x2048xf32>, %y: !t) -> !t {
  %swapped = gk.transpose %x [1, 0] : tensor<1000x2048xf32> to !t
  %sum = gk.map add %swapped, %y : !t
  return %sum : !t
}
