// RUN: opweld compile %s --arch x86-64-v3 --emit asm > %t
// RUN: FileCheck %s < %t
// RUN: grep ',4)' %t | not grep -v -e vmaskmov -e lea

// A padded row of 5 elements has a mask that is constant in part. The lanes past the row may lie
// outside the tensor, so only masked moves may index it.
// CHECK: vmaskmovps {{.*}},4)
func.func @rows(%x: tensor<3x5xf32>) -> tensor<1x5xf32> {
  %padded = gk.pad %x at <1, 0> in (1.0 : f32) : tensor<3x5xf32> to tensor<7x5xf32>
  %y = gk.reduce sum %padded over [0] : tensor<7x5xf32> to tensor<1x5xf32>
  return %y : tensor<1x5xf32>
}
