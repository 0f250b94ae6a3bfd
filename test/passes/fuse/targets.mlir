// The target gives the schedules and their costs, and the later passes find it on the graph.

// RUN: opweld-opt --gk-fuse=target=gpu %s | FileCheck %s
// RUN: opweld-opt --gk-fuse="gpu merge=false" %s | FileCheck %s
// CHECK: gk.target = "gpu"

// RUN: not opweld-opt --gk-fuse=tpu %s 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: unknown target "tpu"; the targets are cpu, gpu

// RUN: not opweld-opt --gk-fuse=gpu --gk-place-results --gk-assign-launches --gk-plan-workspace \
// RUN:   --gk-emit-cpu %s 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: expected a graph that is fused for the cpu

// A GPU's threads find their place by division, so it has one loop where a CPU has two.
// RUN: opweld compile %s --emit kernels | FileCheck %s --check-prefix=CPU
// CPU: outer a0 < 8
// RUN: opweld compile %s --target cuda --emit kernels | FileCheck %s --check-prefix=GPU
// GPU-NOT: outer
// GPU: inner a0 < 8, a1 < 1000

!x = tensor<8x1000xf32>
func.func @main(%x: !x, %rows: tensor<8x1xf32>) -> !x {
  %b = gk.broadcast %rows : tensor<8x1xf32> to !x
  %y = gk.map add %x, %b : !x
  return %y : !x
}
