// RUN: opweld-opt --gk-simplify --gk-fuse --gk-place-results --gk-assign-launches \
// RUN:   --gk-plan-workspace %s | FileCheck %s --implicit-check-not=gk.kernel

!cache = tensor<4x64x8xf32>
!layer = tensor<1x64x8xf32>
!new = tensor<1x2x8xf32>
!ids = tensor<1x2x8xi64>

// CHECK-LABEL: @written_back_through_a_view
// CHECK: gk.kernel 1 update {{.*}}buffers = [#gk.buffer<input 0>]
// CHECK: gk.map exp
// CHECK: gk.update %arg0 with %{{.*}} from <3, 0, 0> {{.*}} at %arg2 on 1 below <64>
func.func @written_back_through_a_view(%cache: !cache, %x: !new, %ids: !ids)
    -> (!cache {gk.updates = 0}) {
  %k = gk.map exp %x : !new
  %old = gk.slice %cache from <3, 0, 0> along [0, 1, 2] by [1, 1, 1] : !cache to !layer
  %new = gk.update %old with %k from <0, 0, 0> along [0, 1, 2] by [1, 1, 1] at %ids on 1 below <64>
      : (!layer, !new, !ids) -> !layer
  %all = gk.update %cache with %new from <3, 0, 0> along [0, 1, 2] by [1, 1, 1]
      : (!cache, !layer) -> !cache
  return %all : !cache
}

// CHECK-LABEL: @values_from_the_target_are_copied_first
// CHECK: gk.kernel 1 map {{.*}}buffers = [#gk.buffer<workspace 0>]{{.*}} -> tensor<1x2x8xf32>
// CHECK: gk.kernel 2 update {{.*}}buffers = [#gk.buffer<input 0>]
func.func @values_from_the_target_are_copied_first(%cache: !cache) -> (!cache {gk.updates = 0}) {
  %rows = gk.slice %cache from <0, 1, 0> along [0, 1, 2] by [1, 1, 1] : !cache to !new
  %all = gk.update %cache with %rows from <0, 0, 0> along [0, 1, 2] by [1, 1, 1]
      : (!cache, !new) -> !cache
  return %all : !cache
}

// CHECK-LABEL: @odd_rows_are_made_of_themselves_and_even_ones
// CHECK: gk.kernel 1 update {{.*}}buffers = [#gk.buffer<input 0>]
// CHECK: gk.map add
func.func @odd_rows_are_made_of_themselves_and_even_ones(%cache: !cache)
    -> (!cache {gk.updates = 0}) {
  %even = gk.slice %cache from <0, 0, 0> along [0, 1, 2] by [1, 2, 1] : !cache to !new
  %odd = gk.slice %cache from <0, 1, 0> along [0, 1, 2] by [1, 2, 1] : !cache to !new
  %sums = gk.map add %even, %odd : !new
  %all = gk.update %cache with %sums from <0, 1, 0> along [0, 1, 2] by [1, 2, 1]
      : (!cache, !new) -> !cache
  return %all : !cache
}

// CHECK-LABEL: @the_replaced_box_is_read_in_another_order
// CHECK: gk.kernel 1 map {{.*}}buffers = [#gk.buffer<workspace 0>]
// CHECK: gk.kernel 2 update {{.*}}buffers = [#gk.buffer<input 0>]
func.func @the_replaced_box_is_read_in_another_order(%cache: !cache) -> (!cache {gk.updates = 0}) {
  %rows = gk.slice %cache from <0, 0, 0> along [0, 1, 2] by [1, 1, 1] : !cache to !new
  %negated = gk.map neg %rows : !new
  %swapped = gk.slice %negated from <0, 1, 0> along [0, 1, 2] by [1, -1, 1] : !new to !new
  %all = gk.update %cache with %swapped from <0, 0, 0> along [0, 1, 2] by [1, 1, 1]
      : (!cache, !new) -> !cache
  return %all : !cache
}

// CHECK-LABEL: @a_view_is_assigned_to_itself
func.func @a_view_is_assigned_to_itself(%cache: !cache) -> (!cache {gk.updates = 0}) {
  %rows = gk.slice %cache from <1, 3, 0> along [0, 1, 2] by [1, 1, 1] : !cache to !new
  %all = gk.update %cache with %rows from <1, 3, 0> along [0, 1, 2] by [1, 1, 1]
      : (!cache, !new) -> !cache
  return %all : !cache
}

// CHECK-LABEL: @old_value_is_needed_afterwards
// CHECK: gk.kernel {{.*}}buffers = [#gk.buffer<workspace 0>]{{.*}}is still needed
// CHECK: gk.kernel 1 update {{.*}}buffers = [#gk.buffer<workspace 0>]
// CHECK: gk.kernel 2 map {{.*}}buffers = [#gk.buffer<output 0>]
// CHECK: gk.kernel {{.*}}buffers = [#gk.buffer<input 0>]{{.*}}launch = 3
func.func @old_value_is_needed_afterwards(%cache: !cache, %x: !new)
    -> (!cache, !cache {gk.updates = 0}) {
  %all = gk.update %cache with %x from <0, 0, 0> along [0, 1, 2] by [1, 1, 1]
      : (!cache, !new) -> !cache
  %change = gk.map sub %all, %cache : !cache
  return %change, %all : !cache, !cache
}

// CHECK-LABEL: @a_reader_of_the_old_value_stays_before_the_update
// CHECK: gk.kernel {{[0-9]}} map {{.*}}launch = 0{{.*}} -> tensor<1x2x8xf32>
// CHECK: gk.kernel {{[0-9]}} update {{.*}}buffers = [#gk.buffer<input 0>]{{.*}}launch = 1
// CHECK: gk.kernel {{.*}}buffers = [#gk.buffer<output 0>]
func.func @a_reader_of_the_old_value_stays_before_the_update(%cache: !cache, %x: !new)
    -> (!new, !cache {gk.updates = 0}) {
  %before = gk.slice %cache from <0, 0, 0> along [0, 1, 2] by [1, 1, 1] : !cache to !new
  %old = gk.map exp %before : !new
  %all = gk.update %cache with %x from <0, 0, 0> along [0, 1, 2] by [1, 1, 1]
      : (!cache, !new) -> !cache
  %after = gk.slice %all from <0, 1, 0> along [0, 1, 2] by [1, 1, 1] : !cache to !new
  %new = gk.map tanh %after : !new
  %y = gk.map add %old, %new : !new
  return %y, %all : !new, !cache
}

// CHECK-LABEL: @a_box_of_no_input_is_a_select
// CHECK: gk.kernel 1 map {{.*}}buffers = [#gk.buffer<output 0>]
// CHECK: gk.map select
func.func @a_box_of_no_input_is_a_select(%cache: !cache, %x: !new) -> !cache {
  %all = gk.update %cache with %x from <1, 5, 0> along [0, 1, 2] by [1, 1, 1]
      : (!cache, !new) -> !cache
  return %all : !cache
}

// CHECK-LABEL: @a_copy_is_updated_in_the_output
// CHECK: gk.kernel 1 map {{.*}}buffers = [#gk.buffer<output 0>]
// CHECK: gk.kernel 2 update {{.*}}buffers = [#gk.buffer<output 0>]
func.func @a_copy_is_updated_in_the_output(%cache: !cache, %x: !new, %ids: !ids) -> !cache {
  %all = gk.update %cache with %x from <1, 0, 0> along [0, 1, 2] by [1, 1, 1] at %ids on 1 below <64>
      : (!cache, !new, !ids) -> !cache
  return %all : !cache
}

// The second check repeats the first.
// CHECK-LABEL: @an_update_waits_for_a_check
// CHECK-NOT: second
// CHECK: gk.kernel {{.*}}buffers = [#gk.buffer<workspace 0>]{{.*}}launch = 0
// CHECK: gk.kernel {{.*}}buffers = [#gk.buffer<input 0>]{{.*}}launch = 1
func.func @an_update_waits_for_a_check(%x: tensor<f32>)
    -> (tensor<f32> {gk.updates = 0}, tensor<i1> {gk.fails = "first"},
        tensor<i1> {gk.fails = "second"}) {
  %new = gk.map neg %x : tensor<f32>
  %bad = gk.map is_nan %x : (tensor<f32>) -> tensor<i1>
  return %new, %bad, %bad : tensor<f32>, tensor<i1>, tensor<i1>
}
