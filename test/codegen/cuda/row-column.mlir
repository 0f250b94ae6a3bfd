// One read gives the sums of the rows and of the columns. The latter wait in registers.

// RUN: %ptx %s | FileCheck %s
// CHECK: .entry kernel1_row_column(
// CHECK-NOT: ld.global.{{[bv]}}
// CHECK: ld.global.nc.v4
// CHECK-NOT: ld.global.{{[bv]}}
// CHECK: .entry kernel1_row_column_combine(

!t = tensor<32768x1024xf32>
func.func @main(%x: !t) -> (tensor<32768x1xf32>, tensor<1x1024xf32>) {
  %rows = gk.reduce sum %x over [1] : !t to tensor<32768x1xf32>
  %columns = gk.reduce sum %x over [0] : !t to tensor<1x1024xf32>
  return %rows, %columns : tensor<32768x1xf32>, tensor<1x1024xf32>
}
