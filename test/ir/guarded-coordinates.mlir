// The halves of a row change places without a division, since each guard bounds its coordinate.

// RUN: opweld compile %s --emit kernels | FileCheck %s --implicit-check-not=quotient
// CHECK: load in0[64*a0 + a1 + 32 if
// CHECK: load in0[64*a0 + a1 + -32 if

!x = tensor<5x64xf32>
!half = tensor<5x32xf32>
func.func @main(%x: !x) -> !x {
  %lower = gk.slice %x from <0, 0> along [0, 1] by [1, 1] : !x to !half
  %upper = gk.slice %x from <0, 32> along [0, 1] by [1, 1] : !x to !half
  %negated = gk.map neg %upper : !half
  %y = gk.concat %negated, %lower along 1 : (!half, !half) -> !x
  return %y : !x
}
