// The host works out the size of a row's team, so one kernel serves rows of any length.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=.local
// CHECK: .entry kernel1_
// CHECK-DAG: ld.global.nc.v4
// CHECK-DAG: ld.global.nc.b32
// CHECK-DAG: shfl.sync.bfly
// CHECK-DAG: st.global.v4

!t = tensor<?x?xf32, #gk.sizes<s0, s1>>
!r = tensor<?x1xf32, #gk.sizes<s0>>
func.func @main(%x: !t) -> !t {
  %sum = gk.reduce sum %x over [1] : !t to !r
  %all = gk.broadcast %sum : !r to !t
  %y = gk.map sub %x, %all : !t
  return %y : !t
}
