// RUN: opweld-opt --gk-expand --gk-simplify %s | FileCheck %s --implicit-check-not=gk.transpose

!nz = tensor<3x2x16x16xf32>
!row = tensor<48xf32>
!blocks = tensor<2x3x4x5x16xf32>
!channels = tensor<1x3x1x1x16xf32>

// CHECK-LABEL: @a_row_of_tiles_is_two_stored_axes
// CHECK: gk.reduce max %arg0 over [0, 3]
// CHECK: gk.map pow {{.*}} : tensor<3x2x16x16xf32>
// CHECK: gk.reduce sum %{{.*}} over [0, 3]
func.func @a_row_of_tiles_is_two_stored_axes(%x: !nz) -> !nz {
  %y = gk.composite "Softmax"(%x) formats ["FRACTAL_NZ"] : (!nz) -> !nz
  return %y : !nz
}

// CHECK-LABEL: @a_bias_is_cut_into_tiles
// CHECK: gk.reshape %arg1 : tensor<48xf32> to tensor<3x1x1x16xf32>
// CHECK: gk.map add %arg0,
func.func @a_bias_is_cut_into_tiles(%x: !nz, %b: !row) -> !nz {
  %y = gk.composite "BiasAdd"(%x, %b) formats ["FRACTAL_NZ", "DefaultFormat"] : (!nz, !row) -> !nz
  return %y : !nz
}

// CHECK-LABEL: @channel_blocks_are_summed_as_stored
// CHECK: %[[SUM:.*]] = gk.reduce sum %arg0 over [0, 2, 3]
// CHECK: return %[[SUM]]
func.func @channel_blocks_are_summed_as_stored(%dy: !blocks) -> !channels {
  %y = gk.composite "BiasAddGrad"(%dy) formats ["NC1HWC0"] : (!blocks) -> !channels
  return %y : !channels
}
