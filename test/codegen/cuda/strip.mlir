// A block takes all rows of its columns, so the sum is known within one grid.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=.entry
// CHECK: .entry kernel1_strip(
// CHECK-DAG: ld.global.nc.v4
// CHECK-DAG: bar.sync
// CHECK-DAG: st.global.v4

!t = tensor<128x16384xf32>
!r = tensor<1x16384xf32>
func.func @main(%x: !t) -> !t {
  %sum = gk.reduce sum %x over [0] : !t to !r
  %all = gk.broadcast %sum : !r to !t
  %y = gk.map sub %x, %all : !t
  return %y : !t
}
