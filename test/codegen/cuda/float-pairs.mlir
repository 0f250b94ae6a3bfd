// ptxas contracts `mul.rn.f32x2` and `add.rn.f32x2` into one rounding, so no architecture gets them.

// DEFINE: %{check} = FileCheck %s --implicit-check-not=f32x2 --implicit-check-not=fma
// RUN: %ptx %s --arch sm_100 | %{check}
// RUN: %ptx %s --arch sm_103 | %{check}
// RUN: %ptx %s --arch sm_110 | %{check}
// RUN: %ptx %s --arch sm_120 | %{check}
// RUN: %ptx %s --arch sm_121 | %{check}
// CHECK-DAG: mul.rn.f32
// CHECK-DAG: add.rn.f32
// CHECK-DAG: sub.rn.f32

!t = tensor<512x768xf32>
func.func @main(%x: !t, %y: !t, %z: !t) -> (!t, !t) {
  %xy = gk.map mul %x, %y : !t
  %sum = gk.map add %xy, %z : !t
  %xz = gk.map mul %x, %z : !t
  %difference = gk.map sub %y, %xz : !t
  return %sum, %difference : !t, !t
}
