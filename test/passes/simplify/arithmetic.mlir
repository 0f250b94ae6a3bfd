// RUN: opweld-opt --gk-simplify %s | FileCheck %s

!f = tensor<4xf32>
!h = tensor<4xf16>

// CHECK-LABEL: @duplicates_and_dead_ops_go
// CHECK-NEXT: %[[E:.*]] = gk.map exp %arg0
// CHECK-NEXT: return %[[E]], %[[E]]
func.func @duplicates_and_dead_ops_go(%x: !f) -> (!f, !f) {
  %a = gk.map exp %x : !f
  %dead = gk.map log %a : !f
  %b = gk.map exp %x : !f
  return %a, %b : !f, !f
}

// 2048 + 1 is 2048 in f16, both times.
// CHECK-LABEL: @folding_rounds_after_each_op
// CHECK-NEXT: gk.constant dense<2.048000e+03> : tensor<f16>
// CHECK-NEXT: gk.broadcast
// CHECK-NEXT: return
func.func @folding_rounds_after_each_op() -> !h {
  %large = gk.constant dense<2048.0> : !h
  %one = gk.constant dense<1.0> : !h
  %a = gk.map add %large, %one : !h
  %b = gk.map add %a, %one : !h
  return %b : !h
}

// CHECK-LABEL: @exact_identities_go
// CHECK-NEXT: return %arg0
func.func @exact_identities_go(%x: !f) -> !f {
  %one = gk.constant dense<1.0> : !f
  %zero = gk.constant dense<0.0> : !f
  %minusZero = gk.constant dense<-0.0> : !f
  %a = gk.map mul %one, %x : !f
  %b = gk.map div %a, %one : !f
  %c = gk.map sub %b, %zero : !f
  %d = gk.map add %c, %minusZero : !f
  return %d : !f
}

// CHECK-LABEL: @identities_that_fail_for_special_values_stay
// CHECK: gk.map add %arg0,
// CHECK: gk.map mul %arg0,
// CHECK: gk.map sub %arg0, %arg0
func.func @identities_that_fail_for_special_values_stay(%x: !f) -> (!f, !f, !f) {
  %zero = gk.constant dense<0.0> : !f
  %a = gk.map add %x, %zero : !f
  %b = gk.map mul %x, %zero : !f
  %c = gk.map sub %x, %x : !f
  return %a, %b, %c : !f, !f, !f
}

// CHECK-LABEL: @only_an_exact_inverse_replaces_a_division
// CHECK-DAG: gk.constant dense<2.500000e-01>
// CHECK-DAG: gk.map mul %arg0,
// CHECK-DAG: gk.map div %arg0,
func.func @only_an_exact_inverse_replaces_a_division(%x: !f) -> (!f, !f) {
  %four = gk.constant dense<4.0> : !f
  %three = gk.constant dense<3.0> : !f
  %a = gk.map div %x, %four : !f
  %b = gk.map div %x, %three : !f
  return %a, %b : !f, !f
}

// CHECK-LABEL: @a_cube_is_two_products_unless_they_round_to_16_bits
// CHECK: %[[SQUARE:.*]] = gk.map mul %arg0, %arg0
// CHECK: gk.map mul %[[SQUARE]], %arg0
// CHECK: gk.map pow %arg1,
func.func @a_cube_is_two_products_unless_they_round_to_16_bits(%x: !f, %y: !h) -> (!f, !h) {
  %three = gk.constant dense<3.0> : !f
  %narrowThree = gk.constant dense<3.0> : !h
  %a = gk.map pow %x, %three : !f
  %b = gk.map pow %y, %narrowThree : !h
  return %a, %b : !f, !h
}

// CHECK-LABEL: @a_root_keeps_the_special_values_of_pow
// CHECK: %[[LOWEST:.*]] = gk.map eq %arg0,
// CHECK: %[[ROOT:.*]] = gk.map sqrt %arg0
// CHECK: %[[ABS:.*]] = gk.map abs %[[ROOT]]
// CHECK: gk.map select %[[LOWEST]], %{{.*}}, %[[ABS]]
func.func @a_root_keeps_the_special_values_of_pow(%x: !f) -> !f {
  %half = gk.constant dense<0.5> : !f
  %y = gk.map pow %x, %half : !f
  return %y : !f
}

// CHECK-LABEL: @casts_cancel_only_if_they_lose_nothing
// CHECK-NEXT: %[[NARROW:.*]] = gk.map cast %arg0
// CHECK-NEXT: %[[ROUNDED:.*]] = gk.map cast %[[NARROW]]
// CHECK-NEXT: return %[[ROUNDED]], %[[NARROW]]
func.func @casts_cancel_only_if_they_lose_nothing(%x: !f) -> (!f, !h) {
  %narrow = gk.map cast %x : (!f) -> !h
  %rounded = gk.map cast %narrow : (!h) -> !f
  %same = gk.map cast %rounded : (!f) -> !h
  return %rounded, %same : !f, !h
}

// CHECK-LABEL: @a_constant_condition_selects_now
// CHECK-NEXT: return %arg1
func.func @a_constant_condition_selects_now(%x: !f, %y: !f) -> !f {
  %no = gk.constant dense<false> : tensor<4xi1>
  %z = gk.map select %no, %x, %y : (tensor<4xi1>, !f, !f) -> !f
  return %z : !f
}

// CHECK-LABEL: @a_constant_bound_needs_no_test_for_nan
// CHECK-NEXT: return %arg0
func.func @a_constant_bound_needs_no_test_for_nan(%is_above: tensor<i1>) -> tensor<i1> {
  %bound = gk.constant dense<6.0> : tensor<f32>
  %is_nan = gk.map ne %bound, %bound : (tensor<f32>, tensor<f32>) -> tensor<i1>
  %y = gk.map or %is_above, %is_nan : tensor<i1>
  return %y : tensor<i1>
}

// CHECK-LABEL: @bitcasts_fold_and_cancel
// CHECK-NEXT: %[[NAN:.*]] = gk.constant dense<0x7C01> : tensor<f16>
// CHECK-NEXT: return %[[NAN]], %arg0
func.func @bitcasts_fold_and_cancel(%x: !f) -> (tensor<f16>, !f) {
  %pattern = gk.constant dense<0x7C01> : tensor<i16>
  %nan = gk.map bitcast %pattern : (tensor<i16>) -> tensor<f16>
  %bits = gk.map bitcast %x : (!f) -> tensor<4xui32>
  %y = gk.map bitcast %bits : (tensor<4xui32>) -> !f
  return %nan, %y : tensor<f16>, !f
}
