// RUN: %plan --gk-emit-cpu %s | FileCheck %s
// RUN: %plan --gk-emit-cpu=arch=x86-64-v3 %s | FileCheck %s

// For each chunk, two partials of 16 lanes on every instruction set, in f32 for f16. The chunks are
// added lane by lane, and the lanes halved in a fixed order.
// CHECK-LABEL: llvm.func @kernel1_row
// CHECK: %[[LANES:.*]] = scf.for {{.*}} step %c256{{.*}} -> (vector<16xf32>)
// CHECK: %[[PAIR:.*]]:2 = scf.for {{.*}} -> (vector<16xf32>, vector<16xf32>)
// CHECK: arith.addf %[[PAIR]]#0, %[[PAIR]]#1
// CHECK: vector.shuffle %[[LANES]], %[[LANES]] [0, 1, 2, 3, 4, 5, 6, 7]
// CHECK: vector.shuffle %[[LANES]], %[[LANES]] [8, 9, 10, 11, 12, 13, 14, 15]
// CHECK: arith.addf {{.*}} : vector<8xf32>
// CHECK: arith.addf {{.*}} : vector<4xf32>
// CHECK: arith.addf {{.*}} : vector<2xf32>
// CHECK: arith.addf {{.*}} : f32
// CHECK-NOT: f64
func.func @lanes(%x: tensor<8x4096xf16>) -> tensor<8x1xf16> {
  %y = gk.reduce sum %x over [1] : tensor<8x4096xf16> to tensor<8x1xf16>
  return %y : tensor<8x1xf16>
}

// -----

// The combining step adds the blocks in f64, and runs what follows the reduction.
// CHECK-LABEL: llvm.func @kernel1_split(
// CHECK-NOT: {{f64|sqrt}}
// CHECK-LABEL: llvm.func @kernel1_split_combine
// CHECK: arith.addf {{.*}} : f64
// CHECK: arith.truncf {{.*}} : f64 to f32
// CHECK: math.sqrt
func.func @blocks(%x: tensor<1000000xf32>) -> tensor<1xf32> {
  %s = gk.reduce sum %x over [0] : tensor<1000000xf32> to tensor<1xf32>
  %y = gk.map sqrt %s : tensor<1xf32>
  return %y : tensor<1xf32>
}

// -----

// Lanes along a kept axis never meet.
// CHECK-LABEL: llvm.func @kernel1_column(
// CHECK-NOT: vector.shuffle
// CHECK-LABEL: llvm.func @kernel1_column_combine
// CHECK: arith.addf {{.*}} : vector<{{[0-9]+}}xf64>
func.func @columns(%x: tensor<4096x768xf32>) -> tensor<1x768xf32> {
  %y = gk.reduce sum %x over [0] : tensor<4096x768xf32> to tensor<1x768xf32>
  return %y : tensor<1x768xf32>
}

// -----

// A costly value waits in scratch memory for the second pass.
// CHECK-LABEL: llvm.func @kernel1_row
// CHECK: %[[ROOT:.*]] = math.sqrt
// CHECK: llvm.store %[[ROOT]]
// CHECK-NOT: math.sqrt
// CHECK: arith.divf
// CHECK-NOT: math.sqrt
!x = tensor<8x512xf32>
func.func @keeping(%x: !x) -> !x {
  %root = gk.map sqrt %x : !x
  %s = gk.reduce sum %root over [1] : !x to tensor<8x1xf32>
  %b = gk.broadcast %s : tensor<8x1xf32> to !x
  %y = gk.map div %root, %b : !x
  return %y : !x
}
