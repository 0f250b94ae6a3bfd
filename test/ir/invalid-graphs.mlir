// What a whole graph must satisfy. The fuser checks it first.

// RUN: opweld-opt --gk-fuse --split-input-file --verify-diagnostics %s

// expected-error @+1 {{a graph must be a single block}}
func.func private @declaration()

// -----

func.func @foreign_op() {
  // expected-error @+1 {{a graph holds only ops of the gk dialect}}
  func.call @foreign_op() : () -> ()
  return
}

// -----

// expected-error @+1 {{gk.equal must list pairs of sizes}}
func.func @odd_list() attributes {gk.equal = #gk.sizes<1>} {
  return
}

// -----

// expected-error @+1 {{argument 0 has type 'f32', but must be a ranked tensor}}
func.func @scalar(%x: f32) {
  return
}

// -----

!x = tensor<4xf32>
// expected-error @+1 {{argument 0 needs one stride for each axis}}
func.func @strides(%x: !x {gk.strides = #gk.sizes<1, 1>}) {
  return
}

// -----

!x = tensor<4xf32>
// expected-error @+1 {{result 0 must update an argument of its type}}
func.func @no_target(%x: !x) -> (!x {gk.updates = 1}) {
  return %x : !x
}

// -----

!x = tensor<4xf32>
// expected-error @+1 {{argument 0 has strides and cannot be updated}}
func.func @strided_target(%x: !x {gk.strides = #gk.sizes<2>}) -> (!x {gk.updates = 0}) {
  return %x : !x
}

// -----

!x = tensor<4xf32>
// expected-error @+1 {{argument 0 is updated twice}}
func.func @twice(%x: !x) -> (!x {gk.updates = 0}, !x {gk.updates = 0}) {
  return %x, %x : !x, !x
}

// -----

!x = tensor<4xf32>
// expected-error @+1 {{result 0 must alias an updated argument with the same elements}}
func.func @alias(%x: !x) -> (!x {gk.alias = 0}) {
  return %x : !x
}

// -----

// expected-error @+1 {{no argument has s0 as a size or stride}}
func.func @unbound(%x: tensor<?xf32, #gk.sizes<s0 * 2>>) {
  return
}

// -----

// expected-error @+1 {{no argument has s0 as a size or stride}}
func.func @unbound_offset(%x: tensor<8xf32>) {
  %0 = gk.slice %x from <s0> along [0] by [1] : tensor<8xf32> to tensor<2xf32>
  return
}

// -----

// expected-error @+1 {{argument 0 is a size n, so it must be row-major i64 of shape [n, 0]}}
func.func @size_with_elements(%n: tensor<3xi64> {gk.is_size}) {
  return
}

// -----

// expected-error @+1 {{result 0 is a check, so it must be one i1 and nothing else}}
func.func @check_of_many(%x: tensor<3xi1>) -> (tensor<3xi1> {gk.fails = "no"}) {
  return %x : tensor<3xi1>
}

// -----

func.func @update_outside(%x: tensor<8xf32>, %v: tensor<3xf32>) {
  // expected-error @+1 {{leaves its source along axis 0}}
  %0 = gk.update %x with %v from <6> along [0] by [1] : (tensor<8xf32>, tensor<3xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @update_twice(%x: tensor<8xf32>, %v: tensor<3xf32>) {
  // expected-error @+1 {{may reach an element twice along axis 0}}
  %0 = gk.update %x with %v from <0> along [0] by [0] : (tensor<8xf32>, tensor<3xf32>) -> tensor<8xf32>
  return
}
