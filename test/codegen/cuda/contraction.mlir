// A matrix product stages both operands through shared memory, and is the one place for fma.

// RUN: %ptx %s | FileCheck %s
// CHECK: .entry kernel1_contraction(
// CHECK-DAG: st.shared
// CHECK-DAG: ld.shared.v4
// CHECK-DAG: fma.rn.f32
// CHECK-DAG: st.global.v4

!all = tensor<200x100x300xf32>
func.func @main(%a: tensor<200x100x1xf32>, %b: tensor<100x300xf32>) -> tensor<200x1x300xf32> {
  %left = gk.broadcast %a : tensor<200x100x1xf32> to !all
  %right = gk.broadcast %b : tensor<100x300xf32> to !all
  %c = gk.dot %left, %right over [1] : !all to tensor<200x1x300xf32>
  return %c : tensor<200x1x300xf32>
}
