// RUN: %plan --gk-emit-cpu=arch=x86-64-v3 %s | FileCheck %s --implicit-check-not=masked.store

// Where masks are not cheap, each row would wait for its masked store.
// CHECK-LABEL: llvm.func @kernel1_map
// CHECK: llvm.store {{.*}} : vector<4xf32>
// CHECK: llvm.store {{.*}} : vector<2xf32>
// CHECK: llvm.store {{.*}} : vector<1xf32>
!y = tensor<5000x7xf32>
func.func @reversed_rows(%x: !y) -> !y {
  %part = gk.slice %x from <0, 6> along [0, 1] by [1, -1] : !y to !y
  %y = gk.map neg %part : !y
  return %y : !y
}
