#include "compiler/mindspore/PrimitiveGraph.h"

#include "compiler/mindspore/Decompositions.h"
#include "compiler/mindspore/PrimitiveNames.h"
#include "expanders/ElementTypes.h"
#include "expanders/OpTable.h"
#include "expanders/TensorBuilder.h"
#include "ir/Ops.h"
#include "ir/Unsupported.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace opweld::mindspore {
namespace {

using namespace expanders;
using namespace imports;
using gk::MapKind;

TensorEntry entryOf(ArrayRef<Size> shape, Type element) {
  TensorEntry entry{.element = element, .format = kDefaultFormat.str()};
  for (const Size &size : shape)
    entry.shape.push_back(size.isConstant() ? size.constant() : -1);
  if (llvm::is_contained(entry.shape, -1))
    for (const Size &size : shape)
      entry.symbols.push_back(size.str());
  if (shape.empty())
    entry.shape = {1};
  return entry;
}

TensorEntry entryOf(Value value) { return entryOf(gk::shapeOf(value), gk::elementOf(value)); }

TensorEntry retyped(const TensorEntry &like, Type element) {
  return {.element = element, .shape = like.shape, .symbols = like.symbols, .format = like.format};
}

TensorEntry scalarEntry(Attribute value, Type element) {
  TensorEntry entry = entryOf({}, element);
  entry.value = DenseElementsAttr::get(RankedTensorType::get({}, element), value);
  return entry;
}

bool hasSameShape(const TensorEntry &a, const TensorEntry &b) {
  return a.shape == b.shape && a.symbols == b.symbols;
}

class Describer {
public:
  Describer(const Description &request, func::FuncOp graph)
      : request(request.ops.front()), graph(graph), builder(graph.getContext()) {
    answer.name = request.name;
    answer.process = request.process;
  }

  FailureOr<Description> run();

private:
  void addInputs();
  /// BatchMatMulV2 is BatchMatMul under another name.
  StringRef plainName() const { return request.row->names.front().rsplit("V2").first; }
  bool isItsOwnAnswer();
  void repeatRequest();
  void addResults();
  void addOutput(TensorEntry x, const TensorEntry &declared);
  TensorEntry resultAt(unsigned number);

  /// Describes a constant or a broadcast when it is first needed; all else is there already.
  TensorEntry entryFor(Value value);
  TensorEntry describe(gk::ConstantOp op);
  TensorEntry describe(gk::IotaOp op);
  TensorEntry describe(gk::SliceOp op);
  TensorEntry describe(gk::PadOp op);
  TensorEntry describe(gk::MapOp op);
  TensorEntry describe(Operation *op);
  std::vector<TensorEntry> operandsOf(gk::MapOp op);
  TensorEntry valueOf(const Size &size);
  TensorEntry logOfOnePlus(const TensorEntry &x, bool mayBeInfinite);
  TensorEntry powerOfTwo(gk::MapOp op);
  TensorEntry reshape(const TensorEntry &x, const TensorEntry &result);
  TensorEntry broadcast(const TensorEntry &x, const TensorEntry &result);

  TensorEntry add(StringRef name, std::vector<TensorEntry> inputs, TensorEntry result,
                  ArrayRef<NamedAttribute> attrs = {});
  std::string freshName() { return "t" + std::to_string(names++); }
  /// That of the first input of this shape, so that a label follows the data through the graph.
  std::string formatFor(const TensorEntry &x) const;
  NamedAttribute list(StringRef name, ArrayRef<int64_t> values) {
    return {name, builder.getI64ArrayAttr(values)};
  }
  NamedAttribute integer(StringRef name, int64_t value) {
    return {name, builder.getI64IntegerAttr(value)};
  }
  TensorEntry refuse(const Twine &reason);
  int64_t known(const Size &size);

  const OpEntry &request;
  func::FuncOp graph;
  Builder builder;
  Description answer;
  DenseMap<Value, TensorEntry> entries;
  DenseMap<unsigned, TensorEntry> symbolValues;
  unsigned names = 0;
  bool hasFailed = false;
};

TensorEntry Describer::refuse(const Twine &reason) {
  if (!std::exchange(hasFailed, true))
    gk::emitUnsupported(request.location) << "it compiles, but cannot be expanded: " + reason;
  return entryOf({}, builder.getF32Type());
}

int64_t Describer::known(const Size &size) {
  if (!size.isConstant())
    refuse("it needs a run-time size in an attr, which no primitive takes");
  return size.constant();
}

std::string Describer::formatFor(const TensorEntry &x) const {
  auto like = llvm::find_if(answer.inputs,
                            [&](const TensorEntry &input) { return input.shape == x.shape; });
  return like == answer.inputs.end() ? kDefaultFormat.str() : like->format;
}

TensorEntry Describer::add(StringRef name, std::vector<TensorEntry> inputs, TensorEntry result,
                           ArrayRef<NamedAttribute> attrs) {
  result.name = freshName();
  result.format = formatFor(result);
  answer.ops.push_back({.row = findOp(name, OpKind::Primitive),
                        .inputs = std::move(inputs),
                        .outputs = {result},
                        .settings = builder.getDictionaryAttr(attrs)});
  return result;
}

TensorEntry Describer::reshape(const TensorEntry &x, const TensorEntry &result) {
  return hasSameShape(x, result) ? x : add("Reshape", {x}, result, list("shape", result.shape));
}

TensorEntry Describer::broadcast(const TensorEntry &x, const TensorEntry &result) {
  return hasSameShape(x, result) ? x : add("BroadcastTo", {x}, result, list("shape", result.shape));
}

/// `size` as an int64 scalar. No primitive reads a size, but a shape can name one. So the symbol s0
/// is the sum of a 1 that is broadcast to [s0], and the rest is arithmetic.
TensorEntry Describer::valueOf(const Size &size) {
  struct Algebra {
    TensorEntry constant(int64_t number) const {
      return scalarEntry(self.builder.getI64IntegerAttr(number), i64);
    }
    TensorEntry symbol(unsigned number) const {
      auto [known, isNew] = self.symbolValues.try_emplace(number);
      if (isNew)
        known->second =
            self.add("ReduceSum", {self.broadcast(constant(1), entryOf(Size::symbol(number), i64))},
                     entryOf({}, i64),
                     {self.list("axis", 0), {"keep_dims", self.builder.getBoolAttr(true)}});
      return known->second;
    }
    TensorEntry apply(Size::Op op, const TensorEntry &a, const TensorEntry &b) const {
      constexpr StringLiteral kNames[] = {"Add", "Mul", "FloorDiv", "Minimum", "Maximum"};
      return self.add(kNames[llvm::to_underlying(op)], {a, b}, entryOf({}, i64));
    }

    Describer &self;
    Type i64;
  };
  return size.fold(Algebra{*this, builder.getI64Type()});
}

TensorEntry Describer::describe(gk::ConstantOp op) {
  auto value = cast<DenseElementsAttr>(op.getValue());
  if (value.isSplat())
    return broadcast(scalarEntry(value.getSplatValue<Attribute>(), value.getElementType()),
                     entryOf(op));
  auto input = llvm::find_if(answer.inputs, [&](const TensorEntry &x) { return x.value == value; });
  if (input == answer.inputs.end())
    return refuse("it needs a table of constants, and those of an expansion are scalars");
  TensorEntry named = retyped(*input, input->element);
  named.name = input->name;
  return isComplex(named.element) ? add("CReal", {named}, entryOf(op)) : named;
}

TensorEntry Describer::describe(gk::IotaOp op) {
  TensorEntry ones =
      broadcast(scalarEntry(builder.getI64IntegerAttr(1), builder.getI64Type()), entryOf(op));
  return add("CumSum", {ones}, entryOf(op),
             {integer("axis", 0),
              {"exclusive", builder.getBoolAttr(true)},
              {"reverse", builder.getBoolAttr(false)}});
}

TensorEntry Describer::describe(gk::SliceOp op) {
  TensorEntry source = entryFor(op.getSource());
  ArrayRef<Size> offsets = op.getOffsets().getValues();
  if (isComplex(source.element))
    return add(offsets.back() == 0 ? "CReal" : "CImag", {source}, entryOf(op));
  if (!llvm::is_sorted(op.getAxes()) || llvm::adjacent_find(op.getAxes()) != op.getAxes().end())
    return refuse("it slides a window, which no primitive does");

  Shape whole = gk::shapeOf(op.getSource());
  Shape sizes(whole.size(), 1);
  Integers strides(whole.size(), 1);
  for (auto [axis, step, size] : llvm::zip(op.getAxes(), op.getSteps(), gk::shapeOf(op))) {
    sizes[axis] = size;
    strides[axis] = step;
  }
  Integers begin;
  Integers end;
  int64_t openEnds = 0;
  for (auto [axis, offset, size, stride] : llvm::enumerate(offsets, sizes, strides)) {
    Size stop = offset + size * stride;
    bool isOpen = stop == whole[axis] || (stop.isConstant() && stop.constant() < 0);
    begin.push_back(known(offset));
    end.push_back(isOpen ? 0 : known(stop));
    openEnds |= int64_t(isOpen) << axis;
  }
  TensorEntry box =
      add("StridedSlice", {source}, entryOf(sizes, source.element),
          {list("begin", begin), list("end", end), list("strides", strides),
           integer("begin_mask", 0), integer("end_mask", openEnds), integer("ellipsis_mask", 0),
           integer("new_axis_mask", 0), integer("shrink_axis_mask", 0)});
  return reshape(box, entryOf(op));
}

TensorEntry Describer::describe(gk::PadOp op) {
  Integers head;
  Integers tail;
  Shape before = gk::shapeOf(op.getSource());
  Shape after = gk::shapeOf(op);
  for (auto [offset, size, padded] : llvm::zip(op.getOffsets().getValues(), before, after)) {
    head.push_back(known(offset));
    tail.push_back(known(padded - size - offset));
  }
  return add("PadAkg", {entryFor(op.getSource())}, entryOf(op),
             {list("head", head), list("tail", tail), {"pad_val", op.getFill()}});
}

/// Broadcasts are left implicit if they then mean the same. Beside a FRACTAL_NZ operand they do
/// so only for a single element.
std::vector<TensorEntry> Describer::operandsOf(gk::MapOp op) {
  bool hasTiles =
      llvm::any_of(answer.inputs, [](const TensorEntry &x) { return x.format == kFractalNz; });
  SmallVector<Value> operands;
  Shape shape;
  for (Value operand : op.getInputs()) {
    auto stretch = operand.getDefiningOp<gk::BroadcastOp>();
    bool isImplicit = stretch && (!hasTiles || gk::elementCount(stretch.getSource()) == 1);
    operands.push_back(isImplicit ? stretch.getSource() : operand);
    // The product in a·b + c is an op of its own, which must have the whole shape too.
    if (op.getKind() != MapKind::Fma || operands.size() <= 2)
      shape = commonShape(shape, gk::shapeOf(operands.back()));
  }
  if (shape != gk::shapeOf(op))
    operands.front() = op.getInputs().front();
  std::vector<TensorEntry> described;
  for (Value operand : operands)
    described.push_back(entryFor(operand));
  return described;
}

/// With w = 1 + x as rounded, ln(w)·x/(w − 1) makes up for that rounding.
TensorEntry Describer::logOfOnePlus(const TensorEntry &x, bool mayBeInfinite) {
  TensorEntry like = retyped(x, x.element);
  TensorEntry one = scalarEntry(scalarOf(1, x.element), x.element);
  TensorEntry w = add("Add", {x, one}, like);
  TensorEntry correction = add("RealDiv", {x, add("Sub", {w, one}, like)}, like);
  TensorEntry corrected = add("Mul", {add("Log", {w}, like), correction}, like);
  TensorEntry condition = retyped(x, builder.getI1Type());
  TensorEntry isItself = add("Equal", {w, one}, condition);
  if (mayBeInfinite) {
    TensorEntry infinity =
        scalarEntry(scalarOf(std::numeric_limits<double>::infinity(), x.element), x.element);
    isItself = add("LogicalOr", {isItself, add("Equal", {x, infinity}, condition)}, condition);
  }
  return add("Select", {isItself, x, corrected}, like);
}

static bool isNumber(Value tensor, double number) {
  auto constant = dyn_cast_or_null<FloatAttr>(gk::splatOf(tensor));
  return constant && constant == FloatAttr::get(constant.getType(), number);
}

/// Whether `tensor` is e^−|x|, as in Softplus.
static bool isDecay(Value tensor) {
  for (MapKind kind : {MapKind::Exp, MapKind::Neg, MapKind::Abs}) {
    auto op = tensor.getDefiningOp<gk::MapOp>();
    if (!op || op.getKind() != kind)
      return false;
    tensor = op.getInputs()[0];
  }
  return true;
}

/// 2^t is e^(t·ln 2), since other compilers have a quick Exp and a slow Pow.
TensorEntry Describer::powerOfTwo(gk::MapOp op) {
  TensorEntry result = entryOf(op);
  TensorEntry factor = scalarEntry(scalarOf(std::numbers::ln2, result.element), result.element);
  return add("Exp", {add("Mul", {entryFor(op.getInputs()[1]), factor}, result)}, result);
}

TensorEntry Describer::describe(gk::MapOp op) {
  // Pow itself and a user's op may count on exact powers.
  if (op.getKind() == MapKind::Pow && isNumber(op.getInputs()[0], 2) &&
      request.row->kind == OpKind::Composite)
    return powerOfTwo(op);
  std::vector<TensorEntry> inputs = operandsOf(op);
  TensorEntry result = entryOf(op);
  switch (op.getKind()) {
  case MapKind::Copy:
    return inputs[0];
  case MapKind::Cast:
  case MapKind::Bitcast:
    return add(primitiveOf(op), inputs, result,
               NamedAttribute("dst_type", builder.getStringAttr(nameOf(result.element))));
  case MapKind::Fma:
    return add("Add", {add("Mul", {inputs[0], inputs[1]}, result), inputs[2]}, result);
  case MapKind::Log1p:
    return logOfOnePlus(inputs[0], !isDecay(op.getInputs()[0]));
  default:
    return add(primitiveOf(op), inputs, result);
  }
}

TensorEntry Describer::describe(Operation *op) {
  TensorEntry result = entryOf(op->getResult(0));
  auto source = [&] { return entryFor(op->getOperand(0)); };
  return llvm::TypeSwitch<Operation *, TensorEntry>(op)
      .Case<gk::ConstantOp, gk::IotaOp, gk::SliceOp, gk::PadOp, gk::MapOp>(
          [&](auto specific) { return describe(specific); })
      .Case([&](gk::SizeOp size) { return valueOf(size.getValue().getValue()); })
      .Case([&](gk::ReshapeOp) { return reshape(source(), result); })
      .Case([&](gk::BroadcastOp) { return broadcast(source(), result); })
      .Case([&](gk::TransposeOp view) {
        return add("Transpose", {source()}, result, list("perm", view.getPermutation()));
      })
      .Case([&](gk::ReduceOp reduction) {
        return add(primitiveOf(reduction), {source()}, result,
                   {list("axis", reduction.getAxes()), {"keep_dims", builder.getBoolAttr(true)}});
      })
      .Case([&](gk::ConcatOp concat) {
        std::vector<TensorEntry> parts;
        for (Value part : concat.getInputs())
          parts.push_back(entryFor(part));
        return add("Concat", parts, result,
                   integer("axis", static_cast<int64_t>(concat.getAxis())));
      })
      .Default([&](Operation *) {
        return refuse("no primitive stands for " + op->getName().getStringRef());
      });
}

TensorEntry Describer::entryFor(Value value) {
  if (auto found = entries.find(value); found != entries.end())
    return found->second;
  TensorEntry entry = describe(value.getDefiningOp());
  return entries[value] = entry;
}

void Describer::addInputs() {
  unsigned passed = 0;
  for (TensorEntry input : request.inputs) {
    input.name = freshName();
    if (!input.value) {
      BlockArgument argument = graph.getArgument(passed++);
      TensorEntry resolved =
          entryOf(ArrayRef(gk::shapeOf(argument)).take_front(input.shape.size()), input.element);
      input.shape = resolved.shape;
      input.symbols = resolved.symbols;
      entries[argument] = input;
    } else if (input.shape.empty()) {
      input.shape = {1};
    }
    answer.inputs.push_back(input);
  }
}

/// A primitive that works by position has no better form than itself.
bool Describer::isItsOwnAnswer() {
  const OpRow *row = findOp(plainName(), OpKind::Primitive);
  return row && row->kind == OpKind::Primitive && llvm::any_of(graph.front(), [](Operation &op) {
           return gk::isSerial(&op) || isa<gk::DotOp, gk::GatherOp, gk::IotaOp>(op);
         });
}

void Describer::repeatRequest() {
  NamedAttrList attrs;
  for (NamedAttribute attr : request.settings)
    if (auto values = dyn_cast<ArrayAttr>(attr.getValue()); !values || !values.empty())
      attrs.push_back(attr);
  const TensorEntry &declared = request.outputs.front();
  Shape shape = gk::shapeOf(graph.getResultTypes().front());
  TensorEntry result = entryOf(ArrayRef(shape).take_front(declared.shape.size()), declared.element);
  addOutput(add(plainName(), answer.inputs, result, attrs.getAttrs()), declared);
}

TensorEntry Describer::resultAt(unsigned number) {
  Value value = gk::returnOf(graph).getOperand(number);
  if (!graph.getResultAttr(number, gk::kComplexAttr))
    return entryFor(value);
  // The importer interleaves the parts, each reshaped to have a last axis of 1.
  auto partAt = [&](unsigned k) {
    return entryFor(value.getDefiningOp()->getOperand(k).getDefiningOp()->getOperand(0));
  };
  TensorEntry real = partAt(0);
  return add("Complex", {real, partAt(1)}, retyped(real, ComplexType::get(real.element)));
}

/// An output needs an op of its own, whose result has the declared format.
void Describer::addOutput(TensorEntry x, const TensorEntry &declared) {
  auto hasName = [&](const TensorEntry &other) { return other.name == x.name; };
  bool isLast = !answer.ops.empty() && hasName(answer.ops.back().outputs.front());
  if (x.value || llvm::any_of(answer.inputs, hasName) || llvm::any_of(answer.outputs, hasName) ||
      (x.format != declared.format && !isLast))
    x = add(x.value ? "BroadcastTo" : "Reshape", {x}, retyped(x, x.element),
            list("shape", x.shape));
  if (x.format != declared.format)
    x.format = answer.ops.back().outputs.front().format = declared.format;
  answer.outputs.push_back(x);
}

void Describer::addResults() {
  gk::eraseDeadOps(graph.front());
  DenseSet<Operation *> interleaving;
  for (auto [number, value] : llvm::enumerate(gk::returnOf(graph).getOperands()))
    if (graph.getResultAttr(number, gk::kComplexAttr)) {
      Operation *pairs = value.getDefiningOp();
      interleaving.insert(pairs);
      for (Value part : pairs->getOperands())
        interleaving.insert(part.getDefiningOp());
    }
  for (Operation &op : graph.front().without_terminator())
    if (!isa<gk::ConstantOp, gk::BroadcastOp>(op) && !interleaving.contains(&op))
      entryFor(op.getResult(0));

  for (auto [number, declared] : llvm::enumerate(request.outputs))
    addOutput(resultAt(number), declared);
  std::vector<std::vector<TensorEntry>> assignments;
  for (unsigned number = request.outputs.size(); number < graph.getNumResults(); ++number)
    assignments.push_back(
        {entries[graph.getArgument(*gk::updatedArgument(graph, number))], resultAt(number)});
  for (const std::vector<TensorEntry> &operands : assignments)
    add("Assign", operands, retyped(operands[0], operands[0].element));
}

FailureOr<Description> Describer::run() {
  if (!request.row->isExpandable) {
    refuse("it has no form in the primitives of the JSON format");
    return failure();
  }
  addInputs();
  if (isItsOwnAnswer())
    repeatRequest();
  else
    addResults();
  if (hasFailed)
    return failure();
  return std::move(answer);
}

} // namespace

FailureOr<Description> describeExpansion(const Description &request, func::FuncOp graph) {
  if (failed(decomposeForJson(graph)))
    return failure();
  return Describer(request, graph).run();
}

} // namespace opweld::mindspore
