// A gather at (j + 1) mod 100 becomes plain vectors for 99 columns, and a scalar for the last.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: outer a0 < 500
// CHECK-NEXT: stage partition
// CHECK-NEXT: inner a1 < 100
// CHECK: floor_mod

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE \
// RUN:   --implicit-check-not=masked --implicit-check-not=arith.select
// CODE: llvm.func @kernel1_partition
// CODE: llvm.load {{.*}} -> vector<16xf32>
// CODE: llvm.store {{.*}} : vector<16xf32>
// CODE: llvm.load {{.*}} -> f32
// CODE: llvm.store {{.*}} : f32

!x = tensor<500x100xf32>
!row = tensor<100xi64>
!all = tensor<500x100xi64>
func.func @main(%x: !x) -> !x {
  %j = gk.iota : !row
  %one = gk.constant dense<1> : !row
  %length = gk.constant dense<100> : !row
  %next = gk.map add %j, %one : !row
  %wrapped = gk.map floor_mod %next, %length : !row
  %indices = gk.broadcast %wrapped : !row to !all
  %y = gk.gather %x at %indices along 1 : (!x, !all) -> !x
  return %y : !x
}
