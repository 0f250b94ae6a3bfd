// Fixed weights lie in panels of 16 columns, and stay narrow.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage contraction
// CHECK: inner [[N:a[0-9]]] < 100
// CHECK: depth [[K:a[0-9]]] < 300
// CHECK: %[[PANEL:.*]] = quotient [[N]], 16
// CHECK: %[[LANE:.*]] = remainder [[N]], 16
// CHECK: load in1[16*[[K]] + 4800*%[[PANEL]] + %[[LANE]]] : bf16

// Every instruction set reads them as whole vectors.
// RUN: opweld compile %s --emit llvm --arch x86-64-v3 | FileCheck %s --check-prefix=CODE
// RUN: opweld compile %s --emit llvm --arch x86-64-v4 | FileCheck %s --check-prefix=CODE
// CODE: define {{.*}}_contraction(
// CODE-NOT: masked.gather
// CODE: ret void

!all = tensor<40x100x300xf32>
!y = tensor<40x100x1xf32>
func.func @main(%x: tensor<40x1x300xf32>, %w: tensor<100x300xbf16> {gk.parameter}) -> !y {
  %wide = gk.map cast %w : (tensor<100x300xbf16>) -> tensor<100x300xf32>
  %left = gk.broadcast %x : tensor<40x1x300xf32> to !all
  %right = gk.broadcast %wide : tensor<100x300xf32> to !all
  %y = gk.dot %left, %right over [2] : !all to !y
  return %y : !y
}
