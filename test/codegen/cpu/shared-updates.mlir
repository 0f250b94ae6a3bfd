// Updates that differ only in where they write one tensor share their code.

// RUN: opweld compile %s --emit llvm | FileCheck %s --implicit-check-not=define
// CHECK: define {{.*}}@kernel{{[0-9]}}_update

!cache = tensor<3x64x8xf32>
!new = tensor<1x2x8xf32>

func.func @layers(%cache: !cache, %x: !new) -> (!cache {gk.updates = 0}) {
  %0 = gk.update %cache with %x from <0, 5, 0> along [0, 1, 2] by [1, 1, 1] : (!cache, !new) -> !cache
  %1 = gk.update %0 with %x from <1, 5, 0> along [0, 1, 2] by [1, 1, 1] : (!cache, !new) -> !cache
  %2 = gk.update %1 with %x from <2, 5, 0> along [0, 1, 2] by [1, 1, 1] : (!cache, !new) -> !cache
  return %2 : !cache
}
