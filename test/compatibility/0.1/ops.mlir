!flat = tensor<?xf32, #gk.sizes<s0>>

func.func @Cube(%x: !flat {gk.name = "x", gk.batch}) -> (!flat {gk.name = "y", gk.batch}) {
  %square = gk.map mul %x, %x : !flat
  %y = gk.map mul %square, %x : !flat
  return %y : !flat
}
