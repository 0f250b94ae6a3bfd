// RUN: %plan --gk-emit-cpu %s | FileCheck %s --implicit-check-not=scatter

// Each part is computed once for 16 rows, which are stored as two whole vectors.
// CHECK-LABEL: llvm.func @kernel1_interleave
// CHECK: arith.mulf {{.*}} : vector<16xf32>
// CHECK-NOT: arith.mulf
// CHECK: vector.shuffle {{.*}} [0, 16, 2, 17,
// CHECK-COUNT-2: llvm.store {{.*}} : vector<16xf32>
!part = tensor<4096x1xf32>
func.func @pairs(%x: !part, %y: !part) -> tensor<4096x2xf32> {
  %product = gk.map mul %x, %y : !part
  %both = gk.concat %x, %product along 1 : (!part, !part) -> tensor<4096x2xf32>
  return %both : tensor<4096x2xf32>
}
