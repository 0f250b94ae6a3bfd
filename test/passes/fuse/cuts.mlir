// Each reason for a cut. The limits on a kernel's size are in end_to_end/test_fusion.py.

// RUN: opweld-opt --gk-fuse %s | FileCheck %s
// RUN: opweld-opt --gk-fuse=merge=false %s | FileCheck %s --check-prefix=OFF

!x = tensor<64x64xf32>
!rows = tensor<64x1xf32>
!columns = tensor<1x64xf32>
!one = tensor<1x1xf32>

// CHECK-LABEL: @transposed_use
// CHECK: #gk.cut<1, "a computed value is used both as it is and transposed">
// OFF-LABEL: @transposed_use
// OFF: gk.kernel 2 {{.*}}#gk.cut<1, "fusion is switched off">
func.func @transposed_use(%x: !x) -> (!x, !x) {
  %e = gk.map exp %x : !x
  %t = gk.transpose %e [1, 0] : !x to !x
  %y = gk.map add %e, %t : !x
  return %e, %y : !x, !x
}

// CHECK-LABEL: @reduction_in_another_order
// CHECK: #gk.cut<1, "the result of sum is used in another order than it is made">
func.func @reduction_in_another_order(%x: tensor<6x4x8xf32>) -> tensor<6x4xf32> {
  %s = gk.reduce sum %x over [2] : tensor<6x4x8xf32> to tensor<6x4x1xf32>
  %m = gk.reshape %s : tensor<6x4x1xf32> to tensor<6x4xf32>
  %t = gk.transpose %m [1, 0] : tensor<6x4xf32> to tensor<4x6xf32>
  %r = gk.reshape %t : tensor<4x6xf32> to tensor<6x4xf32>
  %y = gk.map add %m, %r : tensor<6x4xf32>
  return %y : tensor<6x4xf32>
}

// CHECK-LABEL: @reduction_of_a_reduction
// CHECK: #gk.cut<1, "a reduction covers only part of the loops">
func.func @reduction_of_a_reduction(%x: !x) -> !one {
  %r = gk.reduce max %x over [1] : !x to !rows
  %y = gk.reduce sum %r over [0] : !rows to !one
  return %y : !one
}

// CHECK-LABEL: @different_axes
// CHECK: #gk.cut<1, "they reduce over different axes">
func.func @different_axes(%x: !x) -> (!rows, !one) {
  %r = gk.reduce sum %x over [1] : !x to !rows
  %all = gk.reduce sum %x over [0, 1] : !x to !one
  return %r, %all : !rows, !one
}

// CHECK-LABEL: @overlapping_axes
// CHECK: #gk.cut<1, "they reduce over different axes that overlap">
func.func @overlapping_axes(%x: !x) -> (!columns, !one) {
  %c = gk.reduce sum %x over [0] : !x to !columns
  %all = gk.reduce sum %x over [0, 1] : !x to !one
  return %c, %all : !columns, !one
}

// CHECK-LABEL: @results_of_two_shapes
// CHECK: #gk.cut<1, "their results have shapes that one loop nest does not cover">
func.func @results_of_two_shapes(%x: !x, %bias: !columns) -> (!columns, !x) {
  %e = gk.map exp %bias : !columns
  %b = gk.broadcast %e : !columns to !x
  %y = gk.map add %x, %b : !x
  return %e, %y : !columns, !x
}

// CHECK-LABEL: @column_sums_needed_by_rows
// CHECK: #gk.cut<1, "a reduction is complete only when all threads have ended">
func.func @column_sums_needed_by_rows(%x: !x) -> !rows {
  %c = gk.reduce sum %x over [0] : !x to !columns
  %b = gk.broadcast %c : !columns to !x
  %d = gk.map sub %x, %b : !x
  %r = gk.reduce sum %d over [1] : !x to !rows
  return %r : !rows
}

// CHECK-LABEL: @kernel_in_between
// CHECK: gk.kernel 3 {{.*}}#gk.cut<1, "another kernel must run between them">
func.func @kernel_in_between(%x: !x) -> !rows {
  %r = gk.reduce max %x over [1] : !x to !rows
  %s = gk.reduce sum %r over [0] : !rows to !one
  %b = gk.broadcast %s : !one to !x
  %d = gk.map sub %x, %b : !x
  %y = gk.reduce sum %d over [1] : !x to !rows
  return %y : !rows
}

!long = tensor<10000000xf32>
!scalar = tensor<1xf32>

// One row would leave all threads but one idle.
// CHECK-LABEL: @slower_together
// CHECK: #gk.cut<1, "one row kernel would take an estimated {{[0-9.]+}} us, against {{[0-9.]+}} us
func.func @slower_together(%x: !long) -> !long {
  %s = gk.reduce sum %x over [0] : !long to !scalar
  %b = gk.broadcast %s : !scalar to !long
  %y = gk.map div %x, %b : !long
  return %y : !long
}

// CHECK-LABEL: @collector
// CHECK: gk.kernel 4 map {{.*}}#gk.cut<1, "it collects from several large kernels
func.func @collector(%a: !long, %b: !long, %c: !long) -> !scalar {
  %x = gk.reduce sum %a over [0] : !long to !scalar
  %y = gk.reduce sum %b over [0] : !long to !scalar
  %z = gk.reduce sum %c over [0] : !long to !scalar
  %total = gk.map fma %x, %y, %z : !scalar
  return %total : !scalar
}
