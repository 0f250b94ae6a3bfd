// RUN: opweld-opt --gk-fuse %s | FileCheck %s --implicit-check-not=gk.kernel

!x = tensor<4096x768xf32>
!rows = tensor<4096x1xf32>
!columns = tensor<1x768xf32>

// CHECK-LABEL: @a_kernel_holds_its_views_and_yields_only_results
// CHECK-NEXT: %[[K:.*]] = gk.kernel 1 map -> tensor<4096x768xf32> {
// CHECK-NEXT:   %[[B:.*]] = gk.broadcast %arg1
// CHECK-NEXT:   %[[S:.*]] = gk.map add %arg0, %[[B]]
// CHECK-NEXT:   %[[Y:.*]] = gk.map tanh %[[S]]
// CHECK-NEXT:   gk.yield %[[Y]] :
// CHECK-NEXT: }
// CHECK-NEXT: return %[[K]]
func.func @a_kernel_holds_its_views_and_yields_only_results(%x: !x, %bias: !columns) -> !x {
  %b = gk.broadcast %bias : !columns to !x
  %s = gk.map add %x, %b : !x
  %y = gk.map tanh %s : !x
  return %y : !x
}

// CHECK-LABEL: @a_returned_view_is_copied
// CHECK-NEXT: gk.kernel 1 transpose
// CHECK-NEXT:   %[[T:.*]] = gk.transpose %arg0
// CHECK-NEXT:   gk.map copy %[[T]]
func.func @a_returned_view_is_copied(%x: !x) -> tensor<768x4096xf32> {
  %t = gk.transpose %x [1, 0] : !x to tensor<768x4096xf32>
  return %t : tensor<768x4096xf32>
}

// CHECK-LABEL: @a_returned_reshape_is_not
// CHECK-NEXT: %[[K:.*]] = gk.kernel 1 map
// CHECK-NOT: copy
// CHECK: gk.reshape %[[K]]
func.func @a_returned_reshape_is_not(%x: !x) -> tensor<768x4096xf32> {
  %y = gk.map neg %x : !x
  %r = gk.reshape %y : !x to tensor<768x4096xf32>
  return %r : tensor<768x4096xf32>
}

// CHECK-LABEL: @a_row_uses_its_own_reduction
// CHECK-NEXT: gk.kernel 1 row ->
func.func @a_row_uses_its_own_reduction(%x: !x) -> !x {
  %m = gk.reduce max %x over [1] : !x to !rows
  %b = gk.broadcast %m : !rows to !x
  %y = gk.map sub %x, %b : !x
  return %y : !x
}

// CHECK-LABEL: @one_long_reduction_is_split
// CHECK-NEXT: gk.kernel 1 split ->
func.func @one_long_reduction_is_split(%x: !x) -> tensor<1x1xf32> {
  %s = gk.reduce sum %x over [0, 1] : !x to tensor<1x1xf32>
  %y = gk.map sqrt %s : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

// CHECK-LABEL: @short_columns_are_strips
// CHECK-NEXT: gk.kernel 1 strip ->
func.func @short_columns_are_strips(%x: tensor<32x768xf32>) -> tensor<32x768xf32> {
  %m = gk.reduce max %x over [0] : tensor<32x768xf32> to !columns
  %b = gk.broadcast %m : !columns to tensor<32x768xf32>
  %y = gk.map sub %x, %b : tensor<32x768xf32>
  return %y : tensor<32x768xf32>
}

// CHECK-LABEL: @long_columns_are_cut_into_blocks
// CHECK-NEXT: gk.kernel 1 column ->
func.func @long_columns_are_cut_into_blocks(%x: !x) -> !columns {
  %s = gk.reduce sum %x over [0] : !x to !columns
  return %s : !columns
}

// CHECK-LABEL: @siblings_in_both_directions_read_once
// CHECK-NEXT: gk.kernel 1 row_column ->
func.func @siblings_in_both_directions_read_once(%x: !x) -> (!rows, !columns) {
  %r = gk.reduce sum %x over [1] : !x to !rows
  %c = gk.reduce sum %x over [0] : !x to !columns
  return %r, %c : !rows, !columns
}

// CHECK-LABEL: @a_cheap_value_is_recomputed_after_a_cut
// CHECK-NEXT: gk.kernel 1 split -> tensor<1x1xf32> {
// CHECK-NEXT:   gk.map neg %arg0
// CHECK:      gk.kernel 2 map
// CHECK-NEXT:   gk.map neg %arg0
func.func @a_cheap_value_is_recomputed_after_a_cut(%x: !x) -> !x {
  %n = gk.map neg %x : !x
  %s = gk.reduce sum %n over [0, 1] : !x to tensor<1x1xf32>
  %b = gk.broadcast %s : tensor<1x1xf32> to !x
  %y = gk.map mul %n, %b : !x
  return %y : !x
}
