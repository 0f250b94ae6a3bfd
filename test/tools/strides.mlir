// A file's elements are laid out with the strides that the graph declares.

// RUN: %fresh
// RUN: %npy write x.npy '<f4' [2,3] 1 2 3 4 5 6
// RUN: %npy write rows.npy '<f4' [2,3] 10 20 30 10 20 30
// RUN: opweld run %s x.npy rows.npy -o out
// RUN: %npy show out/output_0.npy | FileCheck %s
// CHECK: output_0.npy <f4 (2, 3) -9.0 -18.0 -27.0 -6.0 -15.0 -24.0

// RUN: %outcome opweld run %s x.npy x.npy -o out | FileCheck %s --check-prefix=SHARED
// SHARED: the strides [0, 1] of input 1 {{.*}}put elements in one place that differ in x.npy
// SHARED: exit status 1

func.func @main(%x: tensor<2x3xf32> {gk.strides = #gk.sizes<1, s0>},
                %rows: tensor<2x3xf32> {gk.strides = #gk.sizes<0, 1>})
    -> tensor<2x3xf32> {
  %difference = gk.map sub %x, %rows : tensor<2x3xf32>
  return %difference : tensor<2x3xf32>
}
