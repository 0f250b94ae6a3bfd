// What each elementwise function takes, gives and costs.

#ifndef OPWELD_IR_MAPKIND_H
#define OPWELD_IR_MAPKIND_H

#include "ir/Ops.h"

namespace opweld::gk {

/// The element types that a function is defined on. `Bits` are bool and the integers.
enum class Domain : uint8_t { Any, Number, Float, Bits, Integer };

struct MapInfo {
  unsigned arity = 1;
  /// All operands have one type from this domain, but for the bool condition of `select`.
  Domain domain = Domain::Any;
  /// The result is bool. Otherwise it has the operands' type, but see `converts`.
  bool isPredicate = false;
  /// Roughly the vector instructions that it takes in f32.
  unsigned cost = 1;
};

MapInfo infoOf(MapKind kind);
/// Whether the result's type is declared: any for `cast`, and for `bitcast` one of the same width.
inline bool converts(MapKind kind) { return kind == MapKind::Cast || kind == MapKind::Bitcast; }
bool contains(Domain domain, mlir::Type element);
/// Such as "floating-point".
llvm::StringRef describe(Domain domain);

/// The function that adds one more element to a reduction.
MapKind combinerOf(ReduceKind kind);
/// The result of reducing no elements of type `element`.
mlir::TypedAttr identityOf(ReduceKind kind, mlir::Type element);
/// The width in which elements of this type are reduced: at least 32 bits.
inline int64_t accumulatorBytes(mlir::Type element) {
  return std::max<int64_t>(4, byteWidth(element));
}

} // namespace opweld::gk

#endif // OPWELD_IR_MAPKIND_H
