// RUN: opweld-opt --gk-fuse=merge=false --gk-place-results --gk-assign-launches --gk-plan-workspace %s \
// RUN:   | FileCheck %s

!x = tensor<25xf32>

// 100 bytes take two cache lines.
// CHECK-LABEL: @a_chain_takes_turns_in_two_slots
// CHECK-SAME: gk.workspace = #gk.size<256>
// CHECK: #gk.buffer<workspace 0>
// CHECK: #gk.buffer<workspace 128>
// CHECK: #gk.buffer<workspace 0>
// CHECK: #gk.buffer<output 0>
func.func @a_chain_takes_turns_in_two_slots(%x: !x) -> !x {
  %a = gk.map exp %x : !x
  %b = gk.map exp %a : !x
  %c = gk.map exp %b : !x
  %d = gk.map exp %c : !x
  return %d : !x
}

// CHECK-LABEL: @a_buffer_lives_until_its_last_reader
// CHECK-SAME: gk.workspace = #gk.size<384>
func.func @a_buffer_lives_until_its_last_reader(%x: !x) -> !x {
  %a = gk.map exp %x : !x
  %b = gk.map exp %a : !x
  %c = gk.map exp %b : !x
  %d = gk.map add %a, %c : !x
  return %d : !x
}

!narrow = tensor<?x16xf32, #gk.sizes<s0>>
!wide = tensor<?x16xf64, #gk.sizes<s0>>

// CHECK-LABEL: @a_slot_of_run_time_size_grows
// CHECK-SAME: gk.workspace = #gk.size<s0 * 192>
// CHECK: #gk.buffer<workspace 0>
// CHECK: #gk.buffer<workspace s0 * 128>
// CHECK: #gk.buffer<workspace 0>
func.func @a_slot_of_run_time_size_grows(%x: !narrow) -> !wide {
  %a = gk.map exp %x : !narrow
  %b = gk.map exp %a : !narrow
  %c = gk.map cast %b : (!narrow) -> !wide
  %d = gk.map exp %c : !wide
  return %d : !wide
}

// 64 blocks of rows, with 768 floats for each.
// CHECK-LABEL: @partial_results
// CHECK-SAME: gk.workspace = #gk.size<196608>
// CHECK: gk.kernel 1 column {{.*}}partials = #gk.size<0>
func.func @partial_results(%x: tensor<4096x768xf32>) -> tensor<1x768xf32> {
  %s = gk.reduce sum %x over [0] : tensor<4096x768xf32> to tensor<1x768xf32>
  return %s : tensor<1x768xf32>
}
