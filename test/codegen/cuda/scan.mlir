// With many rows, a scan is one step that moves its tiles through shared memory with wide accesses.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=.entry
// CHECK: .entry kernel1_scan(
// CHECK: ld.global.nc.v4
// CHECK: bar.sync
// CHECK: add.rn.f64
// CHECK: st.global.v4

!t = tensor<4096x4096xf32>
func.func @main(%x: !t) -> !t {
  %0 = gk.scan %x along 1 : !t
  return %0 : !t
}
