// The forms of a scatter. None has an atomic in global memory or on a float.

// RUN: split-file %s %t
// RUN: %ptx %t/embedding.mlir | FileCheck %s --check-prefix=ROWS --implicit-check-not=.entry --implicit-check-not='{{(atom|red)\..*(global|f32)}}'
// RUN: %ptx %t/histogram.mlir | FileCheck %s --check-prefix=BINS --implicit-check-not=.entry --implicit-check-not='{{(atom|red)\..*global}}'
// RUN: %ptx %t/elements.mlir | FileCheck %s --check-prefix=LINES --implicit-check-not=.entry --implicit-check-not=atom.

//--- embedding.mlir
// ROWS: .entry kernel1_scatter(
// ROWS: .entry kernel1_scatter_first_move(
// ROWS: .entry kernel1_scatter_count(
// ROWS: .entry kernel1_scatter_move(
// ROWS: .entry kernel1_scatter_clear(
// ROWS: .entry kernel1_scatter_segments(
// ROWS: .entry kernel1_scatter_blocks(
// ROWS: .entry kernel1_scatter_nodes(
// ROWS: add.rn.f64
// ROWS: .entry kernel1_scatter_finish(
// ROWS: st.global.v{{4.b32|2.b64}}
!x = tensor<16384x768xf32>
!y = tensor<50000x768xf32>
func.func @main(%x: !x, %ids: tensor<16384x1xi64>) -> !y {
  %at = gk.broadcast %ids : tensor<16384x1xi64> to tensor<16384x768xi64>
  %y = gk.scatter sum %x at %at along 0 : (!x, tensor<16384x768xi64>) -> !y
  return %y : !y
}

//--- histogram.mlir
// BINS: .entry kernel1_scatter(
// BINS: {{(atom|red)\..*shared.*add}}
// BINS: .entry kernel1_scatter_totals(
func.func @main(%x: tensor<1000000xi32>, %at: tensor<1000000xi64>) -> tensor<256xi32> {
  %y = gk.scatter sum %x at %at along 0 : (tensor<1000000xi32>, tensor<1000000xi64>) -> tensor<256xi32>
  return %y : tensor<256xi32>
}

//--- elements.mlir
// LINES: .entry kernel1_scatter(
!x = tensor<4096x512xf32>
func.func @main(%x: !x, %at: tensor<4096x512xi64>) -> !x {
  %y = gk.scatter sum %x at %at along 1 : (!x, tensor<4096x512xi64>) -> !x
  return %y : !x
}
