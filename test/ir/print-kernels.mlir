// Stages of equal text share their code, so the text must show all that the code depends on.

// RUN: opweld compile %s --emit kernels | FileCheck %s

// A gather's index is a node, and its load has a guard.
// CHECK-DAG: %[[AT:[0-9]+]] = index %{{[0-9]+}} : i64
// CHECK-DAG: %[[INSIDE:[0-9]+]] = in_range %[[AT]], 100 : i1
// CHECK-DAG: load in1[%[[AT]] if %[[INSIDE]]] : f32

// Constants keep every digit.
// CHECK-DAG: constant 1.00000012 : f32

// CHECK-DAG: scan exclusive reverse %0 : f32

!x = tensor<100xf32>
!y = tensor<7xf32>
func.func @main(%x: !x, %at: tensor<7xi64>) -> (!y, !x) {
  %picked = gk.gather %x at %at along 0 : (!x, tensor<7xi64>) -> !y
  %c = gk.constant dense<1.00000012> : !y
  %y = gk.map mul %picked, %c : !y
  %sums = gk.scan %x along 0 exclusive reverse : !x
  return %y, %sums : !y, !x
}
