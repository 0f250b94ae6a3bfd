// RUN: %plan --gk-emit-cpu %s | FileCheck %s --implicit-check-not=gather

// The second window ends with the last lane, since the tensor may end there too.
// CHECK-LABEL: llvm.func @kernel1_map
// CHECK: llvm.load {{.*}} -> vector<16xf32>
// CHECK: arith.constant 15 : i64
// CHECK: llvm.load {{.*}} -> vector<16xf32>
// CHECK: vector.shuffle
func.func @every_other(%x: tensor<2047xf32>) -> tensor<1024xf32> {
  %part = gk.slice %x from <0> along [0] by [2] : tensor<2047xf32> to tensor<1024xf32>
  %y = gk.map neg %part : tensor<1024xf32>
  return %y : tensor<1024xf32>
}

// -----

// CHECK-LABEL: llvm.func @kernel1_map
// CHECK: vector.shuffle {{.*}} [1, 0, 3, 2, 5, 4,
func.func @swapped_pairs(%x: tensor<512x2xf32>) -> tensor<512x2xf32> {
  %part = gk.slice %x from <0, 1> along [0, 1] by [1, -1] : tensor<512x2xf32> to tensor<512x2xf32>
  %y = gk.map neg %part : tensor<512x2xf32>
  return %y : tensor<512x2xf32>
}
