// RUN: opweld-opt --gk-expand %s | FileCheck %s

!w = tensor<8xf32>
!h = tensor<8xf16>
!s = tensor<1xf32>

// CHECK-LABEL: @adam_corrects_the_rate_and_looks_ahead
// CHECK: %[[M:.*]] = gk.map fma %{{.*}}, %arg1,
// CHECK: %[[V:.*]] = gk.map fma %{{.*}}, %arg2,
// CHECK: %[[D:.*]] = gk.map fma %{{.*}}, %[[M]],
// CHECK: gk.map sqrt %{{.*}} : tensor<1xf32>
// CHECK: gk.map div {{.*}} : tensor<1xf32>
// CHECK: gk.map sqrt %[[V]]
// CHECK: %[[STEP:.*]] = gk.map div %[[D]],
// CHECK: %[[W:.*]] = gk.map fma %{{.*}}, %[[STEP]], %arg0
// CHECK: return %[[W]], %[[W]], %[[M]], %[[V]]
func.func @adam_corrects_the_rate_and_looks_ahead(%w: !w, %m: !w, %v: !w, %g: !w, %s: !s)
    -> (!w, !w, !w, !w) {
  %r:6 = gk.composite "Adam"(%w, %m, %v, %s, %s, %s, %s, %s, %s, %g) with {use_nesterov = true}
      : (!w, !w, !w, !s, !s, !s, !s, !s, !s, !w) -> (!w, !w, !w, !w, !w, !w)
  return %r#0, %r#3, %r#4, %r#5 : !w, !w, !w, !w
}

// CHECK-LABEL: @half_weights_keep_f32_moments
// CHECK: %[[OLD:.*]] = gk.map cast %arg0
// CHECK: %[[M:.*]] = gk.map fma %{{.*}}, %arg1,
// CHECK: %[[STEP:.*]] = gk.map div %[[M]],
// CHECK: %[[DECAYED:.*]] = gk.map fma %{{.*}}, %[[OLD]], %[[STEP]]
// CHECK: %[[NEW:.*]] = gk.map fma %{{.*}}, %[[DECAYED]], %[[OLD]]
// CHECK: %[[W:.*]] = gk.map cast %[[NEW]]
// CHECK-NEXT: return %[[W]], %[[M]]
func.func @half_weights_keep_f32_moments(%w: !h, %m: !w, %v: !w, %g: !h, %s: !s) -> (!h, !w) {
  %r:2 = gk.composite "AdamWeightDecay"(%w, %m, %v, %s, %s, %s, %s, %s, %g)
      : (!h, !w, !w, !s, !s, !s, !s, !s, !h) -> (!h, !w)
  return %r#0, %r#1 : !h, !w
}

// CHECK-LABEL: @fused_adam_takes_its_weights_as_given
// CHECK-NOT: gk.map sub
// CHECK: %[[STEP:.*]] = gk.map div
// CHECK: gk.map fma %{{.*}}, %[[STEP]], %arg0
func.func @fused_adam_takes_its_weights_as_given(%w: !w, %m: !w, %s: !s) -> !w {
  %r = gk.composite "FusedAdam"(%s, %s, %s, %s, %s, %s, %w, %m, %m, %m)
      : (!s, !s, !s, !s, !s, !s, !w, !w, !w, !w) -> !w
  return %r : !w
}

// CHECK-LABEL: @fused_adam_decays_by_its_last_input
// CHECK: %[[STEP:.*]] = gk.map div
// CHECK: %[[DECAY:.*]] = gk.broadcast %arg3
// CHECK: gk.map fma %[[DECAY]], %arg0, %[[STEP]]
func.func @fused_adam_decays_by_its_last_input(%w: !w, %m: !w, %s: !s, %decay: !s) -> !w {
  %r = gk.composite "FusedAdamWeightDecay"(%s, %s, %s, %s, %s, %s, %w, %m, %m, %m, %decay)
      : (!s, !s, !s, !s, !s, !s, !w, !w, !w, !w, !s) -> !w
  return %r : !w
}
