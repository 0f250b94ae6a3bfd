// RUN: opweld-opt --gk-expand %s | FileCheck %s

!x = tensor<2x3xf32>
!h = tensor<2x3xf16>
!i = tensor<2x3xi32>
!s = tensor<1xf32>
!v = tensor<3xf32>
!c = tensor<2x1xf32>
!u = tensor<2x1x3xf32>

// CHECK-LABEL: @fast_gelu_divides_once
// CHECK: gk.map pow
// CHECK: gk.map add
// CHECK: gk.map div
// CHECK-NOT: gk.map div
func.func @fast_gelu_divides_once(%a0: !x) {
  %r = gk.composite "FastGeLU"(%a0) : (!x) -> !x
  return
}

// CHECK-LABEL: @fast_gelu_grad_takes_the_exponential_of_a_magnitude
// CHECK: gk.map abs
// CHECK: gk.map pow
// CHECK: gk.map select
// CHECK: gk.map fma
func.func @fast_gelu_grad_takes_the_exponential_of_a_magnitude(%a0: !x, %a1: !x) {
  %r = gk.composite "FastGeLUGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @silu_grad_takes_the_exponential_of_a_magnitude
// CHECK: gk.map abs
// CHECK: gk.map neg
// CHECK: gk.map exp
// CHECK: gk.map select
// CHECK: gk.map fma
func.func @silu_grad_takes_the_exponential_of_a_magnitude(%a0: !x, %a1: !x) {
  %r = gk.composite "SiLUGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @relu_grad_selects
// CHECK: gk.map lt
// CHECK: gk.map select
// CHECK-NOT: gk.map mul
func.func @relu_grad_selects(%a0: !x, %a1: !x) {
  %r = gk.composite "ReluGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @sigmoid_is_widened_once
// CHECK: gk.map cast
// CHECK: gk.map mul
// CHECK: gk.map pow
// CHECK: gk.map add
// CHECK: gk.map div
// CHECK: gk.map cast
func.func @sigmoid_is_widened_once(%a0: !h) {
  %r = gk.composite "Sigmoid"(%a0) : (!h) -> !h
  return
}

// CHECK-LABEL: @sigmoid_grad_takes_y_first
// CHECK: gk.map sub %{{.*}}, %arg0
// CHECK: gk.map mul %arg0
// CHECK: gk.map mul %arg1
func.func @sigmoid_grad_takes_y_first(%a0: !x, %a1: !x) {
  %r = gk.composite "SigmoidGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @tanh_grad_rounds_the_difference_once
// CHECK: gk.map fma %{{.*}}, %arg0
// CHECK: gk.map mul %arg1
func.func @tanh_grad_rounds_the_difference_once(%a0: !x, %a1: !x) {
  %r = gk.composite "TanhGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @softplus_cannot_overflow
// CHECK: gk.map abs
// CHECK: gk.map neg
// CHECK: gk.map exp
// CHECK: gk.map log1p
// CHECK: gk.map max
// CHECK: gk.map add
func.func @softplus_cannot_overflow(%a0: !x) {
  %r = gk.composite "Softplus"(%a0) : (!x) -> !x
  return
}

// CHECK-LABEL: @softplus_grad_is_a_sigmoid
// CHECK: gk.map neg %arg1
// CHECK: gk.map div
// CHECK: gk.map mul %arg0
func.func @softplus_grad_is_a_sigmoid(%a0: !x, %a1: !x) {
  %r = gk.composite "SoftplusGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @softsign_divides_by_a_magnitude
// CHECK: gk.map abs
// CHECK: gk.map add
// CHECK: gk.map div
func.func @softsign_divides_by_a_magnitude(%a0: !x) {
  %r = gk.composite "Softsign"(%a0) : (!x) -> !x
  return
}

// CHECK-LABEL: @hard_sigmoid_clamps
// CHECK: gk.map add
// CHECK: gk.map div
// CHECK: gk.map max
// CHECK: gk.map min
func.func @hard_sigmoid_clamps(%a0: !x) {
  %r = gk.composite "HSigmoid"(%a0) : (!x) -> !x
  return
}

// CHECK-LABEL: @hard_sigmoid_grad_is_flat_at_the_corners
// CHECK: gk.map abs
// CHECK: gk.map lt
// CHECK: gk.map select
func.func @hard_sigmoid_grad_is_flat_at_the_corners(%a0: !x, %a1: !x) {
  %r = gk.composite "HSigmoidGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @hard_swish_is_gated
// CHECK: gk.map max
// CHECK: gk.map min
// CHECK: gk.map mul
func.func @hard_swish_is_gated(%a0: !x) {
  %r = gk.composite "HSwish"(%a0) : (!x) -> !x
  return
}

// CHECK-LABEL: @hard_swish_grad_takes_the_outer_slopes
// CHECK: gk.map le
// CHECK: gk.map select
// CHECK: gk.map le
// CHECK: gk.map select
func.func @hard_swish_grad_takes_the_outer_slopes(%a0: !x, %a1: !x) {
  %r = gk.composite "HSwishGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @fused_mul_add_rounds_once
// CHECK: gk.broadcast %arg1
// CHECK: gk.map fma %arg0
// CHECK-NOT: gk.map
func.func @fused_mul_add_rounds_once(%a0: !x, %a1: !v, %a2: !x) {
  %r = gk.composite "FusedMulAdd"(%a0, %a1, %a2) : (!x, !v, !x) -> !x
  return
}

// CHECK-LABEL: @squared_difference_subtracts_first
// CHECK: gk.map sub
// CHECK: gk.map mul
func.func @squared_difference_subtracts_first(%a0: !x, %a1: !x) {
  %r = gk.composite "SquaredDifference"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @sqrt_grad_divides_by_twice_y
// CHECK: gk.map add %arg0, %arg0
// CHECK: gk.map div %arg1
func.func @sqrt_grad_divides_by_twice_y(%a0: !x, %a1: !x) {
  %r = gk.composite "SqrtGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @rsqrt_grad_needs_no_power
// CHECK-NOT: gk.map pow
// CHECK: gk.map mul
// CHECK: gk.map mul
// CHECK: gk.map mul
// CHECK: gk.map mul
func.func @rsqrt_grad_needs_no_power(%a0: !x, %a1: !x) {
  %r = gk.composite "RsqrtGrad"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @clipping_ignores_the_filler
// CHECK: gk.map lt %arg1, %arg0
// CHECK-NOT: %arg2
// CHECK: gk.map max %{{.*}}, %arg3
func.func @clipping_ignores_the_filler(%a0: !x, %a1: !x, %a2: !x, %a3: !x) {
  %r = gk.composite "ClipByNormNoDivSum"(%a0, %a1, %a2, %a3) : (!x, !x, !x, !x) -> !x
  return
}

// CHECK-LABEL: @maximum_grad_gives_ties_to_x
// CHECK: gk.map ge
// CHECK: gk.reduce sum %{{.*}} over [0]
func.func @maximum_grad_gives_ties_to_x(%a0: !x, %a1: !v, %a2: !x) {
  %r:2 = gk.composite "MaximumGrad"(%a0, %a1, %a2) : (!x, !v, !x) -> (!x, !v)
  return
}

// CHECK-LABEL: @minimum_grad_gives_ties_to_x
// CHECK: gk.map le
// CHECK: gk.reduce sum %{{.*}} over [1]
func.func @minimum_grad_gives_ties_to_x(%a0: !c, %a1: !x, %a2: !x) {
  %r:2 = gk.composite "MinimumGrad"(%a0, %a1, %a2) : (!c, !x, !x) -> (!c, !x)
  return
}

// CHECK-LABEL: @dropout_compares_in_float32
// CHECK: gk.map cast %arg1
// CHECK: gk.map le {{.*}}xf32>
func.func @dropout_compares_in_float32(%a0: !h, %a1: !h) {
  %r:2 = gk.composite "GkDropout"(%a0, %a1) with {keep_prob = 0.5} : (!h, !h) -> (!h, !h)
  return
}

// CHECK-LABEL: @dropout_grad_scales_back
// CHECK: gk.map mul
// CHECK: gk.map div
func.func @dropout_grad_scales_back(%a0: !x, %a1: !x) {
  %r = gk.composite "DropoutGrad"(%a0, %a1) with {keep_prob = 0.5} : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @erfc_is_not_one_minus_erf
// CHECK-NOT: gk.map erf
// CHECK: gk.map exp
// CHECK: gk.map select
func.func @erfc_is_not_one_minus_erf(%a0: !x) {
  %r = gk.composite "Erfc"(%a0) : (!x) -> !x
  return
}

// CHECK-LABEL: @bessel_forms_no_exponential
// CHECK-NOT: gk.map exp
// CHECK: gk.map sqrt
// CHECK: gk.map div
func.func @bessel_forms_no_exponential(%a0: !x) {
  %r = gk.composite "BesselI0e"(%a0) : (!x) -> !x
  return
}

// CHECK-LABEL: @cross_entropy_takes_one_logarithm
// CHECK: gk.map log1p
// CHECK-NOT: gk.map log
// CHECK: gk.map fma
func.func @cross_entropy_takes_one_logarithm(%a0: !x, %a1: !x) {
  %r = gk.composite "SigmoidCrossEntropyWithLogits"(%a0, %a1) : (!x, !x) -> !x
  return
}

// CHECK-LABEL: @cross_entropy_grad_keeps_small_doubts
// CHECK: gk.map abs
// CHECK: gk.map exp
// CHECK: gk.map select
// CHECK: gk.map mul
func.func @cross_entropy_grad_keeps_small_doubts(%a0: !x, %a1: !x, %a2: !x) {
  %r = gk.composite "SigmoidCrossEntropyWithLogitsGrad"(%a0, %a1, %a2) : (!x, !x, !x) -> !x
  return
}

// CHECK-LABEL: @identity_is_not_widened
// CHECK-NOT: gk.
// CHECK: return
func.func @identity_is_not_widened(%a0: !h) {
  %r = gk.composite "Identity"(%a0) : (!h) -> !h
  return
}

// CHECK-LABEL: @ones_read_nothing
// CHECK: gk.constant dense<1>
// CHECK: gk.broadcast
func.func @ones_read_nothing(%a0: !i) {
  %r = gk.composite "OnesLike"(%a0) : (!i) -> !i
  return
}

// CHECK-LABEL: @zeros_read_nothing
// CHECK: gk.constant dense<0>
// CHECK: gk.broadcast
func.func @zeros_read_nothing(%a0: !i) {
  %r = gk.composite "ZerosLike"(%a0) : (!i) -> !i
  return
}

// CHECK-LABEL: @expand_dims_is_a_view
// CHECK: gk.reshape %arg0
// CHECK-NOT: gk.map
func.func @expand_dims_is_a_view(%a0: !x) {
  %r = gk.composite "ExpandDims"(%a0) with {axis = -2} : (!x) -> !u
  return
}

// CHECK-LABEL: @squeeze_is_a_view
// CHECK: gk.reshape %arg0
// CHECK-NOT: gk.map
func.func @squeeze_is_a_view(%a0: !u) {
  %r = gk.composite "Squeeze"(%a0) : (!u) -> !x
  return
}

// CHECK-LABEL: @adam_without_updates_has_three_results
// CHECK: gk.map fma
// CHECK: gk.map fma
// CHECK: gk.map sqrt
// CHECK: gk.map div
// CHECK: gk.map fma
func.func @adam_without_updates_has_three_results(
    %a0: !x, %a1: !x, %a2: !x, %a3: !x, %a4: !s, %a5: !s, %a6: !s, %a7: !s, %a8: !s, %a9: !s,
    %a10: !s) {
  %r:3 = gk.composite "AdamApplyOneWithDecay"(%a0, %a1, %a2, %a3, %a4, %a5, %a6, %a7, %a8, %a9, %a10)
      : (!x, !x, !x, !x, !s, !s, !s, !s, !s, !s, !s) -> (!x, !x, !x)
  return
}

// CHECK-LABEL: @momentum_looks_ahead_if_asked
// CHECK: gk.map fma
// CHECK: gk.map fma
// CHECK: gk.map neg
// CHECK: gk.map fma
func.func @momentum_looks_ahead_if_asked(%a0: !x, %a1: !x, %a2: !s, %a3: !x, %a4: !s) {
  %r = gk.composite "ApplyMomentum"(%a0, %a1, %a2, %a3, %a4)
      with {use_nesterov = true} : (!x, !x, !s, !x, !s) -> !x
  return
}

// CHECK-LABEL: @lamb_corrects_the_bias_with_expm1
// CHECK: gk.map log
// CHECK: gk.map expm1
// CHECK: gk.map log
// CHECK: gk.map expm1
func.func @lamb_corrects_the_bias_with_expm1(
    %a0: !x, %a1: !x, %a2: !x, %a3: !x, %a4: !s, %a5: !s, %a6: !s, %a7: !s, %a8: !s, %a9: !s,
    %a10: !s, %a11: !s) {
  %r:3 = gk.composite "LambApplyOptimizerAssign"(%a0, %a1, %a2, %a3, %a4, %a5, %a6, %a7, %a8, %a9, %a10, %a11)
      : (!x, !x, !x, !x, !s, !s, !s, !s, !s, !s, !s, !s) -> (!x, !x, !x)
  return
}

// CHECK-LABEL: @lamb_selects_its_ratio
// CHECK: gk.map select {{.*}}tensor<1xf32>
// CHECK: gk.map fma
func.func @lamb_selects_its_ratio(%a0: !s, %a1: !s, %a2: !s, %a3: !x, %a4: !x) {
  %r = gk.composite "LambApplyWeightAssign"(%a0, %a1, %a2, %a3, %a4) : (!s, !s, !s, !x, !x) -> !x
  return
}

// CHECK-LABEL: @assign_add_keeps_integers
// CHECK-NOT: gk.map cast
// CHECK: gk.map add %arg0, %arg1
func.func @assign_add_keeps_integers(%a0: !i, %a1: !i) {
  %r = gk.composite "AssignAdd"(%a0, %a1) : (!i, !i) -> !i
  return
}
