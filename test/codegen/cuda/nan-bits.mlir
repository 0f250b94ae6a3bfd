// PTX's neg, abs and cvt give an unspecified NaN, so none of them may touch a loaded one.
// RUN: opweld compile --target cuda --emit ptx %s \
// RUN:   | FileCheck %s --implicit-check-not='{{(neg|abs)\.f|cvt.*\.f16}}'

!f = tensor<1024xf32>
!h = tensor<1024xf16>
!i = tensor<1024xi32>
!mask = tensor<1024xi1>

// CHECK: .entry
func.func @signs(%x: !f, %g: !h, %h: !h, %mask: !mask) -> (!i, !f, !h, !h) {
  %bits = gk.map bitcast %x : (!f) -> !i
  %sign = gk.constant dense<0x80000000> : !i
  %flipped = gk.map xor %bits, %sign : !i
  %size = gk.map abs %x : !f
  %negated = gk.map neg %h : !h
  %chosen = gk.map select %mask, %g, %negated : (!mask, !h, !h) -> !h
  %signed = gk.map copysign %g, %h : !h
  return %flipped, %size, %chosen, %signed : !i, !f, !h, !h
}
