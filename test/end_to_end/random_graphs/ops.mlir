// The JSON format has no op that copies the sign of another tensor.
!x = tensor<?xf64, #gk.sizes<s0>>

func.func @CopySign(%x: !x {gk.batch}, %y: !x {gk.batch}) -> (!x {gk.batch})
    attributes {gk.types = [f64, f32, f16, bf16]} {
  %z = gk.map copysign %x, %y : !x
  return %z : !x
}
