// A softmax subtracts the maximum first, and shares one kernel with the sum before it.
// RUN: opweld-opt %s --gk-expand --gk-simplify --gk-fuse | FileCheck %s

// CHECK: gk.kernel
// CHECK: gk.map add
// CHECK: gk.reduce max
// CHECK: gk.reduce sum
// CHECK-NOT: gk.kernel
!rows = tensor<64x512xf32>

func.func @main(%x: !rows, %bias: !rows) -> !rows {
  %sum = gk.map add %x, %bias : !rows
  %y = gk.composite "Softmax"(%sum) : (!rows) -> !rows
  return %y : !rows
}
