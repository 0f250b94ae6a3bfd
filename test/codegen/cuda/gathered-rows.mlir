// A form with 32-bit positions still tests a loaded index, and scales it, in 64 bits.

// RUN: %ptx %s | FileCheck %s
// CHECK: .entry kernel1_row
// CHECK: setp.{{..}}.u64

!t = tensor<?x?xf32, #gk.sizes<s0, s1>>
!i = tensor<?x?xi64, #gk.sizes<s0, s1>>
!r = tensor<?x1xf32, #gk.sizes<s0>>
func.func @main(%x: !t, %indices: !i) -> !r {
  %picked = gk.gather %x at %indices along 0 : (!t, !i) -> !t
  %sum = gk.reduce sum %picked over [1] : !t to !r
  return %sum : !r
}
