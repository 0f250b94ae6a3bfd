// RUN: opweld-opt --gk-expand %s | FileCheck %s

!x = tensor<2x3xf32>
!h = tensor<2x3xf16>
!s = tensor<1xf32>
!v = tensor<3xf32>
!r = tensor<2xf32>
!c = tensor<2x1xf32>
!n = tensor<2xi32>
!b = tensor<2x3x4xf32>

// CHECK-LABEL: @square_sum_drops_the_axis
// CHECK: gk.map mul %arg0, %arg0
// CHECK: gk.reduce sum %{{.*}} over [1]
// CHECK: gk.reshape
func.func @square_sum_drops_the_axis(%a0: !x) {
  %r = gk.composite "SquareSumV1"(%a0) with {axis = 1} : (!x) -> !r
  return
}

// CHECK-LABEL: @square_sum_all_reduces_each_input
// CHECK: gk.reduce sum %{{.*}} over [0, 1]
// CHECK: gk.reduce sum %{{.*}} over [0, 1]
func.func @square_sum_all_reduces_each_input(%a0: !x, %a1: !x) {
  %r:2 = gk.composite "SquareSumAll"(%a0, %a1) : (!x, !x) -> (!s, !s)
  return
}

// CHECK-LABEL: @l2_loss_halves_the_sum
// CHECK: gk.reduce sum
// CHECK: gk.map mul {{.*}} : tensor<1xf32>
func.func @l2_loss_halves_the_sum(%a0: !x) {
  %r = gk.composite "L2Loss"(%a0) : (!x) -> !s
  return
}

// CHECK-LABEL: @equal_count_counts_in_integers
// CHECK: gk.map eq
// CHECK: gk.reduce sum {{.*}}xi32>
func.func @equal_count_counts_in_integers(%a0: !x, %a1: !x) {
  %r = gk.composite "EqualCount"(%a0, %a1) : (!x, !x) -> !s
  return
}

// CHECK-LABEL: @float_status_reduces_bools
// CHECK: gk.map is_finite
// CHECK: gk.reduce min {{.*}}xi1>
// CHECK: gk.map not
func.func @float_status_reduces_bools(%a0: !h) {
  %r = gk.composite "FloatStatus"(%a0) : (!h) -> !s
  return
}

// CHECK-LABEL: @clip_by_norm_divides_once_for_each_slice
// CHECK: gk.map sqrt
// CHECK: gk.map div {{.*}} : tensor<2x1xf32>
func.func @clip_by_norm_divides_once_for_each_slice(%a0: !x, %a1: !s) {
  %r = gk.composite "ClipByNorm"(%a0, %a1) with {axis = 1} : (!x, !s) -> !x
  return
}

// CHECK-LABEL: @argmax_takes_the_lowest_position
// CHECK: gk.reduce max
// CHECK: gk.map is_nan
// CHECK: gk.iota
// CHECK: gk.reduce min {{.*}}xi32>
func.func @argmax_takes_the_lowest_position(%a0: !x) {
  %r = gk.composite "Argmax"(%a0) : (!x) -> !n
  return
}

// CHECK-LABEL: @argmin_takes_the_lowest_position
// CHECK: gk.reduce min
// CHECK: gk.map is_nan
// CHECK: gk.iota
// CHECK: gk.reduce min {{.*}}xi32>
func.func @argmin_takes_the_lowest_position(%a0: !x) {
  %r = gk.composite "Argmin"(%a0) : (!x) -> !n
  return
}

// CHECK-LABEL: @argmax_with_value_finds_the_maximum_once
// CHECK: gk.reduce max
// CHECK-NOT: gk.reduce max
func.func @argmax_with_value_finds_the_maximum_once(%a0: !x) {
  %r:2 = gk.composite "ArgMaxWithValue"(%a0) with {axis = 1} : (!x) -> (!n, !r)
  return
}

// CHECK-LABEL: @argmin_with_value_finds_the_minimum_once
// CHECK: gk.reduce min {{.*}}xf32>
// CHECK-NOT: gk.reduce min {{.*}}xf32>
func.func @argmin_with_value_finds_the_minimum_once(%a0: !x) {
  %r:2 = gk.composite "ArgMinWithValue"(%a0) with {axis = 1} : (!x) -> (!n, !r)
  return
}

// CHECK-LABEL: @bce_averages_by_default
// CHECK: gk.map log1p
// CHECK: gk.reduce sum %{{.*}} over [0, 1]
// CHECK: gk.map div
func.func @bce_averages_by_default(%a0: !x, %a1: !x) {
  %r = gk.composite "BCEWithLogitsLoss"(%a0, %a1) : (!x, !x) -> !s
  return
}

// CHECK-LABEL: @log_softmax_subtracts_the_maximum
// CHECK: gk.reduce max
// CHECK: gk.reduce sum
// CHECK: gk.map log {{.*}} : tensor<2x1xf32>
func.func @log_softmax_subtracts_the_maximum(%a0: !x) {
  %r = gk.composite "LogSoftmax"(%a0) with {axis = 1} : (!x) -> !x
  return
}

// CHECK-LABEL: @log_softmax_grad_sums_dy
// CHECK: gk.reduce sum %arg1 over [0]
// CHECK: gk.map exp %arg0
func.func @log_softmax_grad_sums_dy(%a0: !x, %a1: !x) {
  %r = gk.composite "LogSoftmaxGrad"(%a0, %a1) with {axis = 0} : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @softmax_backward_takes_axis_for_dim
// CHECK: gk.reduce sum %{{.*}} over [0]
func.func @softmax_backward_takes_axis_for_dim(%a0: !x, %a1: !x) {
  %r = gk.composite "SoftmaxBackward"(%a0, %a1) with {axis = 0} : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @softmax_grad_ext_is_scaled
// CHECK: gk.reduce sum
// CHECK: gk.broadcast %arg2
// CHECK: gk.map mul
func.func @softmax_grad_ext_is_scaled(%a0: !x, %a1: !x, %a2: !s) {
  %r = gk.composite "SoftmaxGradExt"(%a0, %a1, %a2) with {axis = 1} : (!x, !x, !s) -> !x
  return
}

// CHECK-LABEL: @rms_norm_grad_sums_rows_and_columns
// CHECK: gk.reduce sum %{{.*}} over [1]
// CHECK: gk.reduce sum %{{.*}} over [0]
func.func @rms_norm_grad_sums_rows_and_columns(%a0: !x, %a1: !x, %a2: !c, %a3: !v) {
  %r:2 = gk.composite "RmsNormGrad"(%a0, %a1, %a2, %a3) : (!x, !x, !c, !v) -> (!x, !v)
  return
}

// CHECK-LABEL: @several_batches_need_no_sum
// CHECK-NOT: gk.reduce
// CHECK: return
func.func @several_batches_need_no_sum(
    %a0: !b, %a1: !v, %a2: !b, %a3: !v, %a4: !v, %a5: !v, %a6: !v) {
  %r:3 = gk.composite "SpatialBNGradient"(%a0, %a1, %a2, %a3, %a4, %a5, %a6)
      with {num_batches = 2} : (!b, !v, !b, !v, !v, !v, !v) -> (!b, !v, !v)
  return
}

// CHECK-LABEL: @mean_divides_the_sum
// CHECK: gk.reduce sum %arg0 over [1]
// CHECK: gk.map div
func.func @mean_divides_the_sum(%a0: !x) {
  %r = gk.composite "ReduceMean"(%a0) with {axis = 1, keep_dims = true} : (!x) -> !c
  return
}
