"""Small graphs of primitives that several test files share. Each takes a shape and a type."""

from harness import Graph


def scaled_rows(shape, dtype="float32"):
    g = Graph()
    x, row, column = (g.input(s, dtype) for s in (shape, shape[-1:], [*shape[:-1], 1]))
    return g.output(x * row + column)


def add_transposed(shape, dtype="float32"):
    g = Graph()
    x, y = g.input(shape, dtype), g.input(shape[::-1], dtype)
    return g.output(x + y.transpose(*reversed(range(len(shape)))))


def sum_and_max(shape, axes, dtype="float32"):
    g = Graph()
    x = g.input(shape, dtype)
    return g.output(x.sum(*axes), x.max(*axes))


def softmax(shape, axes=(-1,), dtype="float32"):
    g = Graph()
    x = g.input(shape, dtype)
    e = (x - x.max(*axes, keep=True)).map("Exp")
    return g.output(e / e.sum(*axes, keep=True))


def row_and_column_sums(shape, dtype="float32"):
    g = Graph()
    x = g.input(shape, dtype)
    return g.output(x - x.max(-1, keep=True), x.sum(-1), x.sum(-2))
