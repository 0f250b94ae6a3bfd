// RUN: opweld-opt --gk-fuse=merge=false --gk-place-results %s \
// RUN:   | FileCheck %s --implicit-check-not=gk.kernel

!x = tensor<8x8xf32>

// An update is no output, and a placeholder keeps its number.
// CHECK-LABEL: @outputs_updates_and_intermediates
// CHECK: gk.kernel 1 {{.*}}buffers = [#gk.buffer<workspace 0>]
// CHECK: gk.kernel 2 {{.*}}buffers = [#gk.buffer<output 1>]
// CHECK: gk.kernel 3 {{.*}}buffers = [#gk.buffer<input 1>]
func.func @outputs_updates_and_intermediates(%x: !x, %w: !x) -> (!x {gk.updates = 1}, !x, !x) {
  %a = gk.map exp %x : !x
  %y = gk.map neg %a : !x
  %new = gk.map add %w, %a : !x
  %unused = gk.placeholder : !x
  return %new, %unused, %y : !x, !x, !x
}

// CHECK-LABEL: @own_transpose_goes_through_a_copy
// CHECK: %[[T:.*]] = gk.kernel 1 {{.*}}buffers = [#gk.buffer<workspace 0>]
// CHECK: gk.kernel 2 map {{.*}}buffers = [#gk.buffer<input 0>]
// CHECK-SAME: #gk.cut<1, "it would overwrite elements of an input that it still has to read">
// CHECK-NEXT: gk.map copy %[[T]]
func.func @own_transpose_goes_through_a_copy(%w: !x) -> (!x {gk.updates = 0}) {
  %t = gk.transpose %w [1, 0] : !x to !x
  return %t : !x
}

// CHECK-LABEL: @later_reader_of_the_old_value
// CHECK: gk.kernel 1 {{.*}}buffers = [#gk.buffer<workspace 0>]
// CHECK: gk.kernel 2 {{.*}}buffers = [#gk.buffer<output 0>]
// CHECK: gk.kernel 3 map {{.*}}buffers = [#gk.buffer<input 0>]
// CHECK-SAME: #gk.cut<1, "a later kernel reads the old value of the updated input">
func.func @later_reader_of_the_old_value(%w: !x) -> (!x {gk.updates = 0}, !x) {
  %new = gk.map exp %w : !x
  %change = gk.map sub %new, %w : !x
  return %new, %change : !x, !x
}

// CHECK-LABEL: @a_swap_needs_one_copy
// CHECK: gk.kernel 1 {{.*}}buffers = [#gk.buffer<input 0>]
// CHECK: gk.kernel 2 {{.*}}buffers = [#gk.buffer<workspace 0>]
// CHECK: gk.kernel 3 {{.*}}buffers = [#gk.buffer<input 1>]
func.func @a_swap_needs_one_copy(%a: !x, %b: !x) -> (!x {gk.updates = 0}, !x {gk.updates = 1}) {
  return %b, %a : !x, !x
}

// CHECK-LABEL: @an_alias_and_an_unchanged_input_are_not_stored
// CHECK: gk.kernel 1 {{.*}}buffers = [#gk.buffer<input 0>]
func.func @an_alias_and_an_unchanged_input_are_not_stored(%a: !x, %b: !x)
    -> (!x {gk.alias = 0}, !x {gk.updates = 0}, !x {gk.updates = 1}) {
  %new = gk.map neg %a : !x
  return %new, %new, %b : !x, !x, !x
}
