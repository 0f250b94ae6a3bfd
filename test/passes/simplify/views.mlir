// RUN: opweld-opt --gk-simplify %s | FileCheck %s

// CHECK-LABEL: @reshapes_collapse
// CHECK-NEXT: %[[Y:.*]] = gk.reshape %arg0 : tensor<2x6xf32> to tensor<3x4xf32>
// CHECK-NEXT: return %[[Y]], %arg0
func.func @reshapes_collapse(%x: tensor<2x6xf32>) -> (tensor<3x4xf32>, tensor<2x6xf32>) {
  %flat = gk.reshape %x : tensor<2x6xf32> to tensor<12xf32>
  %y = gk.reshape %flat : tensor<12xf32> to tensor<3x4xf32>
  %back = gk.reshape %y : tensor<3x4xf32> to tensor<2x6xf32>
  return %y, %back : tensor<3x4xf32>, tensor<2x6xf32>
}

// CHECK-LABEL: @transposes_compose
// CHECK-NEXT: %[[Y:.*]] = gk.transpose %arg0 [1, 2, 0]
// CHECK-NEXT: return %[[Y]], %arg0
func.func @transposes_compose(%x: tensor<2x3x4xf32>) -> (tensor<3x4x2xf32>, tensor<2x3x4xf32>) {
  %a = gk.transpose %x [1, 0, 2] : tensor<2x3x4xf32> to tensor<3x2x4xf32>
  %y = gk.transpose %a [0, 2, 1] : tensor<3x2x4xf32> to tensor<3x4x2xf32>
  %back = gk.transpose %y [2, 0, 1] : tensor<3x4x2xf32> to tensor<2x3x4xf32>
  return %y, %back : tensor<3x4x2xf32>, tensor<2x3x4xf32>
}

// CHECK-LABEL: @views_that_move_only_axes_of_one_are_reshapes
// CHECK-NEXT: gk.reshape %arg0 : tensor<1x5xf32> to tensor<5x1xf32>
// CHECK-NEXT: gk.reshape %arg0 : tensor<1x5xf32> to tensor<1x1x5xf32>
func.func @views_that_move_only_axes_of_one_are_reshapes(%x: tensor<1x5xf32>)
    -> (tensor<5x1xf32>, tensor<1x1x5xf32>) {
  %a = gk.transpose %x [1, 0] : tensor<1x5xf32> to tensor<5x1xf32>
  %b = gk.broadcast %x : tensor<1x5xf32> to tensor<1x1x5xf32>
  return %a, %b : tensor<5x1xf32>, tensor<1x1x5xf32>
}

// CHECK-LABEL: @broadcasts_collapse
// CHECK-NEXT: gk.broadcast %arg0 : tensor<5xf32> to tensor<2x3x5xf32>
// CHECK-NEXT: return
func.func @broadcasts_collapse(%x: tensor<5xf32>) -> tensor<2x3x5xf32> {
  %a = gk.broadcast %x : tensor<5xf32> to tensor<3x5xf32>
  %b = gk.broadcast %a : tensor<3x5xf32> to tensor<2x3x5xf32>
  return %b : tensor<2x3x5xf32>
}

// CHECK-LABEL: @reducing_nothing_gives_the_identity
// CHECK-NEXT: gk.constant dense<0xFF800000> : tensor<f32>
// CHECK-NOT: gk.reduce
func.func @reducing_nothing_gives_the_identity(%x: tensor<3x0xf32>) -> tensor<3x1xf32> {
  %y = gk.reduce max %x over [1] : tensor<3x0xf32> to tensor<3x1xf32>
  return %y : tensor<3x1xf32>
}

// CHECK-LABEL: @reducing_one_element_gives_it
// CHECK-NEXT: return %arg0
func.func @reducing_one_element_gives_it(%x: tensor<3x1xf32>) -> tensor<3x1xf32> {
  %y = gk.reduce max %x over [1] : tensor<3x1xf32> to tensor<3x1xf32>
  return %y : tensor<3x1xf32>
}

// CHECK-LABEL: @slices_of_run_time_length_become_one
// CHECK-NEXT: %[[part:.*]] = gk.slice %arg0 from <2, 1, 0> along [1, 2] by [1, 1]
// CHECK-NEXT: return %[[part]]
func.func @slices_of_run_time_length_become_one(
    %cache: tensor<4x?x8xf32, #gk.sizes<s0>>, %length: tensor<?xf32, #gk.sizes<s1>>)
    -> tensor<?x8xf32, #gk.sizes<s1>> {
  %a = gk.slice %cache from <2, 0, 0> along [0, 1, 2] by [1, 1, 1]
      : tensor<4x?x8xf32, #gk.sizes<s0>> to tensor<1x?x8xf32, #gk.sizes<s0>>
  %b = gk.reshape %a : tensor<1x?x8xf32, #gk.sizes<s0>> to tensor<?x8xf32, #gk.sizes<s0>>
  %c = gk.slice %b from <1, 0> along [0, 1] by [1, 1]
      : tensor<?x8xf32, #gk.sizes<s0>> to tensor<?x8xf32, #gk.sizes<s1>>
  return %c : tensor<?x8xf32, #gk.sizes<s1>>
}

// CHECK-LABEL: @a_function_of_a_broadcast_is_computed_once
// CHECK: %[[Y:.*]] = gk.map div %arg0, %{{.*}} : tensor<8xf32>
// CHECK-NEXT: %[[ALL:.*]] = gk.broadcast %[[Y]] : tensor<8xf32> to tensor<7x8xf32>
// CHECK-NEXT: return %[[ALL]]
func.func @a_function_of_a_broadcast_is_computed_once(%x: tensor<8xf32>, %n: tensor<f32>)
    -> tensor<7x8xf32> {
  %a = gk.broadcast %x : tensor<8xf32> to tensor<7x8xf32>
  %b = gk.broadcast %n : tensor<f32> to tensor<7x8xf32>
  %y = gk.map div %a, %b : tensor<7x8xf32>
  return %y : tensor<7x8xf32>
}
