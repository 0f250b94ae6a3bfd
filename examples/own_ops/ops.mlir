// Two ops for `--ops`. gated_norm.json uses the second.
!flat = tensor<?xf32, #gk.sizes<s0>>
!rows = tensor<?x?xf32, #gk.sizes<s0, s1>>
!row = tensor<?xf32, #gk.sizes<s1>>

func.func @Swish(%x: !flat {gk.name = "x", gk.batch},
                 %beta: tensor<f32> {gk.name = "beta", gk.attr = 1.0})
    -> (!flat {gk.name = "y", gk.batch}) attributes {gk.summary = "x·σ(beta·x)"} {
  %betas = gk.broadcast %beta : tensor<f32> to !flat
  %scaled = gk.map mul %x, %betas : !flat
  %gate = gk.composite "Sigmoid"(%scaled) : (!flat) -> !flat
  %y = gk.map mul %x, %gate : !flat
  return %y : !flat
}

func.func @GatedNorm(%x: !rows {gk.name = "x", gk.batch}, %z: !rows {gk.name = "z", gk.batch},
                     %gamma: !row {gk.name = "gamma"})
    -> (!rows {gk.name = "y", gk.batch}) attributes {gk.summary = "RmsNorm(x·Swish(z))"} {
  %gate = gk.composite "Swish"(%z) with {beta = 1.702} : (!rows) -> !rows
  %gated = gk.map mul %x, %gate : !rows
  %y = gk.composite "RmsNorm"(%gated, %gamma) with {epsilon = 1.0e-6} : (!rows, !row) -> !rows
  return %y : !rows
}
