// Blocks share a long row in several steps. At run-time sizes the launch may also walk it in one.

// RUN: %ptx %s | FileCheck %s --implicit-check-not=atom. --implicit-check-not=ld.volatile
// CHECK-DAG: .entry kernel1_scan(
// CHECK-DAG: .entry kernel1_scan_nodes(
// CHECK-DAG: .entry kernel1_scan_tree(
// CHECK-DAG: .entry kernel1_scan_results(
// CHECK-DAG: .entry kernel1_scan_walk(

// RUN: opweld explain --target cuda-sim --sizes 1,25000000 %s | FileCheck %s --check-prefix=ONE
// ONE: scan: 12208 blocks
// ONE: scan_results in launch {{[0-9]}}: 12208 blocks
// ONE-NOT: scan_walk

// RUN: opweld explain --target cuda-sim --sizes 1024,1024 %s | FileCheck %s --check-prefix=MANY
// MANY-NOT: scan_results
// MANY: scan_walk: 512 blocks
// MANY: with 0 bank conflicts
// MANY: the simulator counts {{.*}} 1.00 times the minimum

!t = tensor<?x?xf32, #gk.sizes<s0, s1 * 4>>
func.func @main(%x: tensor<?x?x4xf32, #gk.sizes<s0, s1>>) -> !t {
  %rows = gk.reshape %x : tensor<?x?x4xf32, #gk.sizes<s0, s1>> to !t
  %0 = gk.scan %rows along 1 reverse : !t
  return %0 : !t
}
