// RUN: opweld-opt --gk-assign-launches --verify-diagnostics %s

!x = tensor<4xf32>

// expected-error @+1 {{kernels that update inputs in place wait for each other}}
func.func @swap_in_place(%a: !x, %b: !x) -> (!x {gk.updates = 0}, !x {gk.updates = 1}) {
  %0 = gk.kernel 1 map attributes {buffers = [#gk.buffer<input 0>]} -> !x {
    %y = gk.map copy %b : !x
    gk.yield %y : !x
  }
  %1 = gk.kernel 2 map attributes {buffers = [#gk.buffer<input 1>]} -> !x {
    %y = gk.map copy %a : !x
    gk.yield %y : !x
  }
  return %0, %1 : !x, !x
}
