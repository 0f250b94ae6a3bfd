// What resizing and grid sampling refuse.

// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

!a = tensor<2x4xi32>
func.func @integers_are_not_interpolated(%a: !a) {
  // expected-error @+1 {{x is int32, but only floats are interpolated}}
  %r = gk.composite "Resize"(%a) with {mode = "linear"} : (!a) -> tensor<2x8xi32>
  return
}

// -----

!a = tensor<2x4xf32>
func.func @another_axis_changes(%a: !a) {
  // expected-error @+1 {{a size that changes only along axes needs [3, 8]}}
  %r = gk.composite "Resize"(%a) with {axes = [1]} : (!a) -> tensor<3x8xf32>
  return
}

// -----

!a = tensor<2x0xf32>
func.func @no_pixels(%a: !a) {
  // expected-error @+1 {{axis 1 has no pixel to read}}
  %r = gk.composite "Resize"(%a) : (!a) -> tensor<2x8xf32>
  return
}

// -----

!a = tensor<1x2x4x4xf32>
func.func @both_alignments(%a: !a) {
  // expected-error @+1 {{align_corners and half_pixel_centers cannot both be true}}
  %r = gk.composite "ResizeBilinear"(%a) with {align_corners = true, half_pixel_centers = true}
      : (!a) -> !a
  return
}

// -----

!a = tensor<1x2x4x4xf32>
func.func @too_many_coordinates(%a: !a) {
  // expected-error @+1 {{grid has shape [1, 2, 4, 4], but x [1, 2, 4, 4] needs [1, 2, 4, 2]}}
  %r = gk.composite "GridSampler"(%a, %a) : (!a, !a) -> !a
  return
}
