// RUN: opweld-opt --gk-fuse=merge=false --gk-place-results --gk-assign-launches %s | FileCheck %s
// RUN: opweld-opt --gk-fuse=merge=false --gk-place-results --gk-assign-launches=share=false %s \
// RUN:   | FileCheck %s --check-prefix=APART

!x = tensor<1000000xf32>
!one = tensor<1xf32>

// CHECK-LABEL: @independent_kernels_share_the_earliest_launch
// CHECK: gk.kernel 1 {{.*}}launch = 0
// CHECK: gk.kernel 3 {{.*}}launch = 0
// CHECK: gk.kernel 2 {{.*}}launch = 1
// APART-LABEL: @independent_kernels_share_the_earliest_launch
// APART: launch = 0
// APART: launch = 1
// APART: launch = 2
func.func @independent_kernels_share_the_earliest_launch(%x: !x, %y: !one) -> (!x, !one) {
  %a = gk.map exp %x : !x
  %b = gk.map neg %a : !x
  %c = gk.map neg %y : !one
  return %b, %c : !x, !one
}

// CHECK-LABEL: @a_combining_step_takes_the_next_launch
// CHECK: gk.kernel 1 split {{.*}}launch = 0
// CHECK: gk.kernel 2 map {{.*}}launch = 2
func.func @a_combining_step_takes_the_next_launch(%x: !x) -> !one {
  %s = gk.reduce sum %x over [0] : !x to !one
  %y = gk.map sqrt %s : !one
  return %y : !one
}

// CHECK-LABEL: @an_update_waits_for_the_readers_of_the_old_value
// CHECK: gk.kernel 2 {{.*}}buffers = [#gk.buffer<output 0>], {{.*}}launch = 0
// CHECK: gk.kernel 1 {{.*}}buffers = [#gk.buffer<input 0>], launch = 1
func.func @an_update_waits_for_the_readers_of_the_old_value(%w: !x) -> (!x {gk.updates = 0}, !x) {
  %new = gk.map neg %w : !x
  %y = gk.map exp %w : !x
  return %new, %y : !x, !x
}

// CHECK-LABEL: @a_large_intermediate_of_arguments_is_made_just_in_time
// CHECK: gk.kernel 2 {{.*}}launch = 0
// CHECK: gk.kernel 1 {{.*}}launch = 1
// CHECK: gk.kernel 3 {{.*}}launch = 1
// CHECK: gk.kernel 4 {{.*}}launch = 2
func.func @a_large_intermediate_of_arguments_is_made_just_in_time(%x: !x, %w: !x) -> !x {
  %late = gk.map neg %w : !x
  %a = gk.map exp %x : !x
  %b = gk.map abs %a : !x
  %y = gk.map mul %b, %late : !x
  return %y : !x
}
