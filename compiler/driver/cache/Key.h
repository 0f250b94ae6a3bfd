// What a compiled graph depends on, as one hash.

#ifndef OPWELD_COMPILER_DRIVER_CACHE_KEY_H
#define OPWELD_COMPILER_DRIVER_CACHE_KEY_H

#include "compiler/driver/Compiler.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld::cache {

struct Key {
  /// BLAKE3, in hexadecimal.
  std::string hash;
  /// What an equality of the signature may name as its origin. Graphs with equal hashes have
  /// corresponding places at equal positions.
  std::vector<std::string> places;
};

/// For a graph as it was imported. Nothing if the compiler was linked without a build id.
std::optional<Key> keyOf(mlir::func::FuncOp graph, const CompileOptions &options);

} // namespace opweld::cache

#endif // OPWELD_COMPILER_DRIVER_CACHE_KEY_H
