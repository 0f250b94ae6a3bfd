// Independent kernels share a grid, and equal bodies of any length share their code. The table of
// arguments is read where it lies. What is updated in place bypasses the read-only cache.

// RUN: %ptx %s > %t
// RUN: FileCheck %s --implicit-check-not=.entry --implicit-check-not=.local < %t
// RUN: grep -c sqrt.rn %t | FileCheck %s --check-prefix=ONE-VECTOR
// ONE-VECTOR: {{^4$}}
// CHECK: .entry kernel1_map_and_1(
// CHECK-DAG: ld.global.nc.v4
// CHECK-DAG: ld.global.v4

// RUN: opweld explain --target cuda %s | FileCheck %s --check-prefix=EXPLAIN
// EXPLAIN: 4 kernels in 1 launch

func.func @main(%a: tensor<4096xf32>, %b: tensor<64xf32>, %c: tensor<100000xf32>, %d: tensor<512xf32>)
    -> (tensor<4096xf32>, tensor<64xf32>, tensor<100000xf32>, tensor<512xf32> {gk.updates = 3}) {
  %0 = gk.map sqrt %a : tensor<4096xf32>
  %1 = gk.map sqrt %b : tensor<64xf32>
  %2 = gk.map sqrt %c : tensor<100000xf32>
  %3 = gk.map neg %d : tensor<512xf32>
  return %0, %1, %2, %3 : tensor<4096xf32>, tensor<64xf32>, tensor<100000xf32>, tensor<512xf32>
}
