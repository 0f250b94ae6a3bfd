// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefixes=CHECK,ANY
// RUN: %plan --gk-emit-cpu=tuning=znver5 %s | FileCheck %s --check-prefixes=CHECK,ZEN5

// Zen 5 takes the longest vectors for shorter chains, and does not keep what it reads from memory.
// CHECK-LABEL: llvm.func @kernel1_map
// ANY: llvm.intr.prefetch{{.*}}hint = 2
// ANY: arith.divf {{.*}} : vector<32xf32>
// ZEN5: llvm.intr.prefetch{{.*}}hint = 0
// ZEN5: arith.divf {{.*}} : vector<64xf32>
!x = tensor<16777216xf32>
func.func @chain(%x: !x) -> !x {
  %y = gk.map tanh %x : !x
  return %y : !x
}

// -----

// A chain that is long enough takes them on any core with AVX-512.
// CHECK-LABEL: llvm.func @kernel1_map
// CHECK: arith.divf {{.*}} : vector<64xf32>
!x = tensor<16777216xf32>
func.func @long_chain(%x: !x) -> !x {
  %y = gk.map tanh %x : !x
  %z = gk.map tanh %y : !x
  return %z : !x
}

// -----

// Within the shared cache, it leaves rows to its own prefetching.
// CHECK-LABEL: llvm.func @kernel1_row
// ANY: llvm.intr.prefetch
// ZEN5-NOT: llvm.intr.prefetch
// CHECK: llvm.return
!x = tensor<512x1024xf32>
func.func @rows(%x: !x) -> !x {
  %top = gk.reduce max %x over [1] : !x to tensor<512x1xf32>
  %b = gk.broadcast %top : tensor<512x1xf32> to !x
  %y = gk.map sub %x, %b : !x
  return %y : !x
}
