// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

!q = tensor<3x5x8xf32>
!k = tensor<2x7x8xf32>
func.func @heads_share_keys_evenly(%q: !q, %k: !k) {
  // expected-error @+1 {{query has 3 heads, which is no multiple of the 2 of key}}
  %r = gk.composite "ScaledDotProductAttention"(%q, %k, %k) : (!q, !k, !k) -> !q
  return
}

// -----

!q = tensor<5x8xf32>
func.func @a_mask_is_not_of_integers(%q: !q, %m: tensor<5x5xi32>) {
  // expected-error @+1 {{input 3 (mask) is int32, but must be bool or floating-point}}
  %r = gk.composite "ScaledDotProductAttention"(%q, %q, %q, %m) : (!q, !q, !q, tensor<5x5xi32>) -> !q
  return
}

// -----

!q = tensor<5x8xf32>
!m = tensor<2x5x5xf32>
func.func @a_mask_adds_no_axis(%q: !q, %m: !m) {
  // expected-error @+1 {{the shape [2, 5, 5] does not broadcast to [5, 5]}}
  %r = gk.composite "ScaledDotProductAttention"(%q, %q, %q, %m) : (!q, !q, !q, !m) -> !q
  return
}

// -----

!x = tensor<5x7xf32>
func.func @a_rotation_takes_pairs(%x: !x) {
  // expected-error @+1 {{x has shape [5, 7], but its last size must be even}}
  %r = gk.composite "RotaryPositionEmbedding"(%x, %x, %x) : (!x, !x, !x) -> !x
  return
}

// -----

!x = tensor<5x8xf32>
func.func @angles_fit_the_pairs(%x: !x, %a: tensor<5x3xf32>) {
  // expected-error @+1 {{cos or sin has shape [5, 3], but x [5, 8] needs [5, 8]}}
  %r = gk.composite "RotaryPositionEmbedding"(%x, %a, %a) : (!x, tensor<5x3xf32>, tensor<5x3xf32>) -> !x
  return
}

// -----

!x = tensor<5xf32>
func.func @codes_are_integers(%x: !x) {
  // expected-error @+1 {{input 2 (zero_point) is float32, but must be an integer}}
  %r = gk.composite "QuantizeLinear"(%x, %x, %x) : (!x, !x, !x) -> !x
  return
}
