// RUN: opweld-opt --gk-simplify %s | FileCheck %s

!f = tensor<8xf32>
!i = tensor<8xi32>

// CHECK-LABEL: @a_computed_nan_is_replaced
// CHECK-DAG: %[[Y:.*]] = gk.map sqrt
// CHECK-DAG: %[[BITS:.*]] = gk.map bitcast %[[Y]]
// CHECK-DAG: %[[NAN:.*]] = gk.map is_nan %[[Y]]
// CHECK-DAG: gk.constant dense<2143289344>
// CHECK: gk.map select %[[NAN]], %{{.*}}, %[[BITS]]
func.func @a_computed_nan_is_replaced(%x: !f) -> !i {
  %y = gk.map sqrt %x : !f
  %bits = gk.map bitcast %y : (!f) -> !i
  return %bits : !i
}

// CHECK-LABEL: @what_was_only_moved_is_read_plainly
// CHECK-NEXT: gk.gather
// CHECK-NEXT: gk.map bitcast
// CHECK-NEXT: gk.map copysign
// CHECK-NEXT: return
func.func @what_was_only_moved_is_read_plainly(%x: !f, %at: tensor<8xi64>) -> (!i, !f) {
  %y = gk.gather %x at %at along 0 : (!f, tensor<8xi64>) -> !f
  %bits = gk.map bitcast %y : (!f) -> !i
  %signed = gk.map copysign %x, %y : !f
  return %bits, %signed : !i, !f
}

// CHECK-LABEL: @a_sign_that_goes_only_to_a_nan_needs_no_care
// CHECK-NEXT: gk.map sqrt
// CHECK-NEXT: gk.map floor
// CHECK-NEXT: gk.map copysign
// CHECK-NEXT: return
func.func @a_sign_that_goes_only_to_a_nan_needs_no_care(%x: !f) -> !f {
  %y = gk.map sqrt %x : !f
  %whole = gk.map floor %y : !f
  %signed = gk.map copysign %whole, %y : !f
  return %signed : !f
}
