"""The steps of optimizers, which update their inputs."""

from harness import Results

from formulas.case import ONE, POSITIVE, RATE, Case, In, X


def optimizers():
    def adam(w, m, v, g, lr, epsilon, b1, c1, b2, c2, decay=0):
        m, v = b1 * m + c1 * g, b2 * v + c2 * g * g
        return [w * (1 - lr * decay) - lr * m / (v**0.5 + epsilon), m, v]

    def stores(outputs, first, state):
        return Results(outputs, dict(enumerate(state, first)))

    def corrected(w, m, v, p1, p2, lr, b1, b2, epsilon, g):
        state = adam(w, m, v, g, lr * (1 - p2) ** 0.5 / (1 - p1), epsilon, b1, 1 - b1, b2, 1 - b2)
        return stores(state, 0, state)

    def decayed(w, m, v, lr, b1, b2, epsilon, decay, g):
        state = adam(w, m, v, g, lr, epsilon, b1, 1 - b1, b2, 1 - b2, decay)
        return stores(state, 0, state)

    def fused(b1, c1, b2, c2, epsilon, lr, w, m, v, g, decay=0):
        state = adam(w, m, v, g, lr, epsilon, b1, c1, b2, c2, decay)
        return stores(state[:1], 6, state)

    def pure(g, v, m, w, lr, b1, c1, b2, c2, decay, epsilon):
        return adam(w, m, v, g, lr, epsilon, b1, c1, b2, c2, decay)[::-1]

    def momentum(w, a, lr, g, mu, looks_ahead):
        a = mu * a + g
        w = w - lr * (g + mu * a if looks_ahead else a)
        return stores([w], 0, [w, a])

    def lamb(g, v, m, w, b1, c1, b2, c2, epsilon, t, flag, decay):
        _, m, v = adam(w, m, v, g, 0, epsilon, b1, c1, b2, c2)
        update = m / (1 - b1**t) / ((v / (1 - b2**t)) ** 0.5 + epsilon) + flag * decay * w
        return stores([update, v, m], 1, [v, m])

    def lamb_step(w_norm, norm, lr, update, w):
        w = w - (w_norm / norm if norm else 1) * lr * update
        return stores([w], 4, [w])

    state = [X, X, POSITIVE]
    yield Case("Adam", [*state, *[RATE] * 6, X], corrected)
    yield Case("AdamWeightDecay", [*state, *[RATE] * 5, X], decayed)
    yield Case("FusedAdam", [*[RATE] * 6, *state, X], fused)
    yield Case("FusedAdamWeightDecay", [*[RATE] * 6, *state, X, RATE], fused)
    yield Case("AdamApplyOneWithDecay", [X, POSITIVE, X, X, *[RATE] * 7], pure)
    for flag in False, True:
        yield Case(
            "ApplyMomentum",
            [X, X, RATE, X, RATE],
            lambda *a, f=flag: momentum(*a, f),
            use_nesterov=flag,
        )
    scalars = [*[RATE] * 5, In(ONE, values=3), In(ONE, values=1), RATE]
    yield Case("LambApplyOptimizerAssign", [X, POSITIVE, X, X, *scalars], lamb)
    for norm in RATE, In(ONE, values=0):
        yield Case("LambApplyWeightAssign", [RATE, norm, RATE, X, X], lamb_step)
    yield Case(
        "AssignAdd", [In(X, "int32"), In(ONE, "int32")], lambda x, d: stores([x + d], 0, [x + d])
    )
