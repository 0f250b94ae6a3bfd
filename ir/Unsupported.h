// Tells errors about what opweld does not cover from errors about a wrong graph.

#ifndef OPWELD_IR_UNSUPPORTED_H
#define OPWELD_IR_UNSUPPORTED_H

#include "mlir/IR/Diagnostics.h"

namespace opweld::gk {

/// Says that the input may well be right, so that the caller can hand it to another compiler.
/// The mark is the only metadata that opweld or its dialects give to a diagnostic.
inline void markUnsupported(mlir::Diagnostic &error) {
  error.getMetadata().emplace_back(llvm::StringRef("unsupported"));
}

inline bool isUnsupported(mlir::Diagnostic &error) { return !error.getMetadata().empty(); }

inline mlir::InFlightDiagnostic emitUnsupported(mlir::Location location) {
  mlir::InFlightDiagnostic error = mlir::emitError(location);
  markUnsupported(*error.getUnderlyingDiagnostic());
  return error;
}

} // namespace opweld::gk

#endif // OPWELD_IR_UNSUPPORTED_H
