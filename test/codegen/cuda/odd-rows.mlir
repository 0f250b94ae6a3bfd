// No vector is aligned in every row, so elements are moved one by one.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=global.nc.v --implicit-check-not=global.v
// CHECK: .entry kernel1_row(

!t = tensor<4096x1001xf32>
!r = tensor<4096x1xf32>
func.func @main(%x: !t) -> !t {
  %sum = gk.reduce sum %x over [1] : !t to !r
  %all = gk.broadcast %sum : !r to !t
  %y = gk.map sub %x, %all : !t
  return %y : !t
}
