// Two warps hold a row in registers: four vectors for each thread, loaded once.

// RUN: %ptx %s > %t
// RUN: FileCheck %s < %t
// RUN: grep -c ld.global.nc.v4 %t | FileCheck %s --check-prefix=FOUR
// RUN: grep -c st.global.v4 %t | FileCheck %s --check-prefix=FOUR
// FOUR: {{^4$}}
// CHECK: .entry kernel1_row(
// CHECK-COUNT-5: shfl.sync.bfly
// CHECK-NOT: shfl
// CHECK: st.shared
// CHECK: bar.sync
// CHECK: ld.shared

!t = tensor<4096x1024xf32>
!r = tensor<4096x1xf32>
func.func @main(%x: !t) -> !t {
  %sum = gk.reduce sum %x over [1] : !t to !r
  %all = gk.broadcast %sum : !r to !t
  %y = gk.map sub %x, %all : !t
  return %y : !t
}
