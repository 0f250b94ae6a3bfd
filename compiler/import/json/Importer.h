// Builds the graph of a description.

#ifndef OPWELD_COMPILER_IMPORT_JSON_IMPORTER_H
#define OPWELD_COMPILER_IMPORT_JSON_IMPORTER_H

#include "compiler/import/json/Description.h"
#include "expanders/Expand.h"

#include "llvm/ADT/StringMap.h"

namespace opweld::imports {

/// Runs through the ops in list order. An assignment makes a name stand for a new value, which is
/// how a description with updates in place becomes a pure graph.
class Importer {
public:
  Importer(const Description &description, mlir::ModuleOp module)
      : description(description), builder(module.getContext()), module(module) {}

  mlir::LogicalResult run();

protected:
  using Tensor = expanders::Tensor;
  /// Equal for two tensors if they have the same bytes.
  using Identity = std::pair<mlir::Value, mlir::Value>;

  struct Binding {
    Tensor value;
    /// Its number, if the name is that of an argument.
    std::optional<unsigned> argument;
    bool isPlaceholder = false;
  };

  void createGraph();
  void addInput(const TensorEntry &input);
  void addArgument(const TensorEntry &input, gk::Shape shape);
  expanders::Request requestOf(const OpEntry &op);
  void addOp(const OpEntry &op);
  void bindResults(const OpEntry &op, const expanders::Expansion &expansion);
  void addOutput(const TensorEntry &output, const llvm::DenseMap<Identity, unsigned> &updatedWith);
  void addResult(Tensor value, llvm::ArrayRef<mlir::NamedAttribute> attrs);
  void addPlaceholder(Tensor like, mlir::NamedAttribute name);
  void addResults();
  void finishGraph();

  Tensor constant(const TensorEntry &entry);
  Tensor read(const TensorEntry &entry);
  void define(const TensorEntry &entry, Binding binding);
  expanders::Declared declare(const TensorEntry &entry) const;
  void nameSizes(const TensorEntry &entry, Tensor x);
  mlir::DictionaryAttr boundaryAttrs(llvm::ArrayRef<mlir::NamedAttribute> given, bool isComplex);
  mlir::NamedAttribute nameAttr(llvm::StringRef name) {
    return {gk::kNameAttr, builder.ops.getStringAttr(name)};
  }

  const Description &description;
  expanders::TensorBuilder builder;
  mlir::ModuleOp module;
  mlir::func::FuncOp graph;
  llvm::StringMap<Binding> bindings;
  /// The strings of `symbolic_shape`.
  llvm::StringMap<gk::Size> namedSizes;
  /// The latest value of each updated argument.
  std::map<unsigned, Tensor> updates;
  llvm::SmallVector<mlir::DictionaryAttr> argumentAttrs;
  llvm::SmallVector<mlir::Value> results;
  llvm::SmallVector<mlir::DictionaryAttr> resultAttrs;
};

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_JSON_IMPORTER_H
