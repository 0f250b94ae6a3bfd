// RUN: %plan --gk-emit-cpu %s | FileCheck %s

// What the inner loop does not vary is loaded before it, and whole vectors need no mask.
// CHECK-LABEL: llvm.func @kernel1_map
// CHECK: scf.for
// CHECK:   llvm.load {{.*}} -> f32
// CHECK:   math.sqrt {{.*}} : f32
// CHECK:   scf.for
// CHECK-NOT: masked
// CHECK:     arith.addf {{.*}} : vector<16xf32>
// CHECK:     llvm.store {{.*}} : vector<16xf32>
// CHECK-NOT: masked
// CHECK: llvm.return
!x = tensor<8x1024xf32>
func.func @hoisting(%x: !x, %rows: tensor<8x1xf32>) -> !x {
  %root = gk.map sqrt %rows : tensor<8x1xf32>
  %b = gk.broadcast %root : tensor<8x1xf32> to !x
  %y = gk.map add %x, %b : !x
  return %y : !x
}

// -----

// The rest of a loop is masked.
// CHECK-LABEL: llvm.func @kernel1_map
// CHECK: llvm.store {{.*}} : vector<{{[0-9]+}}xf32>
// CHECK: llvm.intr.masked.load
// CHECK: llvm.intr.masked.store
!x = tensor<?xf32, #gk.sizes<s0>>
func.func @rest(%x: !x) -> !x {
  %y = gk.map neg %x : !x
  return %y : !x
}

// -----

// A large launch prefetches, streams its stores and ends with a fence.
// CHECK-LABEL: llvm.func @kernel1_map
// CHECK: llvm.intr.prefetch
// CHECK: llvm.store {{.*}}nontemporal
// CHECK: llvm.x86.sse.sfence
!x = tensor<10000000xf32>
func.func @streaming(%x: !x) -> !x {
  %y = gk.map neg %x : !x
  return %y : !x
}

// -----

// An update has its lines in cache already.
// CHECK-LABEL: llvm.func @kernel1_map
// CHECK-NOT: nontemporal
// CHECK: llvm.return
!x = tensor<10000000xf32>
func.func @in_place(%x: !x) -> (!x {gk.updates = 0}) {
  %y = gk.map neg %x : !x
  return %y : !x
}

// -----

// Kernels that differ only in length are one function.
// CHECK-LABEL: llvm.func @kernel1_map
// CHECK-NOT: llvm.func
func.func @sharing(%a: tensor<100xf32>, %b: tensor<7x9xf32>) -> (tensor<100xf32>, tensor<7x9xf32>) {
  %x = gk.map neg %a : tensor<100xf32>
  %y = gk.map neg %b : tensor<7x9xf32>
  return %x, %y : tensor<100xf32>, tensor<7x9xf32>
}

// -----

// Four elements of each of 16 lines are joined by 12 shuffles and transposed by 8, without a gather.
// CHECK-LABEL: llvm.func @kernel1_transpose
// CHECK-COUNT-20: vector.shuffle
// CHECK-NOT: gather
func.func @transposing(%x: tensor<256x512xf32>) -> tensor<512x256xf32> {
  %y = gk.transpose %x [1, 0] : tensor<256x512xf32> to tensor<512x256xf32>
  return %y : tensor<512x256xf32>
}

// -----

// Three channels are interleaved from whole vectors.
// CHECK-LABEL: llvm.func @kernel1_transpose
// CHECK-COUNT-3: llvm.load {{.*}} -> vector<16xf32>
// CHECK-COUNT-3: llvm.store {{.*}} : vector<16xf32>
// CHECK-NOT: llvm.load {{.*}} -> f32
func.func @weaving(%x: tensor<3x4096xf32>) -> tensor<4096x3xf32> {
  %y = gk.transpose %x [1, 0] : tensor<3x4096xf32> to tensor<4096x3xf32>
  return %y : tensor<4096x3xf32>
}
