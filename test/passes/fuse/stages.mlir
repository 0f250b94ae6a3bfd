// A product and the row reduction after it share blocks of rows, and hand over in scratch memory.

// RUN: opweld-opt --gk-fuse %s | opweld-opt | FileCheck %s
// CHECK: gk.kernel 1 stages
// CHECK: %[[DOT:.*]] = gk.dot
// CHECK-NEXT: %[[HANDOVER:.*]] = gk.stage contraction %[[DOT]]
// CHECK-NEXT: %[[MAX:.*]] = gk.reduce max %[[HANDOVER]]
// CHECK-NEXT: %[[RESULT:.*]] = gk.stage row %[[MAX]]
// CHECK-NEXT: gk.yield %[[RESULT]]

// RUN: opweld compile %s --emit kernels | FileCheck %s --check-prefix=LOOPS
// LOOPS: blocks of 960 rows in 1 batches
// LOOPS: stage contraction
// LOOPS: store %2 to handover0[320*a0 + a2]
// LOOPS-NEXT: stage row
// LOOPS: load handover0[320*a0 + a1]

// RUN: opweld-opt --gk-fuse=stages=false %s | FileCheck %s --check-prefix=APART
// RUN: opweld-opt --gk-fuse=gpu %s | FileCheck %s --check-prefix=APART
// APART: gk.kernel 1 contraction
// APART: gk.kernel 2 row

!all = tensor<960x64x320xf32>
!c = tensor<960x1x320xf32>
func.func @main(%a: tensor<960x64x1xf32>, %b: tensor<64x320xf32>) -> tensor<960x1x1xf32> {
  %left = gk.broadcast %a : tensor<960x64x1xf32> to !all
  %right = gk.broadcast %b : tensor<64x320xf32> to !all
  %c = gk.dot %left, %right over [1] : !all to !c
  %y = gk.reduce max %c over [2] : !c to tensor<960x1x1xf32>
  return %y : tensor<960x1x1xf32>
}
