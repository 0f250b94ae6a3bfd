// RUN: opweld-opt --split-input-file --verify-diagnostics %s

func.func @element_type() {
  // expected-error @+1 {{must be ranked tensor of floats or integers}}
  %0 = gk.placeholder : tensor<2xi4>
  return
}

// -----

func.func @unnamed_size() {
  // expected-error @+1 {{with a size for each '?'}}
  %0 = gk.placeholder : tensor<?xf32>
  return
}

// -----

func.func @size_syntax() {
  // expected-error @+1 {{expected a number, a symbol such as s0, floordiv, min or max}}
  %0 = gk.placeholder : tensor<?xf32, #gk.sizes<n>>
  return
}

// -----

func.func @sparse_constant() {
  // expected-error @+1 {{needs a dense value}}
  %0 = gk.constant sparse<[[0]], [1.0]> : tensor<2xf32>
  return
}

// -----

func.func @size_type() {
  // expected-error @+1 {{must give a tensor<i64>}}
  %0 = gk.size <3> : tensor<i32>
  return
}

// -----

!i = tensor<2x3xi64>
func.func @iota_type() {
  // expected-error @+1 {{must give a vector of i64}}
  %0 = gk.iota : !i
  return
}

// -----

!f = tensor<2x3xf32>
func.func @used_placeholder() {
  // expected-error @+1 {{has no contents, so it can only be returned}}
  %0 = gk.placeholder : !f
  %1 = gk.map neg %0 : !f
  return
}

// -----

!f = tensor<2x3xf32>
func.func @reshape_count(%f: !f) {
  // expected-error @+1 {{turns 6 elements into s0 * 2}}
  %0 = gk.reshape %f : !f to tensor<?x2xf32, #gk.sizes<s0>>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @broadcast_shape(%f: !f) {
  // expected-error @+1 {{cannot stretch [2, 3] to [4, 3]}}
  %0 = gk.broadcast %f : !f to tensor<4x3xf32>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @permutation(%f: !f) {
  // expected-error @+1 {{needs a permutation of 2 axes}}
  %0 = gk.transpose %f [0, 0] : !f to !f
  return
}

// -----

!f = tensor<2x3xf32>
func.func @transpose_shape(%f: !f) {
  // expected-error @+1 {{has a result of shape [2, 3], but its operands give [3, 2]}}
  %0 = gk.transpose %f [1, 0] : !f to !f
  return
}

// -----

!f = tensor<2x3xf32>
func.func @map_results(%f: !f) {
  // expected-error @+1 {{expected one result type}}
  %0 = gk.map neg %f : (!f) -> (!f, !f)
  return
}

// -----

!f = tensor<2x3xf32>
func.func @map_arity(%f: !f) {
  // expected-error @+1 {{add takes 2 operands, not 1}}
  %0 = gk.map add %f : !f
  return
}

// -----

!f = tensor<2x3xf32>
func.func @map_shape(%f: !f) {
  // expected-error @+1 {{has a result of shape [6], but its operands give [2, 3]}}
  %0 = gk.map neg %f : (!f) -> tensor<6xf32>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @select_condition(%f: !f) {
  // expected-error @+1 {{select needs a condition of i1}}
  %0 = gk.map select %f, %f, %f : !f
  return
}

// -----

!f = tensor<2x3xf32>
!h = tensor<2x3xf16>
func.func @mixed_types(%f: !f, %h: !h) {
  // expected-error @+1 {{add needs operands of one element type}}
  %0 = gk.map add %f, %h : (!f, !h) -> !f
  return
}

// -----

!i = tensor<2x3xi64>
func.func @map_domain(%i: !i) {
  // expected-error @+1 {{exp takes floating-point operands, not 'i64'}}
  %0 = gk.map exp %i : !i
  return
}

// -----

!f = tensor<2x3xf32>
func.func @predicate_result(%f: !f) {
  // expected-error @+1 {{lt gives 'i1', not 'f32'}}
  %0 = gk.map lt %f, %f : !f
  return
}

// -----

func.func @bitcast_width(%f: tensor<3xf32>) {
  // expected-error @+1 {{bitcast of 'f32' gives 32 bits, not 'i16'}}
  %0 = gk.map bitcast %f : (tensor<3xf32>) -> tensor<3xi16>
  return
}

// -----

!b = tensor<2x3xi1>
func.func @sum_of_booleans(%b: !b) {
  // expected-error @+1 {{takes only the max or min of booleans}}
  %0 = gk.reduce sum %b over [0] : !b to tensor<1x3xi1>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @reduce_axes(%f: !f) {
  // expected-error @+1 {{needs ascending axes below the rank 2}}
  %0 = gk.reduce sum %f over [1, 0] : !f to tensor<1x1xf32>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @reduce_shape(%f: !f) {
  // expected-error @+1 {{has a result of shape [3], but its operands give [1, 3]}}
  %0 = gk.reduce sum %f over [0] : !f to tensor<3xf32>
  return
}

// -----

!h = tensor<2x3xf16>
func.func @dot_type(%h: !h) {
  // expected-error @+1 {{takes integers, f32 or f64, not 'f16'}}
  %0 = gk.dot %h, %h over [0] : !h to tensor<1x3xf16>
  return
}

// -----

!f = tensor<2x3xf32>
func.func @formats(%f: !f) {
  // expected-error @+1 {{needs one format for each input}}
  %0 = gk.composite "ReLU"(%f) formats ["NCHW", "NCHW"] : (!f) -> !f
  return
}

// -----

!f = tensor<2x3xf32>
!h = tensor<2x3xf16>
func.func @yield_types(%f: !f) {
  // expected-error @+1 {{must end by yielding a value for each of its results}}
  %0 = gk.kernel 1 map -> !h {
    %1 = gk.map neg %f : !f
    gk.yield %1 : !f
  }
  return
}

// -----

!f = tensor<2x3xf32>
func.func @composite_in_kernel(%f: !f) {
  %0 = gk.kernel 1 map -> !f {
    // expected-error @+1 {{is no primitive, so it cannot be in a kernel}}
    %1 = gk.composite "ReLU"(%f) : (!f) -> !f
    gk.yield %1 : !f
  }
  return
}

// -----

!f = tensor<2x3xf32>
func.func @yield_argument(%f: !f) {
  // expected-error @+1 {{must yield values that it computes}}
  %0 = gk.kernel 1 map -> !f {
    gk.yield %f : !f
  }
  return
}

// -----

!f = tensor<2x3xf32>
func.func @buffer_count(%f: !f) {
  // expected-error @+1 {{needs one buffer for each result}}
  %0 = gk.kernel 1 map attributes {buffers = []} -> !f {
    %1 = gk.map neg %f : !f
    gk.yield %1 : !f
  }
  return
}
