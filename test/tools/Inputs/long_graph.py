"""long_graph.py SHAPE STEPS: prints a graph in which each step reads the one before it."""

import random
import sys

STEPS = {
    "chain": "%v{new} = gk.map {f} %v{old} : !t",
    "ladder": """%a{old} = gk.map {f} %v{old} : !t
%b{old} = gk.map {g} %v{old} : !t
%v{new} = gk.map add %a{old}, %b{old} : !t""",
    "views": """%a{old} = gk.transpose %v{old} [1, 0] : !t to tensor<4x6xf32>
%v{new} = gk.reshape %a{old} : tensor<4x6xf32> to !t""",
}

step, count = STEPS[sys.argv[1]], int(sys.argv[2])
random.seed(0)
print("!t = tensor<6x4xf32>\nfunc.func @f(%v0: !t) -> !t {")
for k in range(count):
    f, g = random.sample(["tanh", "erf", "neg"], 2)
    print(step.format(old=k, new=k + 1, f=f, g=g))
print(f"return %v{count} : !t }}")
