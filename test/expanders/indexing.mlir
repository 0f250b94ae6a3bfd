// RUN: opweld-opt --gk-expand %s | FileCheck %s

// CHECK-LABEL: @a_product_of_halves_is_one_dot_in_float32
// CHECK: gk.map cast %arg0 : (tensor<2x3xf16>) -> tensor<2x3xf32>
// CHECK: gk.dot %{{.*}} over [2] : tensor<2x5x3xf32> to tensor<2x5x1xf32>
func.func @a_product_of_halves_is_one_dot_in_float32(%a: tensor<2x3xf16>, %b: tensor<3x5xf16>) {
  %y = gk.composite "MatMul"(%a, %b) : (tensor<2x3xf16>, tensor<3x5xf16>) -> tensor<2x5xf16>
  return
}

!tiles = tensor<2x2x16x16xf32>

// CHECK-LABEL: @a_tiled_product_is_computed_in_stored_order
// CHECK: gk.dot %{{.*}} over [4] : tensor<2x2x16x16x32xf32> to
func.func @a_tiled_product_is_computed_in_stored_order(%a: !tiles) {
  %y = gk.composite "MatMul"(%a, %a) formats ["FRACTAL_NZ", "FRACTAL_NZ"]
      : (!tiles, !tiles) -> !tiles
  return
}

!image = tensor<1x4x7x7xf16>
!filters = tensor<6x2x3x3xf16>

// CHECK-LABEL: @a_convolution_slides_windows_over_the_padded_image
// CHECK: gk.pad {{.*}} to tensor<1x4x9x7xf16>
// CHECK: gk.slice {{.*}} along [0, 1, 3, 4, 3, 4, 2] by [1, 1, 2, 2, 1, 1, 1]
// CHECK: gk.dot %{{.*}} over [5, 6, 7] {gk.image} : tensor<1x2x3x4x3x3x3x2xf32> to
func.func @a_convolution_slides_windows_over_the_padded_image(%x: !image, %w: !filters) {
  %y = gk.composite "Conv2D"(%x, %w) with {groups = 2, stride = 2, pad_list = [1, 1, 0, 0]}
      : (!image, !filters) -> tensor<1x6x4x3xf16>
  return
}

!half = tensor<3xf16>

// CHECK-LABEL: @many_parts_join_in_a_tree_and_keep_their_type
// CHECK-NOT: cast
// CHECK: gk.concat %{{.*}} along 0 : (tensor<1x3xf16>, tensor<1x3xf16>) -> tensor<2x3xf16>
// CHECK-NEXT: gk.concat {{.*}} tensor<2x3xf16>) -> tensor<5x3xf16>
// CHECK-NEXT: return
func.func @many_parts_join_in_a_tree_and_keep_their_type(%x: !half) {
  %y = gk.composite "Stack"(%x, %x, %x, %x, %x)
      : (!half, !half, !half, !half, !half) -> tensor<5x3xf16>
  return
}

!indptr = tensor<5xi32>
!indices = tensor<9xi32>
!values = tensor<9xf32>

// CHECK-LABEL: @a_sparse_product_never_finds_the_row_of_an_element
// CHECK-NOT: gk.scan
// CHECK: %[[X:.*]] = gk.gather %arg3
// CHECK: %[[TERMS:.*]] = gk.map mul %{{.*}}, %[[X]]
// CHECK: gk.segment_sum %[[TERMS]]
func.func @a_sparse_product_never_finds_the_row_of_an_element(
    %p: !indptr, %i: !indices, %v: !values, %x: tensor<6x1xf32>) {
  %y = gk.composite "CSRMV"(%p, %i, %v, %x)
      : (!indptr, !indices, !values, tensor<6x1xf32>) -> tensor<4x1xf32>
  return
}

// CHECK-LABEL: @nor_does_scaling_the_columns
// CHECK-NOT: gk.scan
// CHECK: return
func.func @nor_does_scaling_the_columns(%p: !indptr, %i: !indices, %v: !values, %x: tensor<6xf32>) {
  %y = gk.composite "CSRMul"(%p, %i, %v, %x) with {dense_shape = [4, 6]}
      : (!indptr, !indices, !values, tensor<6xf32>) -> !values
  return
}
