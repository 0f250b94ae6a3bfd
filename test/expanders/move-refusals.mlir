// What the ops that move elements refuse.

// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

!a = tensor<4x6xf32>
func.func @box_past_the_end(%a: !a) {
  // expected-error @+1 {{begin 2 and size 5 give no non-empty part of axis 1}}
  %r = gk.composite "Slice"(%a) with {begin = [1, 2], size = [3, 5]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @empty_box(%a: !a) {
  // expected-error @+1 {{begin 4 and size -1 give no non-empty part of axis 0}}
  %r = gk.composite "Slice"(%a) with {begin = [4, 0], size = [-1, 6]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @stride_of_zero(%a: !a) {
  // expected-error @+1 {{strides holds 0}}
  %r = gk.composite "StridedSlice"(%a) with {begin = [0], end = [4], strides = [0]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @too_many_subscripts(%a: !a) {
  // expected-error @+1 {{begin names 3 axes, but the shape [4, 6] has 2}}
  %r = gk.composite "StridedSlice"(%a)
      with {begin = [0, 0, 0], end = [1, 1, 1], strides = [1, 1, 1]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @index_outside(%a: !a) {
  // expected-error @+1 {{begin holds the index -5, which is outside axis 0}}
  %r = gk.composite "StridedSlice"(%a) with {begin = -5, end = 0, strides = 1, shrink_axis_mask = 1}
      : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @long_tail(%a: !a) {
  // expected-error @+1 {{tail holds 7, but must lie between 0 and the size 6}}
  %r = gk.composite "UnPadAkg"(%a) with {tail = [0, 7]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @unequal_parts(%a: !a) {
  // expected-error @+1 {{axis 1 of the shape [4, 6] does not divide into 4 equal outputs}}
  %r = gk.composite "Split"(%a) with {axis = 1, output_num = 4} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<3x6xf32>
func.func @value_misses_the_slice(%a: !a, %b: !b) {
  // expected-error @+1 {{the shape [3, 6] does not broadcast to [2, 6]}}
  %r = gk.composite "TensorCopySlices"(%a, %b) with {begin = [0], end = [4], strides = [2]}
      : (!a, !b) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<3x6xf32>
func.func @ragged_parts(%a: !a, %b: !b) {
  // expected-error @+1 {{input 1 has shape [3, 6], but joining input 0 along axis 1 needs [4, 6]}}
  %r = gk.composite "Concat"(%a, %b) with {axis = 1} : (!a, !b) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<4x6xf16>
func.func @mixed_types(%a: !a, %b: !b) {
  // expected-error @+1 {{the inputs mix float32 and float16}}
  %r = gk.composite "Stack"(%a, %b) : (!a, !b) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @few_multiples(%a: !a) {
  // expected-error @+1 {{multiples has 1 entries, but the shape [4, 6] needs at least 2}}
  %r = gk.composite "Tile"(%a) with {multiples = [2]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<3xi8>
func.func @changed_type(%a: !a, %b: !b) {
  // expected-error @+1 {{output 1 is int32, but must be int8}}
  %r:2 = gk.composite "IdentityN"(%a, %b) : (!a, !b) -> (!a, tensor<3xi32>)
  return
}

// -----

!a = tensor<4x6xf32>
func.func @narrow_shape(%a: !a) {
  // expected-error @+1 {{output 0 (shape) is int32, but must be int64}}
  %r = gk.composite "DynamicShape"(%a) : (!a) -> tensor<2xi32>
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<4xf32>
func.func @offsets_of_another_rank(%a: !a, %b: !b) {
  // expected-error @+1 {{input 1 has shape [4], but joining input 0 along axis 0 needs [4, 6]}}
  %r = gk.composite "ConcatOffset"(%a, %b) : (!a, !b) -> tensor<2x2xi64>
  return
}

// -----

!a = tensor<1xi32>
func.func @bounds_at_run_time(%a: !a) {
  // expected-error @+1 {{input 0 must carry a value}}
  %r = gk.composite "Range"(%a, %a, %a) : (!a, !a, !a) -> tensor<5xi32>
  return
}

// -----

!a = tensor<4x6xf32>
!b = tensor<1xf32>
func.func @float_classes(%a: !a, %b: !b) {
  // expected-error @+1 {{input 0 (indices) is float32, but must hold integers}}
  %r = gk.composite "OneHot"(%a, %b, %b) with {depth = 3} : (!a, !b, !b) -> tensor<4x6x3xf32>
  return
}

// -----

!a = tensor<4x6xf32>
func.func @negative_head(%a: !a) {
  // expected-error @+1 {{head must have a count from 0 up for each axis}}
  %r = gk.composite "PadAkg"(%a) with {head = [0, -1], tail = [0, 0]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @few_paddings(%a: !a) {
  // expected-error @+1 {{paddings has 2 numbers, but must have the shape [2, 2]}}
  %r = gk.composite "Pad"(%a) with {paddings = [[1, 1]]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @unknown_mode(%a: !a) {
  // expected-error @+1 {{mode is "EDGE", but must be "REFLECT" or "SYMMETRIC"}}
  %r = gk.composite "MirrorPad"(%a) with {paddings = [[1, 1], [0, 0]], mode = "EDGE"} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @margins_overlap(%a: !a) {
  // expected-error @+1 {{paddings takes 3 and 2 elements from axis 0}}
  %r = gk.composite "MirrorPadGrad"(%a) with {paddings = [[3, 2], [0, 0]]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @not_an_image(%a: !a) {
  // expected-error @+1 {{x has shape [4, 6], but must have rank 4}}
  %r = gk.composite "BatchToSpace"(%a) with {block_size = 2, crops = [[0, 0], [0, 0]]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @ragged_batch(%a: !a) {
  // expected-error @+1 {{the batch of the shape [4, 6] is no multiple of the 3 places in a block}}
  %r = gk.composite "BatchToSpaceND"(%a) with {block_shape = [3], crops = [[0, 0]]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @ragged_blocks(%a: !a) {
  // expected-error @+1 {{paddings gives the shape [4, 7], where 7 is no multiple of its block 4}}
  %r = gk.composite "SpaceToBatchND"(%a) with {block_shape = [4], paddings = [[1, 0]]} : (!a) -> !a
  return
}

// -----

!a = tensor<4x6xf32>
func.func @no_tiles(%a: !a) {
  // expected-error @+1 {{one must be FRACTAL_NZ}}
  %r = gk.composite "TransData"(%a) with {src_format = "NCHW", dst_format = "NHWC"} : (!a) -> !a
  return
}
