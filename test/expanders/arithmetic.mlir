// RUN: opweld-opt --gk-expand %s | FileCheck %s
// RUN: opweld-opt --gk-expand --mlir-print-debuginfo --mlir-print-local-scope %s \
// RUN:   | FileCheck %s --check-prefix=ORIGIN

// CHECK-LABEL: @add_n_sums_halves_in_f32
// CHECK: %[[AB:.*]] = gk.map add {{.*}} : tensor<8xf32>
// CHECK-NEXT: %[[ABC:.*]] = gk.map add %[[AB]], {{.*}} : tensor<8xf32>
// CHECK-NEXT: gk.map cast %[[ABC]] : (tensor<8xf32>) -> tensor<8xbf16>
func.func @add_n_sums_halves_in_f32(%x: tensor<8xbf16>) -> tensor<8xbf16> {
  %y = gk.composite "AddN"(%x, %x, %x)
      : (tensor<8xbf16>, tensor<8xbf16>, tensor<8xbf16>) -> tensor<8xbf16>
  return %y : tensor<8xbf16>
}

!a = tensor<?xf32, #gk.sizes<s0>>
!b = tensor<?xf32, #gk.sizes<s1>>

// CHECK-LABEL: @unequal_symbols_are_checked_at_run_time
// CHECK-SAME: gk.equal = #gk.sizes<s1, s0>}
// CHECK: %[[B:.*]] = gk.reshape %arg1
// CHECK: gk.map add %arg0, %[[B]]
func.func @unequal_symbols_are_checked_at_run_time(%a: !a, %b: !b) -> !a {
  %y = gk.composite "AddN"(%a, %b, %b) : (!a, !b, !b) -> !a
  return %y : !a
}

// CHECK-LABEL: @square
// CHECK-NEXT: gk.map mul %arg0, %arg0 : tensor<8xui8>
// ORIGIN: gk.map mul {{.*}} loc("op_desc[3]"("Square"))
func.func @square(%x: tensor<8xui8>) -> tensor<8xui8> {
  %y = gk.composite "Square"(%x) : (tensor<8xui8>) -> tensor<8xui8> loc("op_desc[3]"("Square"))
  return %y : tensor<8xui8>
}
