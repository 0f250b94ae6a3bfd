// RUN: opweld-opt --split-input-file --verify-diagnostics %s

!t = tensor<4xf32>
func.func @main(%x: !t) -> !t {
  %y = gk.kernel 1 stages -> !t {
    %a = gk.map neg %x : !t
    %b = gk.stage map %a : !t
    // expected-error @+1 {{uses a value that its own stage does not compute}}
    %c = gk.map add %a, %b : !t
    %d = gk.stage map %c : !t
    gk.yield %d : !t
  }
  return %y : !t
}

// -----

!t = tensor<4xf32>
func.func @main(%x: !t) -> !t {
  // expected-error @+1 {{must have at least two stages}}
  %y = gk.kernel 1 stages -> !t {
    %a = gk.map neg %x : !t
    %b = gk.stage map %a : !t
    gk.yield %b : !t
  }
  return %y : !t
}

// -----

!t = tensor<4xf32>
func.func @main(%x: !t) -> !t {
  // expected-error @+1 {{has stages, so its schedule must be stages}}
  %y = gk.kernel 1 map -> !t {
    %a = gk.map neg %x : !t
    %b = gk.stage map %a : !t
    gk.yield %b : !t
  }
  return %y : !t
}
