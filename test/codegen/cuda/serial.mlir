// Each result of a scan, scatter, segment sum or selection has one owner, so none needs atomics.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=atom. --implicit-check-not=red.global
// CHECK: .entry kernel1_{{.*}}_and_3(
// CHECK-DAG: add.rn.f64
// CHECK-DAG: shfl.sync.bfly

!t = tensor<50x70xf32>
!r = tensor<9x70xf32>
func.func @main(%x: !t, %at: tensor<50x70xi64>, %from: tensor<9xi64>, %to: tensor<9xi64>)
    -> (!t, !r, !r, tensor<50x5xi64>) {
  %0 = gk.scan %x along 0 : !t
  %1 = gk.scatter sum %x at %at along 0 : (!t, tensor<50x70xi64>) -> !r
  %2 = gk.segment_sum %x from %from to %to along 0 : (!t, tensor<9xi64>, tensor<9xi64>) -> !r
  %3 = gk.top_k %x : !t to tensor<50x5xi64>
  return %0, %1, %2, %3 : !t, !r, !r, tensor<50x5xi64>
}
