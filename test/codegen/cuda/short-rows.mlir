// Four threads take a short row, so a block has 64 rows and needs no barrier.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=bar.sync --implicit-check-not=shared
// CHECK: .entry kernel1_row(
// CHECK: ld.global.nc.v4
// CHECK: shfl.sync.bfly

!t = tensor<100000x32xf16>
!r = tensor<100000x1xf16>
func.func @main(%x: !t) -> !t {
  %sum = gk.reduce sum %x over [1] : !t to !r
  %all = gk.broadcast %sum : !r to !t
  %y = gk.map sub %x, %all : !t
  return %y : !t
}
