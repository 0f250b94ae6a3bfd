// A row that is too long for registers waits in shared memory, as far as that goes.

// RUN: %ptx %s | FileCheck %s
// CHECK: .extern .shared {{.*}} spare_shared[];
// CHECK: .entry kernel1_row(
// CHECK: %dynamic_smem_size

// Seven of its eight rounds fit, so an eighth is read twice.
// RUN: opweld explain --target cuda %s | FileCheck %s --check-prefix=BYTES
// BYTES: 302.0 MB read  268.4 MB written

!t = tensor<1024x65536xf32>
!r = tensor<1024x1xf32>
func.func @main(%x: !t) -> !t {
  %sum = gk.reduce sum %x over [1] : !t to !r
  %all = gk.broadcast %sum : !r to !t
  %y = gk.map sub %x, %all : !t
  return %y : !t
}
