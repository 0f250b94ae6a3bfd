// A thread moves one vector with 32-bit indices, and rounds every operation on its own.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=fma --implicit-check-not=approx \
// RUN:   --implicit-check-not=.local --implicit-check-not=mul.lo.s64 --implicit-check-not=.ftz
// CHECK: .target sm_80
// CHECK: .entry kernel1_map(
// CHECK-NEXT: .param .align 8 .b8 {{.*}}[24]
// CHECK: .maxntid 256
// CHECK-DAG: ld.global.nc.v4.b32
// CHECK-DAG: ld.global.nc.b32
// CHECK-DAG: mul.rn.f32
// CHECK-DAG: add.rn.f32
// CHECK-DAG: sqrt.rn.f32
// CHECK-DAG: div.rn.f32
// CHECK-DAG: st.global.v4.b32
// CHECK-DAG: st.global.b32

// RUN: %ptx %s --arch sm_90 | FileCheck %s --check-prefix=HOPPER
// HOPPER: .target sm_90
// RUN: not %ptx %s --arch sm_70 2>&1 | FileCheck %s --check-prefix=OLD
// OLD: unknown architecture 'sm_70'; the cuda targets have sm_75, sm_80

// RUN: opweld-opt %s --gk-fuse=gpu --gk-place-results --gk-assign-launches --gk-plan-workspace \
// RUN:   --gk-emit-cuda | FileCheck %s --check-prefix=MLIR
// MLIR: llvm.func ptx_kernelcc @kernel1_map({{.*}}llvm.byval = !llvm.array<3 x i64>

!t = tensor<512x768xf32>
func.func @main(%x: !t, %bias: tensor<768xf32>) -> !t {
  %b = gk.broadcast %bias : tensor<768xf32> to !t
  %square = gk.map mul %x, %x : !t
  %sum = gk.map add %square, %b : !t
  %root = gk.map sqrt %sum : !t
  %y = gk.map div %x, %root : !t
  return %y : !t
}
