// RUN: opweld-opt --gk-expand %s | FileCheck %s

!x = tensor<2x3x4xf32>

// CHECK-LABEL: @softmax_divides_once_for_each_slice
// CHECK: gk.reduce max %arg0 over [0, 2]
// CHECK: %[[Z:.*]] = gk.map sub %arg0,
// CHECK: %[[T:.*]] = gk.map mul %[[Z]],
// CHECK: %[[E:.*]] = gk.map pow %{{.*}}, %[[T]]
// CHECK: %[[S:.*]] = gk.reduce sum %[[E]] over [0, 2]
// CHECK: %[[R:.*]] = gk.map div %{{.*}}, %[[S]] : tensor<1x3x1xf32>
// CHECK: %[[WIDE:.*]] = gk.broadcast %[[R]]
// CHECK: gk.map mul %[[E]], %[[WIDE]]
func.func @softmax_divides_once_for_each_slice(%x: !x) -> !x {
  %y = gk.composite "Softmax"(%x) with {axis = [-1, 0]} : (!x) -> !x
  return %y : !x
}

// CHECK-LABEL: @softmax_defaults_to_the_last_axis
// CHECK: gk.reduce max %arg0 over [2]
func.func @softmax_defaults_to_the_last_axis(%x: !x) -> !x {
  %y = gk.composite "Softmax"(%x) : (!x) -> !x
  return %y : !x
}

!logits = tensor<2x5xf32>

// CHECK-LABEL: @cross_entropy_skips_classes_with_label_zero
// CHECK: %[[Z:.*]] = gk.map sub %arg0,
// CHECK: %[[T:.*]] = gk.map mul %[[Z]],
// CHECK: %[[E:.*]] = gk.map pow %{{.*}}, %[[T]]
// CHECK: %[[S:.*]] = gk.reduce sum %[[E]]
// CHECK: gk.map log %[[S]] : tensor<2x1xf32>
// CHECK: %[[NLL:.*]] = gk.map sub %{{.*}}, %[[Z]]
// CHECK: %[[TERM:.*]] = gk.map mul %arg1, %[[NLL]]
// CHECK: %[[OFF:.*]] = gk.map eq %arg1,
// CHECK: %[[KEPT:.*]] = gk.map select %[[OFF]], %{{.*}}, %[[TERM]]
// CHECK: gk.reduce sum %[[KEPT]]
// CHECK: %[[MINUS:.*]] = gk.map neg %arg1
// CHECK: gk.map fma %[[E]], %{{.*}}, %[[MINUS]]
func.func @cross_entropy_skips_classes_with_label_zero(%x: !logits, %t: !logits)
    -> (tensor<2xf32>, !logits) {
  %r:2 = gk.composite "SoftmaxCrossEntropyWithLogits"(%x, %t)
      : (!logits, !logits) -> (tensor<2xf32>, !logits)
  return %r#0, %r#1 : tensor<2xf32>, !logits
}
