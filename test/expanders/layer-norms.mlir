// RUN: opweld-opt --gk-expand %s | FileCheck %s

!x = tensor<4x8xf32>
!row = tensor<4x1xf32>
!p = tensor<8xf32>

// CHECK-LABEL: @layer_norm_centres_before_squaring
// CHECK: %[[SUM:.*]] = gk.reduce sum %arg0 over [1]
// CHECK: dense<8.000000e+00>
// CHECK: %[[MU:.*]] = gk.map div %[[SUM]],
// CHECK: %[[C:.*]] = gk.map sub %arg0,
// CHECK: %[[CC:.*]] = gk.map mul %[[C]], %[[C]]
// CHECK: %[[SQUARES:.*]] = gk.reduce sum %[[CC]]
// CHECK: %[[V:.*]] = gk.map div %[[SQUARES]],
// CHECK: dense<2.500000e-01>
// CHECK: gk.map rsqrt %{{.*}} : tensor<4x1xf32>
// CHECK: %[[UNIT:.*]] = gk.map mul %[[C]],
// CHECK: %[[Y:.*]] = gk.map fma %[[UNIT]],
// CHECK: return %[[Y]], %[[MU]], %[[V]]
func.func @layer_norm_centres_before_squaring(%x: !x, %p: !p) -> (!x, !row, !row) {
  %r:3 = gk.composite "LayerNorm"(%x, %p, %p)
      with {begin_norm_axis = -1, begin_params_axis = 1, epsilon = 0.25}
      : (!x, !p, !p) -> (!x, !row, !row)
  return %r#0, %r#1, %r#2 : !x, !row, !row
}

// CHECK-LABEL: @layer_norm_grad_has_independent_row_sums
// CHECK: gk.map add %arg2,
// CHECK: gk.broadcast %arg3
// CHECK: %[[UNIT:.*]] = gk.map mul
// CHECK: %[[G:.*]] = gk.map mul %arg1,
// CHECK: gk.reduce sum %[[G]] over [1]
// CHECK: %[[GU:.*]] = gk.map mul %[[G]], %[[UNIT]]
// CHECK: gk.reduce sum %[[GU]] over [1]
// CHECK: gk.map fma %[[UNIT]],
// CHECK: %[[DU:.*]] = gk.map mul %arg1, %[[UNIT]]
// CHECK: gk.reduce sum %[[DU]] over [0]
// CHECK: gk.reduce sum %arg1 over [0]
func.func @layer_norm_grad_has_independent_row_sums(%x: !x, %dy: !x, %v: !row, %mu: !row, %g: !p)
    -> (!x, !p, !p) {
  %r:3 = gk.composite "LayerNormGrad"(%x, %dy, %v, %mu, %g)
      with {begin_norm_axis = 1, begin_params_axis = 1} : (!x, !x, !row, !row, !p) -> (!x, !p, !p)
  return %r#0, %r#1, %r#2 : !x, !p, !p
}

!h = tensor<4x?xf16, #gk.sizes<s0>>
!g = tensor<?xf16, #gk.sizes<s0>>

// CHECK-LABEL: @rms_norm_reads_its_size_at_run_time
// CHECK: %[[X:.*]] = gk.map cast %arg0
// CHECK: gk.map mul %[[X]], %[[X]] : tensor<4x?xf32
// CHECK: %[[N:.*]] = gk.size <s0>
// CHECK: gk.map cast %[[N]] : (tensor<i64>) -> tensor<f32>
// CHECK: %[[R:.*]] = gk.map rsqrt
// CHECK: return %{{.*}}, %[[R]]
func.func @rms_norm_reads_its_size_at_run_time(%x: !h, %g: !g) -> (!h, !row) {
  %r:2 = gk.composite "RmsNorm"(%x, %g) : (!h, !g) -> (!h, !row)
  return %r#0, %r#1 : !h, !row
}

!cube = tensor<4x2x3xf32>
!face = tensor<2x3xf32>

// CHECK-LABEL: @each_group_has_its_own_axes_and_beta
// CHECK: gk.reduce sum %arg0 over [1]
// CHECK: %[[B0:.*]] = gk.broadcast %arg2
// CHECK: %[[Y0:.*]] = gk.map add %{{.*}}, %[[B0]]
// CHECK: gk.reduce sum %arg1 over [1, 2]
// CHECK: %[[B1:.*]] = gk.broadcast %arg3
// CHECK: %[[Y1:.*]] = gk.map add %{{.*}}, %[[B1]]
// CHECK: return %[[Y0]], %[[Y1]]
func.func @each_group_has_its_own_axes_and_beta(%a: !x, %b: !cube, %p: !p, %q: !face)
    -> (!x, !cube) {
  %r:2 = gk.composite "GroupLayerNorm"(%a, %b, %p, %q)
      with {normalized_shapes = [[8], [2, 3]], has_gamma = false}
      : (!x, !cube, !p, !face) -> (!x, !cube)
  return %r#0, %r#1 : !x, !cube
}
