// A name is text: it comes back unchanged from IR and JSON, and reaches no code and no path.

// RUN: %fresh
// RUN: opweld compile %s --emit gk > once.mlir && opweld compile once.mlir --emit gk | diff - once.mlir
// RUN: FileCheck %s --check-prefix=IR < once.mlir
// IR: {gk.name = "../odd\22\0A%n{0}\1B[2J\FF"}

// RUN: opweld compile %s --emit llvm | not grep odd
// RUN: opweld compile %s --emit asm | not grep odd
// RUN: opweld compile %s --emit ptx --target cuda | not grep odd

// RUN: opweld explain %s | FileCheck %s --check-prefix=TEXT
// TEXT: ../odd"\n%n{0}\u001b[2J\xff: 1 kernel
// RUN: opweld explain %s --json | FileCheck %s --check-prefix=JSON
// JSON: "../odd\"\n%n{0}\u001b[2J{{.*}}"

// RUN: mkdir in && cd in && %npy write x.npy '<f4' [1] 2 && opweld run %s x.npy -o out
// RUN: find .. -name '*odd*' | count 0
// RUN: ls out | FileCheck %s --check-prefix=FILES
// FILES: output_0.npy

// RUN: %npy write x.npy '<f8' [1] 2 && %outcome opweld run %s x.npy -o out | FileCheck %s --check-prefix=ERROR
// ERROR: x.npy: input 0 (../odd"\n%n{0}\u001b[2J{{.*}}) has type float64
// RUN: %outcome opweld run %s -o out | FileCheck %s --check-prefix=ESCAPED
// RUN: opweld bench %s | FileCheck %s --check-prefix=ESCAPED
// ESCAPED: ../odd\"\n%n{0}\x1b[2J

!t = tensor<1xf32>
func.func @"../odd\22\0A"(%x: !t {gk.name = "../odd\22\0A%n{0}\1B[2J\FF"})
    -> (!t {gk.name = "../odd\22\0A%n{0}\1B[2J\FF"})
    attributes {gk.name = "../odd\22\0A%n{0}\1B[2J\FF"} {
  %y = gk.map exp %x : !t loc("../odd\22\0A"("odd%s\0A"))
  return %y : !t
}
