// RUN: opweld-opt --split-input-file --gk-prepare %s | FileCheck %s

!v = tensor<8xf32>

// CHECK-LABEL: @scale(
// CHECK-SAME: %[[KEPT:[^ ]*]]: tensor<8xf32> {gk.parameter, gk.prepared})
// CHECK-NEXT: gk.map mul %arg0, %[[KEPT]]
// CHECK-NEXT: return
// CHECK: @scale_preparation(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT: gk.map rsqrt %arg1
// CHECK-NEXT: gk.map mul %arg0
func.func @scale(%x: !v, %gamma: !v {gk.parameter}, %variance: !v {gk.parameter}) -> !v {
  %r = gk.map rsqrt %variance : !v
  %s = gk.map mul %gamma, %r : !v
  %y = gk.map mul %x, %s : !v
  return %y : !v
}

// -----

!m = tensor<256x256xf32>

// CHECK-LABEL: @narrow_weights_stay_narrow(
// CHECK: gk.map cast %arg1
// CHECK: @narrow_weights_stay_narrow_preparation({{.*}}) -> tensor<256xf32>
// CHECK-NEXT: gk.map exp
// CHECK-NEXT: return
func.func @narrow_weights_stay_narrow(%x: !m, %w: tensor<256x256xi8> {gk.parameter},
                                      %s: tensor<256xf32> {gk.parameter}) -> !m {
  %wide = gk.map cast %w : (tensor<256x256xi8>) -> !m
  %e = gk.map exp %s : tensor<256xf32>
  %b = gk.broadcast %e : tensor<256xf32> to !m
  %scaled = gk.map mul %wide, %b : !m
  %y = gk.map mul %x, %scaled : !m
  return %y : !m
}

// -----

!m = tensor<256x256xf32>

// CHECK-LABEL: @a_table_is_kept_but_no_broadcast(
// CHECK-NOT: gk.map cos
// CHECK: gk.map exp
// CHECK: @a_table_is_kept_but_no_broadcast_preparation({{.*}}) -> tensor<256x256xf32>
// CHECK-NOT: gk.map exp
// CHECK: gk.map cos
func.func @a_table_is_kept_but_no_broadcast(%x: !m, %f: tensor<256xf32> {gk.parameter}) -> !m {
  %rows = gk.broadcast %f : tensor<256xf32> to !m
  %columns = gk.transpose %rows [1, 0] : !m to !m
  %angles = gk.map mul %rows, %columns : !m
  %table = gk.map cos %angles : !m
  %repeated = gk.map exp %rows : !m
  %y = gk.map fma %x, %table, %repeated : !m
  return %y : !m
}

// -----

!v = tensor<8xf32>

// CHECK-LABEL: @equal_copies_are_made_once(
// CHECK: @equal_copies_are_made_once_preparation({{.*}}) -> tensor<8xf32> {
func.func @equal_copies_are_made_once(%x: !v, %w: !v {gk.parameter}) -> !v {
  %a = gk.map copy %w : !v
  %b = gk.map copy %w : !v
  %y = gk.map fma %x, %a, %b : !v
  return %y : !v
}
