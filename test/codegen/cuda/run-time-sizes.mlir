// There is a grid for each form, and the host works out which of them has blocks.

// RUN: %ptx %s | FileCheck %s
// CHECK-LABEL: .entry kernel1_row(
// CHECK: %dynamic_smem_size
// CHECK-LABEL: .entry kernel1_row_to8(
// CHECK-NOT: bar.sync
// CHECK-LABEL: .entry kernel1_row_to64(
// CHECK-NOT: bar.sync
// CHECK-LABEL: .entry kernel1_row_in_registers(
// CHECK-NOT: .local
// CHECK-COUNT-8: ld.global.nc.v4
// CHECK-NOT: ld.global.nc.v4
// CHECK-LABEL: .entry kernel1_row_parts1(
// CHECK-LABEL: .entry kernel1_row_combine1(
// CHECK-LABEL: .entry kernel1_row_parts2(

// RUN: opweld explain --target cuda --sizes 4096,1000 %s | FileCheck %s --check-prefix=MANY
// MANY: 1 kernel in 1 launch
// MANY: 16.4 MB read  16.4 MB written
// RUN: opweld explain --target cuda --sizes 1,4000000 %s | FileCheck %s --check-prefix=LONG
// LONG: 1 kernel in 3 launches
// LONG: 32.0 MB read  16.0 MB written

!t = tensor<?x?xf32, #gk.sizes<s0, s1>>
!r = tensor<?x1xf32, #gk.sizes<s0>>
func.func @main(%x: !t) -> !t {
  %sum = gk.reduce sum %x over [1] : !t to !r
  %all = gk.broadcast %sum : !r to !t
  %y = gk.map sub %x, %all : !t
  return %y : !t
}
