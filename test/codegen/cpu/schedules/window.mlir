// A depthwise convolution tests its padding while it packs, and keeps 14 positions in registers.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: outer a0 < 14, a1 < 14
// CHECK-NEXT: stage window
// CHECK-NEXT: inner a2 < 64
// CHECK-NEXT: depth a3 < 3, a4 < 3
// CHECK: in_range a1 + a4 + -1, 14

// RUN: opweld-opt --gk-expand --gk-simplify %s | %plan --gk-emit-cpu | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_window(
// CODE: arith.cmpi ult
// CODE-NOT: gather
// CODE: math.fma {{.*}} : vector<16xf32>
// CODE-NOT: arith.cmpi
// CODE-COUNT-13: math.fma {{.*}} : vector<16xf32>
// CODE-NOT: math.fma
// CODE: arith.negf

!image = tensor<1x14x14x64xf32>
!filters = tensor<64x3x3x1xf32>
func.func @main(%x: !image, %w: !filters) -> !image {
  %c = gk.composite "Conv2D"(%x, %w) with {groups = 64, pad_list = [1, 1, 1, 1], format = "NHWC"}
      : (!image, !filters) -> !image
  %y = gk.map neg %c : !image
  return %y : !image
}
