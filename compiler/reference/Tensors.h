// The tensors of one run of a graph, read an element at a time.

#ifndef OPWELD_COMPILER_REFERENCE_TENSORS_H
#define OPWELD_COMPILER_REFERENCE_TENSORS_H

#include "compiler/reference/Element.h"
#include "ir/Ops.h"

namespace opweld::reference {

using Extents = llvm::SmallVector<int64_t, 4>;

Extents rowMajorStrides(llvm::ArrayRef<int64_t> shape);
int64_t countOf(llvm::ArrayRef<int64_t> shape);

/// Takes the row-major number of an element of `shape` to `offset + Σ coordinate·stride`.
struct Layout {
  Extents shape;
  Extents strides;
  int64_t offset = 0;

  int64_t operator()(int64_t number) const;
};

/// Views are followed for each element and never copied, as a contraction's operands have the shape
/// of its whole iteration space.
class Tensor {
public:
  /// By its row-major number.
  Number operator[](int64_t number) const;

  Extents shape;
  ElementType type;

private:
  friend class Tensors;
  Tensor(Extents shape, ElementType type) : shape(std::move(shape)), type(type) {}

  /// From the outermost view to the memory.
  llvm::SmallVector<Layout, 2> layouts;
  /// The elements are in memory, or else listed, or else their own numbers.
  const void *memory = nullptr;
  std::vector<Number> listed;
};

class Tensors {
public:
  explicit Tensors(llvm::ArrayRef<int64_t> symbols) : symbols(symbols) {}

  /// Every argument and computation needs this before it is read. An argument has its declared
  /// strides, and all else is row-major.
  void place(mlir::Value value, const void *data) { memory[value] = data; }
  Tensor operator[](mlir::Value value) const;
  Extents evaluate(llvm::ArrayRef<gk::Size> sizes) const;

private:
  Layout layoutOf(mlir::Operation *view) const;

  llvm::ArrayRef<int64_t> symbols;
  llvm::DenseMap<mlir::Value, const void *> memory;
};

/// The value of an integer or float attribute.
Number numberOf(mlir::Attribute attribute);

} // namespace opweld::reference

#endif // OPWELD_COMPILER_REFERENCE_TENSORS_H
