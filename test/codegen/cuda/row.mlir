// A warp holds a row in registers: eight vectors for each thread, loaded once.

// RUN: %ptx %s > %t
// RUN: FileCheck %s --implicit-check-not=spare_shared < %t
// RUN: grep -c ld.global.nc.v4 %t | FileCheck %s --check-prefix=EIGHT
// RUN: grep -c st.global.v4 %t | FileCheck %s --check-prefix=EIGHT
// EIGHT: {{^8$}}
// CHECK: .entry kernel1_row(
// CHECK-COUNT-4: shfl.sync.bfly
// CHECK: st.shared.v4
// CHECK: bar.sync
// CHECK: ld.shared.v2

!t = tensor<4096x1024xf32>
!r = tensor<4096x1xf32>
func.func @main(%x: !t) -> !t {
  %sum = gk.reduce sum %x over [1] : !t to !r
  %all = gk.broadcast %sum : !r to !t
  %y = gk.map sub %x, %all : !t
  return %y : !t
}
