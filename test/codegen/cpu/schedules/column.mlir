// Long columns are summed in blocks of rows, whose results are combined in f64.

// RUN: opweld compile %s --emit kernels | FileCheck %s
// CHECK: stage column
// CHECK-NEXT: middle a{{[01]}} < 8192
// CHECK-NEXT: inner a{{[01]}} < 768

// RUN: %plan --gk-emit-cpu %s | FileCheck %s --check-prefix=CODE
// CODE: llvm.func @kernel1_column(
// CODE-NOT: f64
// CODE: llvm.func @kernel1_column_combine(
// CODE: arith.addf {{.*}} : vector<{{[0-9]+}}xf64>

func.func @main(%x: tensor<8192x768xf32>) -> tensor<1x768xf32> {
  %y = gk.reduce sum %x over [0] : tensor<8192x768xf32> to tensor<1x768xf32>
  return %y : tensor<1x768xf32>
}
