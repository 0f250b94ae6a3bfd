// Each registered name that is no kernel is refused with its reason.

// RUN: opweld-opt --gk-expand --split-input-file --verify-diagnostics %s

!a = tensor<4xf32>
func.func @pyfunc(%a: !a) {
  // expected-error @+1 {{PyFunc cannot be compiled: it calls the Python interpreter}}
  %r = gk.composite "PyFunc"(%a) : (!a) -> !a
  return
}

// -----

!a = tensor<4xf32>
func.func @pyexecute(%a: !a) {
  // expected-error @+1 {{PyExecute cannot be compiled: it calls the Python interpreter}}
  %r = gk.composite "PyExecute"(%a) : (!a) -> !a
  return
}

// -----

!a = tensor<4xf32>
func.func @bufferappend(%a: !a) {
  // expected-error @+1 {{BufferAppend cannot be compiled: it works on a replay buffer}}
  %r = gk.composite "BufferAppend"(%a) : (!a) -> !a
  return
}

// -----

!a = tensor<4xf32>
func.func @buffergetitem(%a: !a) {
  // expected-error @+1 {{BufferGetItem cannot be compiled: it works on a replay buffer}}
  %r = gk.composite "BufferGetItem"(%a) : (!a) -> !a
  return
}

// -----

!a = tensor<4xf32>
func.func @buffersample(%a: !a) {
  // expected-error @+1 {{BufferSample cannot be compiled: it works on a replay buffer}}
  %r = gk.composite "BufferSample"(%a) : (!a) -> !a
  return
}

// -----

!a = tensor<4xf32>
func.func @priorityreplaybufferpush(%a: !a) {
  // expected-error @+1 {{PriorityReplayBufferPush cannot be compiled: it works on a host}}
  %r = gk.composite "PriorityReplayBufferPush"(%a) : (!a) -> !a
  return
}

// -----

!a = tensor<4xf32>
func.func @priorityreplaybuffersample(%a: !a) {
  // expected-error @+1 {{PriorityReplayBufferSample cannot be compiled: it works on a host}}
  %r = gk.composite "PriorityReplayBufferSample"(%a) : (!a) -> !a
  return
}

// -----

!a = tensor<4xf32>
func.func @dropout(%a: !a) {
  // expected-error @+1 {{Dropout cannot be compiled: it draws random numbers}}
  %r = gk.composite "Dropout"(%a) : (!a) -> !a
  return
}

// -----

!a = tensor<4xf32>
func.func @sspaddmm(%a: !a) {
  // expected-error @+1 {{Sspaddmm cannot be compiled: the length of its result}}
  %r = gk.composite "Sspaddmm"(%a) : (!a) -> !a
  return
}
