// RUN: opweld-opt --gk-expand %s | FileCheck %s

!x = tensor<2x3x3xf32>
!c = tensor<3xf32>

// CHECK-LABEL: @training_updates_with_the_unbiased_variance
// CHECK: dense<6.000000e+00>
// CHECK: gk.reduce sum %arg0 over [0, 2]
// CHECK: %[[C:.*]] = gk.map sub %arg0,
// CHECK: %[[SQUARES:.*]] = gk.reduce sum
// CHECK: %[[R:.*]] = gk.map rsqrt
// CHECK: gk.map mul %{{.*}}, %[[R]] : tensor<1x3x1xf32>
// CHECK: %[[Y:.*]] = gk.map fma %[[C]],
// CHECK: dense<5.000000e+00>
// CHECK: %[[UNBIASED:.*]] = gk.map div %[[SQUARES]],
// CHECK: dense<7.500000e-01>
// CHECK: %[[V:[0-9]+]] = gk.map fma %{{[0-9]+}}, %[[UNBIASED]],
// CHECK: %[[FLAT:.*]] = gk.reshape %[[V]]
// CHECK: return %[[Y]], %[[FLAT]], %[[FLAT]]
func.func @training_updates_with_the_unbiased_variance(%x: !x, %c: !c) -> (!x, !c, !c) {
  %r:7 = gk.composite "BatchNorm"(%x, %c, %c, %c, %c)
      with {is_training = true, momentum = 0.25, epsilon = 0.5}
      : (!x, !c, !c, !c, !c) -> (!x, !c, !c, !c, !c, !c, !c)
  return %r#0, %r#2, %r#6 : !x, !c, !c
}

// CHECK-LABEL: @inference_has_no_sums
// CHECK-NOT: gk.reduce
// CHECK: gk.map rsqrt %{{.*}} : tensor<1x1x3xf32>
// CHECK-NOT: gk.reduce
// CHECK: return
func.func @inference_has_no_sums(%x: !x, %c: !c) -> !x {
  %y = gk.composite "BatchNorm"(%x, %c, %c, %c, %c)
      with {is_training = false, epsilon = 0.5, order = "NHWC"} : (!x, !c, !c, !c, !c) -> !x
  return %y : !x
}

// CHECK-LABEL: @batch_norm_grad_scales_the_sums
// CHECK: %[[C:.*]] = gk.map sub %arg1,
// CHECK: %[[R:.*]] = gk.reshape %arg3
// CHECK: gk.reduce sum %arg0 over [0, 2]
// CHECK: %[[DC:.*]] = gk.map mul %arg0, %[[C]]
// CHECK: %[[SUM:.*]] = gk.reduce sum %[[DC]]
// CHECK: gk.map mul %[[SUM]], %[[R]]
// CHECK: gk.map fma %[[C]],
func.func @batch_norm_grad_scales_the_sums(%dy: !x, %x: !x, %c: !c, %s: !c) -> (!x, !c, !c) {
  %r:3 = gk.composite "BatchNormGrad"(%dy, %x, %c, %c, %s) with {is_training = true, epsilon = 0.5}
      : (!x, !x, !c, !c, !c) -> (!x, !c, !c)
  return %r#0, %r#1, %r#2 : !x, !c, !c
}

// CHECK-LABEL: @the_format_overrides_the_attr
// CHECK: gk.reshape %arg1 : tensor<3xf32> to tensor<1x1x3xf32>
// CHECK: gk.map add %arg0,
func.func @the_format_overrides_the_attr(%x: !x, %c: !c) -> !x {
  %y = gk.composite "BiasAdd"(%x, %c) with {data_format = "NCHW"}
      formats ["NHWC", "DefaultFormat"] : (!x, !c) -> !x
  return %y : !x
}

// CHECK-LABEL: @bias_add_grad_keeps_axis_one
// CHECK: gk.reduce sum %arg0 over [0, 2]
func.func @bias_add_grad_keeps_axis_one(%dy: !x) -> !c {
  %db = gk.composite "BiasAddGrad"(%dy) : (!x) -> !c
  return %db : !c
}
