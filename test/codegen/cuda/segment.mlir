// Short and long segments share one grid, in which the threads of a long one meet in shared memory.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=.entry --implicit-check-not=atom.
// CHECK: .entry kernel1_segment(
// CHECK-DAG: bar.sync
// CHECK-DAG: ld.global.nc.v4
// CHECK-DAG: st.global.v4

!t = tensor<1000000x128xf32>
!bounds = tensor<50000xi64>
!r = tensor<50000x128xf32>
func.func @main(%x: !t, %from: !bounds, %to: !bounds) -> !r {
  %0 = gk.segment_sum %x from %from to %to along 0 : (!t, !bounds, !bounds) -> !r
  return %0 : !r
}
