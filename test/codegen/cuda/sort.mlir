// Fixed sizes get one form of a top-k, and run-time sizes get them all. Steps that differ only in
// their parameters share an entry.

// RUN: split-file %s %t
// RUN: %ptx %t/experts.mlir | FileCheck %s --check-prefix=PICK --implicit-check-not=bar.sync --implicit-check-not=.entry
// RUN: %ptx %t/vocabulary.mlir | FileCheck %s --check-prefix=SELECT --implicit-check-not=.entry
// RUN: %ptx %t/sort.mlir | FileCheck %s --check-prefix=RADIX --implicit-check-not=.entry
// RUN: %ptx %t/any.mlir | FileCheck %s --check-prefix=ANY --implicit-check-not=.entry

//--- experts.mlir
// PICK: .entry kernel1_top_k(
// PICK-DAG: ld.global.nc.v{{4.b32|2.b64}}
// PICK-DAG: shfl.sync.bfly
func.func @main(%x: tensor<4096x256xf32>) -> tensor<4096x8xi64> {
  %y = gk.top_k %x : tensor<4096x256xf32> to tensor<4096x8xi64>
  return %y : tensor<4096x8xi64>
}

//--- vocabulary.mlir
// SELECT: .entry kernel1_top_k(
// SELECT: .entry kernel1_top_k_merge(
func.func @main(%x: tensor<1x150000xf32>) -> tensor<1x50xi64> {
  %y = gk.top_k %x : tensor<1x150000xf32> to tensor<1x50xi64>
  return %y : tensor<1x50xi64>
}

//--- sort.mlir
// RADIX: .entry kernel1_top_k(
// RADIX: .entry kernel1_top_k_offset(
// RADIX: .entry kernel1_top_k_first_move(
// RADIX: vote.sync.ballot
// RADIX: .entry kernel1_top_k_count(
// RADIX: .entry kernel1_top_k_move(
func.func @main(%x: tensor<1000000xf32>) -> tensor<1000000xi64> {
  %y = gk.top_k %x : tensor<1000000xf32> to tensor<1000000xi64>
  return %y : tensor<1000000xi64>
}

//--- any.mlir
// ANY: .entry kernel1_top_k(
// ANY: .entry kernel1_top_k_sort(
// ANY: .entry kernel1_top_k_first_count(
// ANY: .entry kernel1_top_k_offset(
// ANY: .entry kernel1_top_k_first_move(
!x = tensor<?xi8, #gk.sizes<s0>>
!y = tensor<?xi64, #gk.sizes<s0>>
func.func @main(%x: !x) -> !y {
  %y = gk.top_k %x : !x to !y
  return %y : !y
}
