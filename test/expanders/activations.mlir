// RUN: opweld-opt --gk-expand %s | FileCheck %s

// CHECK-LABEL: @gelu_widens_and_rounds_once
// CHECK: %[[X:.*]] = gk.map cast %arg0 : (tensor<8xf16>) -> tensor<8xf32>
// CHECK: %[[XX:.*]] = gk.map mul %[[X]], %[[X]]
// CHECK: dense<-0.102943242>
// CHECK: dense<-2.30220819>
// CHECK: %[[P:.*]] = gk.map fma %[[XX]],
// CHECK: %[[T:.*]] = gk.map mul %[[X]], %[[P]]
// CHECK: %[[E:.*]] = gk.map pow %{{.*}}, %[[T]]
// CHECK: %[[D:.*]] = gk.map add %{{.*}}, %[[E]]
// CHECK: %[[Y:.*]] = gk.map div %[[X]], %[[D]]
// CHECK-NEXT: gk.map cast %[[Y]] : (tensor<8xf32>) -> tensor<8xf16>
func.func @gelu_widens_and_rounds_once(%x: tensor<8xf16>) -> tensor<8xf16> {
  %y = gk.composite "Gelu"(%x) : (tensor<8xf16>) -> tensor<8xf16>
  return %y : tensor<8xf16>
}

// CHECK-LABEL: @gelu_grad_has_one_exp_that_cannot_overflow
// CHECK: %[[SQ:.*]] = gk.map min
// CHECK: %[[ABS:.*]] = gk.map abs %arg1
// CHECK: %[[P:.*]] = gk.map fma %[[SQ]],
// CHECK: %[[T:.*]] = gk.map mul %[[ABS]], %[[P]]
// CHECK: %[[E:.*]] = gk.map pow %{{.*}}, %[[T]]
// CHECK: %[[UP:.*]] = gk.map div
// CHECK: %[[LOW:.*]] = gk.map mul %[[E]], %[[UP]]
// CHECK: %[[GATE:.*]] = gk.map select %{{.*}}, %[[LOW]], %[[UP]]
// CHECK-NOT: {{pow|div|arg2}}
// CHECK: %[[G:[0-9]+]] = gk.map fma %{{.*}}, %[[GATE]]
// CHECK-NEXT: gk.map mul %arg0, %[[G]]
func.func @gelu_grad_has_one_exp_that_cannot_overflow(
    %dy: tensor<8xf32>, %x: tensor<8xf32>, %y: tensor<1xi1>) -> tensor<8xf32> {
  %dx = gk.composite "GeLUGrad"(%dy, %x, %y)
      : (tensor<8xf32>, tensor<8xf32>, tensor<1xi1>) -> tensor<8xf32>
  return %dx : tensor<8xf32>
}

// CHECK-LABEL: @silu
// CHECK: %[[N:.*]] = gk.map neg %arg0
// CHECK: %[[E:.*]] = gk.map exp %[[N]]
// CHECK: %[[D:.*]] = gk.map add %{{.*}}, %[[E]]
// CHECK: gk.map div %arg0, %[[D]] : tensor<8xf64>
func.func @silu(%x: tensor<8xf64>) -> tensor<8xf64> {
  %y = gk.composite "SiLU"(%x) : (tensor<8xf64>) -> tensor<8xf64>
  return %y : tensor<8xf64>
}

// CHECK-LABEL: @relu_takes_integers_in_any_format
// CHECK: %[[C:.*]] = gk.constant dense<0> : tensor<i32>
// CHECK: %[[ZERO:.*]] = gk.broadcast %[[C]]
// CHECK: gk.map max %arg0, %[[ZERO]]
func.func @relu_takes_integers_in_any_format(%x: tensor<8xi32>) -> tensor<8xi32> {
  %y = gk.composite "ReLU"(%x) formats ["NC1HWC0"] : (tensor<8xi32>) -> tensor<8xi32>
  return %y : tensor<8xi32>
}
