// What a compiled graph depends on, as one hash.

#ifndef OPWELD_COMPILER_CACHE_KEY_H
#define OPWELD_COMPILER_CACHE_KEY_H

#include "compiler/driver/Compiler.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld::cache {

/// A graph, split into its structure and what its user calls things.
struct Key {
  /// Of the structure, the options, the CPU and the compiler: BLAKE3, in hexadecimal.
  std::string hash;
  /// Of the graph, its inputs and its outputs.
  std::vector<std::string> names;
  /// What an equality of the signature may name as its origin. Graphs with equal hashes have
  /// corresponding places at equal positions.
  std::vector<std::string> places;
};

/// For a graph as it was imported.
Key keyOf(mlir::func::FuncOp graph, const CompileOptions &options);

/// Equal hashes here mean equal keys, and need no import.
std::string hashOfText(const Source &source, const CompileOptions &options);

/// `Key::names`, where they lie in a signature.
std::vector<std::string *> namesIn(Signature &signature);

/// `textHash` and a checksum guard the bytes, and `parseKey` gives nothing unless both match.
std::string serializeKey(const Key &key, std::string_view textHash);
std::optional<Key> parseKey(std::string_view bytes, std::string_view textHash);

} // namespace opweld::cache

#endif // OPWELD_COMPILER_CACHE_KEY_H
