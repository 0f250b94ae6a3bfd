// More than 2^31 elements take 64-bit indices, and more than 2^31 blocks a loop over the grid.

// RUN: %ptx %s | FileCheck %s
// CHECK: .entry kernel1_map(
// CHECK-DAG: %nctaid.x
// CHECK-DAG: setp.{{[a-z]+}}.{{[sub]}}64
// CHECK-DAG: st.global.v4

!t = tensor<4000000x1048576xf32>
func.func @main(%x: tensor<1048576xf32>) -> !t {
  %all = gk.broadcast %x : tensor<1048576xf32> to !t
  %y = gk.map neg %all : !t
  return %y : !t
}
