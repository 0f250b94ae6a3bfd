// RUN: opweld-opt --gk-emit-cpu --split-input-file --verify-diagnostics %s

// expected-error @+1 {{expected one graph with a planned workspace}}
module {
  func.func @not_planned(%x: tensor<4xf32>) -> tensor<4xf32> {
    return %x : tensor<4xf32>
  }
}

// -----

!x = tensor<4x4xf32>
func.func @no_reduction(%x: !x) -> !x attributes {gk.workspace = #gk.size<0>} {
  // expected-error @+1 {{kernel 1 cannot be scheduled: its reductions do not suit the row schedule}}
  %0 = gk.kernel 1 row attributes {buffers = [#gk.buffer<output 0>], launch = 0} -> !x {
    %y = gk.map neg %x : !x
    gk.yield %y : !x
  }
  return %0 : !x
}

// -----

!x = tensor<4x4xf32>
func.func @nothing_to_transpose(%x: !x) -> !x attributes {gk.workspace = #gk.size<0>} {
  // expected-error @+1 {{all operands agree on the contiguous axis}}
  %0 = gk.kernel 1 transpose attributes {buffers = [#gk.buffer<output 0>], launch = 0} -> !x {
    %y = gk.map neg %x : !x
    gk.yield %y : !x
  }
  return %0 : !x
}

// -----

!x = tensor<4x4xf32>
func.func @unknown_schedule(%x: !x) -> !x attributes {gk.workspace = #gk.size<0>} {
  // expected-error @+1 {{kernel 1 cannot be scheduled: the cpu has no diagonal schedule}}
  %0 = gk.kernel 1 diagonal attributes {buffers = [#gk.buffer<output 0>], launch = 0} -> !x {
    %y = gk.map neg %x : !x
    gk.yield %y : !x
  }
  return %0 : !x
}
