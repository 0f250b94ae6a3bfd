// The dialect's registration, its attributes and its tensor types.

#include "ir/Limits.h"
#include "ir/Ops.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opweld::gk {
namespace {

constexpr unsigned kMaxSymbols = 1U << 20;

FailureOr<Size> parseSize(AsmParser &parser, unsigned depth = 0);

/// factor ::= integer | `s` number | (`floordiv` | `min` | `max`) `(` size `,` size `)`
FailureOr<Size> parseFactor(AsmParser &parser, unsigned depth) {
  SMLoc start = parser.getCurrentLocation();
  StringRef word;
  if (failed(parser.parseOptionalKeyword(&word))) {
    int64_t value = 0;
    if (parser.parseInteger(value))
      return failure();
    return Size(value);
  }
  unsigned number = 0;
  if (word.starts_with("s") && !word.drop_front().getAsInteger(10, number) && number < kMaxSymbols)
    return Size::symbol(number);
  auto op = llvm::StringSwitch<std::optional<Size::Op>>(word)
                .Case("floordiv", Size::Op::FloorDiv)
                .Case("min", Size::Op::Min)
                .Case("max", Size::Op::Max)
                .Default(std::nullopt);
  if (!op)
    return parser.emitError(start, "expected a number, a symbol such as s0, floordiv, min or max");
  if (parser.parseLParen())
    return failure();
  FailureOr<Size> left = parseSize(parser, depth + 1);
  if (failed(left) || parser.parseComma())
    return failure();
  FailureOr<Size> right = parseSize(parser, depth + 1);
  if (failed(right) || parser.parseRParen())
    return failure();
  return Size::apply(*op, *left, *right);
}

/// size ::= term ((`+` | `-`) term)*,  term ::= factor (`*` factor)*
FailureOr<Size> parseSize(AsmParser &parser, unsigned depth) {
  if (depth > kMaxOperators)
    return parser.emitError(parser.getCurrentLocation(), "the size is nested too deeply");
  Size sum;
  for (Size term = 1;;) {
    FailureOr<Size> factor = parseFactor(parser, depth);
    if (failed(factor))
      return failure();
    if (!isSimple({term, *factor}) || !isSimple(sum))
      return parser.emitError(parser.getCurrentLocation())
             << "the size has more than " << kMaxOperators << " operators";
    term *= *factor;
    if (succeeded(parser.parseOptionalStar()))
      continue;
    sum += term;
    if (succeeded(parser.parseOptionalPlus()))
      term = 1;
    else if (succeeded(parser.parseOptionalMinus()))
      term = -1;
    else
      return sum;
  }
}

} // namespace
} // namespace opweld::gk

#include "ir/Dialect.cpp.inc"
#include "ir/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "ir/Attributes.cpp.inc"

namespace opweld::gk {

void GkDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "ir/Attributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "ir/Ops.cpp.inc"
      >();
}

Attribute SizesAttr::parse(AsmParser &parser, Type) {
  Shape sizes;
  auto parseOne = [&]() -> ParseResult {
    FailureOr<Size> size = parseSize(parser);
    if (succeeded(size))
      sizes.push_back(*size);
    return failure(failed(size));
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, parseOne))
    return {};
  return get(parser.getContext(), sizes);
}

void SizesAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getValues(), printer, [&](const Size &size) { printer << size.str(); });
  printer << '>';
}

RankedTensorType tensorType(ArrayRef<Size> shape, Type element) {
  SmallVector<int64_t> dims;
  Shape symbolic;
  for (const Size &size : shape) {
    dims.push_back(size.isConstant() ? size.constant() : ShapedType::kDynamic);
    if (!size.isConstant())
      symbolic.push_back(size);
  }
  return RankedTensorType::get(dims, element,
                               symbolic.empty() ? Attribute()
                                                : SizesAttr::get(element.getContext(), symbolic));
}

bool isGraphTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return false;
  if (auto integer = dyn_cast<IntegerType>(tensor.getElementType())) {
    bool hasWidth = llvm::is_contained({8U, 16U, 32U, 64U}, integer.getWidth());
    if (!integer.isSignlessInteger(1) && (integer.isSigned() || !hasWidth))
      return false;
  } else if (!isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(tensor.getElementType())) {
    return false;
  }
  if (tensor.hasStaticShape())
    return !tensor.getEncoding();
  auto sizes = dyn_cast_or_null<SizesAttr>(tensor.getEncoding());
  return sizes && sizes.getValues().size() == tensor.getNumDynamicDims() &&
         llvm::none_of(sizes.getValues(), [](const Size &size) { return size.isConstant(); });
}

Shape shapeOf(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  Shape shape;
  size_t next = 0;
  for (int64_t dim : tensor.getShape())
    shape.push_back(ShapedType::isDynamic(dim)
                        ? cast<SizesAttr>(tensor.getEncoding()).getValues()[next++]
                        : Size(dim));
  return shape;
}

} // namespace opweld::gk
