// What the ops that take indices refuse, the sparse ones too.

// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

!a = tensor<4x6xf32>
!b = tensor<4xi32>
func.func @batched_indices(%a: !a, %b: !b) {
  // expected-error @+1 {{batch_dims is 1, but only 0 is supported}}
  %r = gk.composite "Gather"(%a, %b) with {axis = 1, batch_dims = 1} : (!a, !b) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<5x3xi32>
func.func @too_many_coordinates(%a: !a, %b: !b) {
  // expected-error @+1 {{its last size must lie between 1 and the rank of x [4, 6]}}
  %r = gk.composite "GatherNd"(%a, %b) : (!a, !b) -> tensor<5xf32>
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<5x1xi32>
!c = tensor<5x4xf32>
func.func @updates_miss_the_rows(%a: !a, %b: !b, %c: !c) {
  // expected-error @+1 {{updates has shape [5, 4], but a slice for each index needs [5, 6]}}
  %r = gk.composite "TensorScatterAdd"(%a, %b, %c) : (!a, !b, !c) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<5xi32>
func.func @ids_miss_the_rows(%a: !a, %b: !b) {
  // expected-error @+1 {{x has shape [4, 6], but a slice for each index needs [5, 6]}}
  %r = gk.composite "UnsortedSegmentSum"(%a, %b) with {num_segments = 2} : (!a, !b) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @no_such_axis(%a: !a) {
  // expected-error @+1 {{axis holds 2}}
  %r = gk.composite "CumSum"(%a) with {axis = 2} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<2x7xi64>
func.func @index_wider_than_x(%a: !a, %b: !b) {
  // expected-error @+1 {{index has shape [2, 7], which does not fit into [4, 6]}}
  %r = gk.composite "GatherD"(%a, %b) with {dim = 0} : (!a, !b) -> !a
  return
}

// -----

!a = tensor<2x6xi64>
!b = tensor<4x6xf32>
func.func @dy_unlike_index(%a: !a, %b: !b) {
  // expected-error @+1 {{dy has shape [4, 6], but matching index needs [2, 6]}}
  %r = gk.composite "GatherDGrad"(%a, %b) with {dim = 0, shape = [4, 6]} : (!a, !b) -> !b
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<1xi64>
!c = tensor<4x6xi64>
func.func @dim_at_run_time(%a: !a, %b: !b, %c: !c) {
  // expected-error @+1 {{the input dim must be a short constant}}
  %r = gk.composite "GatherDGradV2"(%a, %b, %c, %a) : (!a, !b, !c, !a) -> !a
  return
}

// -----

!a = tensor<4xi32>
!b = tensor<4x6xf32>
func.func @odd_inputs(%a: !a, %b: !b) {
  // expected-error @+1 {{it takes n index inputs and then n data inputs, not 3 in all}}
  %r = gk.composite "DynamicStitch"(%a, %a, %b) : (!a, !a, !b) -> !b
  return
}

// -----

!a = tensor<4x6xf32>
func.func @more_than_there_are(%a: !a) {
  // expected-error @+1 {{k is 7, but must lie between 0 and the last size of the shape [4, 6]}}
  %r = gk.composite "TopK"(%a) with {k = 7} : (!a) -> !a
  return
}

// -----

!a = tensor<5xi16>
func.func @narrow_indptr(%a: !a) {
  // expected-error @+1 {{the input indptr is int16, but must be int32 or int64}}
  %r = gk.composite "CSR2COO"(%a) with {nnz = 9} : (!a) -> tensor<9xi16>
  return
}

// -----

!a = tensor<9xi32>
func.func @negative_height(%a: !a) {
  // expected-error @+1 {{height is -1, but must not be negative}}
  %r = gk.composite "COO2CSR"(%a) with {height = -1} : (!a) -> !a
  return
}

// -----

!a = tensor<5xi32>
!b = tensor<9xi32>
!c = tensor<3x6xf32>
func.func @other_row_count(%a: !a, %b: !b, %c: !c) {
  // expected-error @+1 {{dense has shape [3, 6], but must be [4, C, ...]}}
  %r = gk.composite "CSRGather"(%a, %b, %c) : (!a, !b, !c) -> tensor<9xf32>
  return
}

// -----

!a = tensor<5xi32>
!b = tensor<9xi32>
!c = tensor<9xf32>
!d = tensor<4xf32>
func.func @dense_does_not_broadcast(%a: !a, %b: !b, %c: !c, %d: !d) {
  // expected-error @+1 {{dense has shape [4], which does not broadcast to dense_shape [4, 6]}}
  %r = gk.composite "CSRMul"(%a, %b, %c, %d) with {dense_shape = [4, 6]} : (!a, !b, !c, !d) -> !c
  return
}

// -----

!a = tensor<5xi32>
!b = tensor<9xi32>
!c = tensor<9xf32>
!d = tensor<6xf32>
func.func @indptr_misses_the_rows(%a: !a, %b: !b, %c: !c, %d: !d) {
  // expected-error @+1 {{indptr has shape [5], but dense_shape [5, 6] needs [6]}}
  %r = gk.composite "CSRDiv"(%a, %b, %c, %d) with {dense_shape = [5, 6]} : (!a, !b, !c, !d) -> !c
  return
}

// -----

!a = tensor<5xi32>
!b = tensor<9xi32>
!c = tensor<9xf32>
func.func @column_sums(%a: !a, %b: !b, %c: !c) {
  // expected-error @+1 {{the attr axis must name axis 1 only}}
  %r = gk.composite "CSRReduceSum"(%a, %b, %c) with {dense_shape = [4, 6], axis = 0}
      : (!a, !b, !c) -> tensor<1x6xf32>
  return
}

// -----

!a = tensor<5xi32>
!b = tensor<9xi32>
!c = tensor<9xf32>
!d = tensor<6x2xf32>
func.func @no_vector(%a: !a, %b: !b, %c: !c, %d: !d) {
  // expected-error @+1 {{dense has shape [6, 2], but a column vector needs [6, 1]}}
  %r = gk.composite "CSRMV"(%a, %b, %c, %d) : (!a, !b, !c, !d) -> tensor<4x2xf32>
  return
}

// -----

!a = tensor<5xi32>
!b = tensor<9xi64>
!c = tensor<9xf32>
!d = tensor<6x2xf32>
func.func @mixed_indices(%a: !a, %b: !b, %c: !c, %d: !d) {
  // expected-error @+1 {{input 1 (indices) is int64, but must be int32}}
  %r = gk.composite "CSRMM"(%a, %b, %c, %d) : (!a, !b, !c, !d) -> tensor<4x2xf32>
  return
}
