// The printed form reads back as itself, directly and by way of the generic form.

// RUN: opweld-opt %s | opweld-opt | FileCheck %s
// RUN: opweld-opt --mlir-print-op-generic %s | opweld-opt | FileCheck %s

!x = tensor<2x3xf32>
!any = tensor<?x3xf32, #gk.sizes<s0>>

// CHECK-LABEL: @sizes_are_canonical
// CHECK-SAME: %arg0: tensor<?x3xf32, #gk.sizes<s0>> {gk.strides = #gk.sizes<s1, 1>}
// CHECK-NEXT: gk.size <s0 * s1 * 2 + s0 - 3> : tensor<i64>
// CHECK-NEXT: gk.size <s0 * -1 + floordiv(s0 + 1, 2)> : tensor<i64>
// CHECK-NEXT: gk.size <s0 * 2 + min(s0, s1)> : tensor<i64>
// CHECK-NEXT: gk.iota : tensor<?xi64, #gk.sizes<s0 * 3>>
func.func @sizes_are_canonical(%x: !any {gk.strides = #gk.sizes<s1, 1>}) {
  %0 = gk.size <s1 * s0 - 3 + s0 + s0 * s1> : tensor<i64>
  %1 = gk.size <floordiv(1 + s0, 2) - s0> : tensor<i64>
  %2 = gk.size <min(s0, s1) + max(floordiv(s0 * 8, 4), 0)> : tensor<i64>
  %3 = gk.iota : tensor<?xi64, #gk.sizes<3 * s0>>
  return
}

// CHECK-LABEL: @primitives
// CHECK-NEXT: %0 = gk.constant dense<[1, 2, 3]> : tensor<3xui8>
// CHECK-NEXT: %1 = gk.broadcast %0 : tensor<3xui8> to tensor<2x3xui8>
// CHECK-NEXT: %2 = gk.map cast %1 : (tensor<2x3xui8>) -> tensor<2x3xf32>
// CHECK-NEXT: %3 = gk.map add %arg0, %2 : tensor<2x3xf32>
// CHECK-NEXT: %4 = gk.transpose %3 [1, 0] : tensor<2x3xf32> to tensor<3x2xf32>
// CHECK-NEXT: %5 = gk.reduce max %4 over [0] : tensor<3x2xf32> to tensor<1x2xf32>
// CHECK-NEXT: %6 = gk.reshape %5 : tensor<1x2xf32> to tensor<2xf32>
// CHECK-NEXT: %7 = gk.placeholder : tensor<2x3xf32>
func.func @primitives(%x: !x) -> !x {
  %0 = gk.constant dense<[1, 2, 3]> : tensor<3xui8>
  %1 = gk.broadcast %0 : tensor<3xui8> to tensor<2x3xui8>
  %2 = gk.map cast %1 : (tensor<2x3xui8>) -> !x
  %3 = gk.map add %x, %2 : (!x, !x) -> !x
  %4 = gk.transpose %3 [1, 0] : !x to tensor<3x2xf32>
  %5 = gk.reduce max %4 over [0] : tensor<3x2xf32> to tensor<1x2xf32>
  %6 = gk.reshape %5 : tensor<1x2xf32> to tensor<2xf32>
  %7 = gk.placeholder : !x
  return %7 : !x
}

// CHECK-LABEL: @composite
// CHECK-NEXT: gk.composite "Softmax"(%arg0) with {axis = 0 : i64} formats ["NCHW"] : (tensor<2x3xf32>) -> tensor<2x3xf32>
func.func @composite(%x: !x) -> !x {
  %0 = gk.composite "Softmax"(%x) with {axis = 0} formats ["NCHW"] : (!x) -> !x
  return %0 : !x
}

// CHECK-LABEL: @kernel
// CHECK-NEXT: gk.kernel 2 column attributes {buffers = [#gk.buffer<workspace s0 * 64>],
// CHECK-SAME: cuts = [#gk.cut<1, "a \22reason\22">], launch = 3 : i64, partials = #gk.size<128>}
// CHECK-SAME: -> tensor<1x3xf32> {
// CHECK: gk.yield %1 : tensor<1x3xf32>
func.func @kernel(%x: !any) {
  %0 = gk.kernel 2 column attributes {buffers = [#gk.buffer<workspace 64 * s0>], launch = 3,
      cuts = [#gk.cut<1, "a \"reason\"">], partials = #gk.size<128>} -> tensor<1x3xf32> {
    %1 = gk.reduce sum %x over [0] : !any to tensor<1x3xf32>
    gk.yield %1 : tensor<1x3xf32>
  }
  return
}

// CHECK-LABEL: @indexing
// CHECK-NEXT: gk.slice %arg0 from <1, 2> along [1] by [-2] : tensor<2x3xf32> to tensor<2xf32>
// CHECK-NEXT: gk.pad %arg0 at <0, 1> in(1.500000e+00 : f32) : tensor<2x3xf32> to tensor<2x5xf32>
// CHECK-NEXT: gk.concat %arg0, %arg0 along 0 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<4x3xf32>
// CHECK-NEXT: gk.gather %arg0 at %arg1 along 1 : (tensor<2x3xf32>, tensor<2x3xi64>) -> tensor<2x3xf32>
// CHECK-NEXT: gk.scan %arg0 along 1 exclusive reverse : tensor<2x3xf32>
// CHECK-NEXT: gk.scatter sum %arg0 at %arg1 along 0 : (tensor<2x3xf32>, tensor<2x3xi64>) -> tensor<4x3xf32>
// CHECK-NEXT: gk.segment_sum %arg0 from %arg2 to %arg2 along 0 : ({{.*}}) -> tensor<4x3xf32>
// CHECK-NEXT: gk.top_k %arg0 : tensor<2x3xf32> to tensor<2x2xi64>
// CHECK-NEXT: gk.dot %arg0, %arg0 over [1] : tensor<2x3xf32> to tensor<2x1xf32>
// CHECK-NEXT: gk.scan max %arg0 along 0 : tensor<2x3xf32>
// CHECK-NEXT: gk.scan %arg0 along 0 logarithmic : tensor<2x3xf32>
// CHECK-NEXT: gk.map bitcast %arg0 : (tensor<2x3xf32>) -> tensor<2x3xui32>
func.func @indexing(%x: !x, %i: tensor<2x3xi64>, %ends: tensor<4xi64>) {
  %0 = gk.slice %x from <1, 2> along [1] by [-2] : !x to tensor<2xf32>
  %1 = gk.pad %x at <0, 1> in (1.5 : f32) : !x to tensor<2x5xf32>
  %2 = gk.concat %x, %x along 0 : (!x, !x) -> tensor<4x3xf32>
  %3 = gk.gather %x at %i along 1 : (!x, tensor<2x3xi64>) -> !x
  %4 = gk.scan %x along 1 exclusive reverse : !x
  %5 = gk.scatter sum %x at %i along 0 : (!x, tensor<2x3xi64>) -> tensor<4x3xf32>
  %6 = gk.segment_sum %x from %ends to %ends along 0
      : (!x, tensor<4xi64>, tensor<4xi64>) -> tensor<4x3xf32>
  %7 = gk.top_k %x : !x to tensor<2x2xi64>
  %8 = gk.dot %x, %x over [1] : !x to tensor<2x1xf32>
  %9 = gk.scan max %x along 0 : !x
  %10 = gk.scan sum %x along 0 logarithmic : !x
  %11 = gk.map bitcast %x : (!x) -> tensor<2x3xui32>
  return
}
