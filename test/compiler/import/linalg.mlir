// RUN: opweld-opt %s --split-input-file --gk-import --gk-simplify | FileCheck %s

// The op ties both sizes together, and a zero in `outs` is not added.
// CHECK-LABEL: @column_sums(%arg0: tensor<?x8xf32, #gk.sizes<s0>>, %arg1: tensor<?x8xf32, #gk.sizes<s0>>)
// CHECK-NEXT: gk.map mul %arg0, %arg1
// CHECK-NEXT: gk.reduce sum %0 over [0]
// CHECK-NEXT: gk.reshape %1
// CHECK-NEXT: return
func.func @column_sums(%a: tensor<?x8xf32>, %b: tensor<?x8xf32>) -> tensor<8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(j, i) -> (i, j)>, affine_map<(j, i) -> (i, j)>,
                                        affine_map<(j, i) -> (j)>],
                       iterator_types = ["parallel", "reduction"]}
      ins(%a, %b : tensor<?x8xf32>, tensor<?x8xf32>) outs(%zeros : tensor<8xf32>) {
  ^bb0(%p: f32, %q: f32, %sum: f32):
    %product = arith.mulf %p, %q : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @assertion_is_checked_at_each_call
// CHECK-SAME: gk.equal = #gk.sizes<min(max({{.*}}s0{{.*}}, 1>, gk.equal_for = ["line {{[0-9]+}} (cf.assert)"]
func.func @assertion_is_checked_at_each_call(%a: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %size = tensor.dim %a, %c0 : tensor<?xf32>
  %fits = arith.cmpi slt, %size, %c9 : index
  cf.assert %fits, "too long"
  return %a : tensor<?xf32>
}

// -----

// CHECK-LABEL: @slice_to_the_end_keeps_its_size
// CHECK-NEXT: return %arg0
func.func @slice_to_the_end_keeps_its_size(%a: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %last = arith.constant 9223372036854775807 : index
  %size = tensor.dim %a, %c0 : tensor<?xf32>
  %isPast = arith.cmpi sgt, %last, %size : index
  %end = arith.select %isPast, %size, %last : index
  %y = tensor.extract_slice %a[0] [%end] [1] : tensor<?xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// CHECK-NOT: @twice
// CHECK-LABEL: @calls_are_inlined
// CHECK-NEXT: gk.map add %arg0, %arg0
// CHECK-NEXT: gk.map add %0, %0
func.func @twice(%a: tensor<4xi32>) -> tensor<4xi32> {
  %y = gk.map add %a, %a : tensor<4xi32>
  return %y : tensor<4xi32>
}
func.func @calls_are_inlined(%a: tensor<4xi32>) -> tensor<4xi32> {
  %b = call @twice(%a) : (tensor<4xi32>) -> tensor<4xi32>
  %c = call @twice(%b) : (tensor<4xi32>) -> tensor<4xi32>
  return %c : tensor<4xi32>
}

// -----

// TOSA's test for a size of 1, after canonicalisation has moved a reshape into the branch.
// CHECK-LABEL: @run_time_sizes_do_not_broadcast
// CHECK-SAME: %arg1: tensor<?xf32, #gk.sizes<s0>>
// CHECK-NEXT: gk.reshape %arg0
// CHECK-NEXT: return
func.func @run_time_sizes_do_not_broadcast(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?x1xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %a, %c0 : tensor<?xf32>
  %n = tensor.dim %b, %c0 : tensor<?xf32>
  %size = arith.maxui %m, %n : index
  %column = tensor.expand_shape %a [[0, 1]] output_shape [%m, 1] : tensor<?xf32> into tensor<?x1xf32>
  %isOne = arith.cmpi eq, %m, %c1 : index
  %y = scf.if %isOne -> tensor<?x1xf32> {
    %empty = tensor.empty(%size) : tensor<?xf32>
    %copy = linalg.generic {indexing_maps = [affine_map<(i) -> (0)>, affine_map<(i) -> (i)>],
                            iterator_types = ["parallel"]}
        ins(%a : tensor<?xf32>) outs(%empty : tensor<?xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?xf32>
    %wide = tensor.expand_shape %copy [[0, 1]] output_shape [%size, 1] : tensor<?xf32> into tensor<?x1xf32>
    scf.yield %wide : tensor<?x1xf32>
  } else {
    scf.yield %column : tensor<?x1xf32>
  }
  return %y : tensor<?x1xf32>
}
