// A graph's parameters on their way into a module.

#ifndef OPWELD_COMPILER_DRIVER_PARAMETERS_H
#define OPWELD_COMPILER_DRIVER_PARAMETERS_H

#include "compiler/driver/Compiler.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld {

/// For an MLIR text with large constants, the same graph with parameters in their place.
Result<std::optional<Source>> withoutLargeConstants(const Source &source,
                                                    const CompileOptions &options);

/// The back ends take each of a graph's arguments for an input. This tells them apart.
class ArgumentPlaces {
public:
  explicit ArgumentPlaces(mlir::func::FuncOp graph);

  /// Lists the parameters, though not their bytes.
  void describe(ModuleImage &image) const;
  void applyToProgram(Program &program) const;
  void applyToPreparation(Program &preparation) const;

private:
  void apply(Program &program, size_t firstParameter, bool writesPrepared) const;

  size_t inputs, parameters;
  /// Of each prepared value, and then the size of them all.
  std::vector<int64_t> offsets{0};
};

} // namespace opweld

#endif // OPWELD_COMPILER_DRIVER_PARAMETERS_H
