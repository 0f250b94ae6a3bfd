// All that is known about one op: a row of the op table.

#ifndef OPWELD_EXPANDERS_OPROW_H
#define OPWELD_EXPANDERS_OPROW_H

#include "expanders/Formats.h"
#include "expanders/Tensor.h"
#include "ir/MapKind.h"

#include <functional>
#include <variant>

namespace opweld::expanders {

/// An input or output. Unless its traits say otherwise, it appears exactly once, and in a composite
/// it has the type and format of the op's main input.
struct Operand {
  enum Trait : unsigned {
    /// It may be left out, with all that follow it.
    Optional = 1U << 0,
    /// One or more. Only the last operand can be.
    Variadic = 1U << 1,
    /// The op may store a new value in it.
    Updated = 1U << 2,
    /// It may be left out, and is neither checked nor read.
    Unused = 1U << 3,
    /// It may be left out. If the attr of its name is missing, it is a constant that stands for it.
    /// If needed inputs follow it, they move up when it is left out.
    Setting = 1U << 4,
    /// It has the shape of the main input.
    SameShape = 1U << 5,
    /// It has one element, and may be in DefaultFormat.
    Scalar = 1U << 6,
    /// It is in DefaultFormat.
    Plain = 1U << 7,
    Float32 = 1U << 8,
    OrFloat32 = 1U << 9,
    OrFloat16 = 1U << 10,
    /// An input's type is neither checked nor widened. An output has the type that it is given.
    OwnType = 1U << 16,
    /// A vector [C] in DefaultFormat. Beside an NC1HWC0 tensor it is stored as [1, C/16, 1, 1, 16].
    PerChannel = 1U << 17,
    /// It may be complex, and the expander sees it so.
    OrComplex = 1U << 18,
    /// It may be complex. The op is linear in it, and runs once for each of the two parts.
    ByParts = 1U << 19,
  };

  bool is(unsigned anyOf) const { return (traits & anyOf) != 0; }

  llvm::StringRef name;
  unsigned traits = 0;
  /// The input that gives it its type, in place of the main one.
  std::optional<unsigned> typeFrom;
};

using Integers = llvm::SmallVector<int64_t, 4>;
using IntegerLists = std::vector<Integers>;
using Reals = std::vector<double>;

/// In the order of the alternatives of `AttrValue`. A format is a text in its usual spelling.
enum class AttrType : uint8_t { Flag, Integer, Real, Text, Integers, IntegerLists, Reals, Format };
using AttrValue =
    std::variant<bool, int64_t, double, llvm::StringRef, Integers, IntegerLists, Reals>;

struct Attr {
  llvm::StringRef name;
  AttrType type = AttrType::Flag;
  /// Without a default, the op is refused when its expander reads the attr and it is missing.
  std::optional<AttrValue> fallback;
  /// Other names for it.
  std::vector<llvm::StringRef> aliases;
  /// It has no default, but the expander can do without it. For the op reference.
  bool isOptional = false;
  /// If not empty, the values of a text. Any letter case stands for the spelling here.
  std::vector<llvm::StringRef> choices;
};

class OpCall;
using Results = llvm::SmallVector<Tensor, 4>;

enum class OpKind : uint8_t {
  /// It becomes `gk.composite`. Its types and formats are checked, and 16-bit floats are widened.
  Composite,
  /// It is expanded on import. It takes any types and formats, and gives the declared type.
  Primitive,
  /// A user's function defines it. It is expanded on import too, and its expander does the checks.
  User,
};

/// What an op becomes, which decides the kernels that it can share. For the op reference.
enum class Fusion : uint8_t { Elementwise, Index, Reduction, Serial, Contraction };

struct OpRow {
  /// The op's name, then its aliases.
  std::vector<llvm::StringRef> names;
  OpKind kind = OpKind::Composite;
  std::vector<Operand> inputs;
  std::vector<Attr> attrs;
  std::vector<Operand> outputs = {{"y"}};
  /// The input that the other operands take after.
  unsigned mainInput = 0;
  /// The types that a composite's main input may have.
  gk::Domain types = gk::Domain::Float;
  /// The same for a user's op, whose expander checks them.
  std::vector<mlir::Type> userTypes;
  /// The formats that a composite's main input may have. Empty means any, and the expander sees
  /// stored shapes. A blocked format that is listed here reaches it as the logical view
  /// (BlockedFormats.h).
  std::vector<llvm::StringRef> formats;
  std::function<Results(OpCall &op)> expand;
  /// What it computes, in a line for the op reference.
  llvm::StringRef summary;
  Fusion fusion = Fusion::Elementwise;
  /// Whether `opweld expand` can write it in the primitives of the JSON format.
  bool isExpandable = true;
};

/// The operand at `position` of a list whose last one may be variadic.
inline const Operand &operandAt(llvm::ArrayRef<Operand> operands, size_t position) {
  return operands[std::min(position, operands.size() - 1)];
}

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPROW_H
