// RUN: opweld-opt --split-input-file --verify-diagnostics %s

!f = tensor<2x3xf32>
func.func @slice_lists(%f: !f) {
  // expected-error @+1 {{needs an offset for each source axis, and a source axis and a step}}
  %0 = gk.slice %f from <0, 0> along [2] by [1] : !f to tensor<2xf32>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @slice_past_the_end(%f: !f) {
  // expected-error @+1 {{leaves its source along axis 1}}
  %0 = gk.slice %f from <0, 1> along [1] by [2] : !f to tensor<2xf32>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @slice_before_the_start(%f: !f) {
  // expected-error @+1 {{leaves its source along axis 0}}
  %0 = gk.slice %f from <0, 0> along [0] by [-1] : !f to tensor<2xf32>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @pad_lists(%f: !f) {
  // expected-error @+1 {{needs an offset and a result axis for each source axis}}
  %0 = gk.pad %f at <0> in (0.0 : f32) : !f to !f
  return
}

// -----

!f = tensor<2x3xf32>
func.func @pad_room(%f: !f) {
  // expected-error @+1 {{has no room for its source along axis 1}}
  %0 = gk.pad %f at <0, 2> in (0.0 : f32) : !f to tensor<2x4xf32>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @pad_fill(%f: !f) {
  // expected-error @+1 {{needs a fill value of its element type}}
  %0 = gk.pad %f at <0, 0> in (0.0 : f64) : !f to !f
  return
}

// -----

!f = tensor<2x3xf32>
func.func @concat_count(%f: !f) {
  // expected-error @+1 {{takes at most 8 operands}}
  %0 = gk.concat %f, %f, %f, %f, %f, %f, %f, %f, %f along 0
      : (!f, !f, !f, !f, !f, !f, !f, !f, !f) -> tensor<18x3xf32>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @concat_axis(%f: !f) {
  // expected-error @+1 {{needs an axis below the rank 2}}
  %0 = gk.concat %f, %f along 2 : (!f, !f) -> !f
  return
}

// -----

!f = tensor<2x3xf32>
func.func @concat_other_axes(%f: !f) {
  // expected-error @+1 {{needs [2, 3] and [4, 4] to differ only along axis 0}}
  %0 = gk.concat %f, %f along 0 : (!f, !f) -> tensor<4x4xf32>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @concat_total(%f: !f) {
  // expected-error @+1 {{gives 4 elements along axis 0}}
  %0 = gk.concat %f, %f along 0 : (!f, !f) -> tensor<5x3xf32>
  return
}

// -----

!f = tensor<2x3xf32>
!i = tensor<2x3xi64>
func.func @gather_indices(%f: !f, %i: !i) {
  // expected-error @+1 {{needs indices of i64 with the shape [2, 5]}}
  %0 = gk.gather %f at %i along 1 : (!f, !i) -> tensor<2x5xf32>
  return
}

// -----

!f = tensor<2x3xf32>
!i = tensor<2x3xi64>
!h = tensor<2x3xf16>
func.func @gather_type(%f: !f, %i: !i) {
  // expected-error @+1 {{gives elements of 'f32'}}
  %0 = gk.gather %f at %i along 1 : (!f, !i) -> !h
  return
}

// -----

!b = tensor<2x3xi1>
func.func @scan_type(%b: !b) {
  // expected-error @+1 {{takes integer or floating-point elements, not 'i1'}}
  %0 = gk.scan %b along 0 : !b
  return
}

// -----

func.func @logarithmic_product(%f: tensor<3xf32>) {
  // expected-error @+1 {{can be logarithmic only as a sum}}
  %0 = gk.scan prod %f along 0 logarithmic : tensor<3xf32>
  return
}

// -----

func.func @logarithms_of_integers(%i: tensor<3xi32>) {
  // expected-error @+1 {{takes floating-point elements, not 'i32'}}
  %0 = gk.scan %i along 0 logarithmic : tensor<3xi32>
  return
}

// -----

!f = tensor<2x3xf32>
!v = tensor<4xi64>
func.func @scatter_indices(%f: !f, %v: !v) {
  // expected-error @+1 {{needs indices of i64 with the shape [2, 3]}}
  %0 = gk.scatter sum %f at %v along 0 : (!f, !v) -> !f
  return
}

// -----

!f = tensor<2x3xf32>
!v = tensor<4xi64>
func.func @segment_bounds(%f: !f, %v: !v) {
  // expected-error @+1 {{needs indices of i64 with the shape [2]}}
  %0 = gk.segment_sum %f from %v to %v along 0 : (!f, !v, !v) -> !f
  return
}

// -----

!f = tensor<2x3xf32>
func.func @top_k_count(%f: !f) {
  // expected-error @+1 {{cannot pick more elements than there are}}
  %0 = gk.top_k %f : !f to tensor<2x4xi64>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @top_k_type(%f: !f) {
  // expected-error @+1 {{needs indices of i64 with the shape [2, 3]}}
  %0 = gk.top_k %f : !f to !f
  return
}

// -----

func.func @too_few_panels(%panels: tensor<2x5x16xf32>) {
  // expected-error @+1 {{cannot find [33, 5] in the panels [2, 5, 16]}}
  %0 = gk.unpack %panels : tensor<2x5x16xf32> to tensor<33x5xf32>
  return
}
