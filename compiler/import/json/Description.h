// A JSON description in either form, with each part checked on its own.

#ifndef OPWELD_COMPILER_IMPORT_JSON_DESCRIPTION_H
#define OPWELD_COMPILER_IMPORT_JSON_DESCRIPTION_H

#include "expanders/OpRow.h"

#include <nlohmann/json_fwd.hpp>

namespace opweld::imports {

/// The attr that makes the outputs of any op placeholders.
constexpr llvm::StringLiteral kFakeOutputAttr = "fake_output";

struct TensorEntry {
  /// Where it is in its op or at the top level, such as "input_desc[1]".
  std::string place;
  /// Missing only for a constant.
  std::optional<std::string> name;
  mlir::Type element;
  /// -1 is a size that is known only at run time.
  llvm::SmallVector<int64_t, 4> shape;
  /// Empty, or a name for the size of each axis.
  std::vector<std::string> symbols;
  std::string format;
  /// Null unless it is a constant. It has rank 0 if one value stands for several elements. That
  /// of a complex constant is its real part.
  mlir::DenseElementsAttr value;
  /// Empty unless it was parsed with `Unsupported::Keep`. Then only its name and place count.
  std::string whyUnsupported;
};

struct OpEntry {
  const expanders::OpRow *row = nullptr;
  /// Its `gk::Origin`.
  mlir::LocationAttr location;
  std::vector<TensorEntry> inputs;
  std::vector<TensorEntry> outputs;
  /// The attrs that its row lists, and any that look like those.
  mlir::DictionaryAttr settings;
  /// Its outputs are placeholders.
  bool isFake = false;
  /// Empty unless it was parsed with `Unsupported::Keep`. Then it may lack a row and settings.
  std::string whyUnsupported;
};

/// A single op is described as a graph of that op.
struct Description {
  std::string name;
  std::vector<TensorEntry> inputs;
  std::vector<OpEntry> ops;
  std::vector<TensorEntry> outputs;
  bool isSingleOp = false;
  /// The machine that a single op is meant for, such as "cuda". It has no effect.
  std::string process;
};

/// What becomes of an unknown op, and of a tensor whose type, rank or format opweld lacks.
enum class Unsupported : uint8_t { Refuse, Keep };

/// On failure it has emitted one error diagnostic.
mlir::FailureOr<Description> parseDescription(llvm::StringRef text, mlir::MLIRContext *context,
                                              llvm::ArrayRef<expanders::OpRow> userOps = {},
                                              Unsupported unsupported = Unsupported::Refuse);

/// The same for one entry of a fused graph's `op_desc` or `input_desc`.
mlir::FailureOr<OpEntry> parseOpEntry(const nlohmann::json &entry, llvm::StringRef place,
                                      mlir::MLIRContext *context,
                                      llvm::ArrayRef<expanders::OpRow> userOps);
mlir::FailureOr<TensorEntry> parseInputEntry(const nlohmann::json &entry, llvm::StringRef place,
                                             mlir::MLIRContext *context);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_JSON_DESCRIPTION_H
