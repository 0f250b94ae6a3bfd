// The values of a graph's parameters, which never become text or attributes.

#ifndef OPWELD_COMPILER_IMPORT_WEIGHTS_H
#define OPWELD_COMPILER_IMPORT_WEIGHTS_H

#include "runtime/ModuleImage.h"
#include "runtime/weights/Spool.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace opweld {

struct Weights {
  /// Its parameters are the graph's, in order.
  WeightTable table;
  /// They lie either in a spool, or in a module that the caller keeps.
  Spool spool;
  std::string_view borrowed;

  Result<SharedBytes> bytes() const {
    return borrowed.empty() ? spool.map() : SharedBytes::borrow(borrowed);
  }
};

/// Takes snapshots, and keeps equal ones once.
class WeightWriter {
public:
  Result<ParameterSpec> add(std::string name, std::string_view bytes);
  /// `parameters` are results of `add`. The writer may go on.
  std::shared_ptr<const Weights> finish(std::vector<ParameterSpec> parameters) const;

private:
  Weights written;
  /// The offsets of earlier snapshots, by their length and the checksum of their ends.
  std::multimap<std::pair<uint64_t, uint32_t>, uint64_t> offsets;
};

/// Up to this total, a graph's dense constants are compiled in.
constexpr int64_t kMaxConstantBytes = 64 << 10;

/// Beyond that, all but the smallest become further parameters, and are added to `parameters`. A
/// failure has emitted an error.
mlir::LogicalResult turnConstantsIntoParameters(mlir::func::FuncOp graph, WeightWriter &writer,
                                                std::vector<ParameterSpec> &parameters);

} // namespace opweld

#endif // OPWELD_COMPILER_IMPORT_WEIGHTS_H
