#include "codegen/common/SharedCode.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/MapVector.h"

#include <set>

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen {
namespace {

/// Whether its code follows from its strides, with no regard to where an axis ends.
bool isPlain(const Body &body) {
  return !body.stores.empty() && !body.stores.front().isUpdate &&
         llvm::none_of(body.nodes, [](const Node &node) {
           return node.as<IndexNode>() || node.as<SerialNode>();
         });
}

/// Products and windows plan their tiles from their sizes, and look for constants among their
/// operands. So they keep both.
bool isTiled(const Stage &stage) { return !stage.schedule.depth.empty(); }

/// Other functions have special forms for constants, as a power or an integer division has.
bool takesAnyValue(const Node &user, TypedAttr constant) {
  const auto *map = user.as<MapNode>();
  auto real = dyn_cast<FloatAttr>(constant);
  if (!map || (real && real.getValue().isNaN()) || constant.getType().isInteger(1))
    return false;
  using enum MapKind;
  if (map->kind == Div)
    return real && !real.getValue().getExactInverse(nullptr);
  return llvm::is_contained({Add, Sub, Mul, Fma, Max, Min, Select, Equal, NotEqual, Less, LessEqual,
                             Greater, GreaterEqual},
                            map->kind);
}

BitVector loadableConstants(const Body &body) {
  using enum BodyKind;
  BitVector isLoadable(body.nodes.size());
  if (body.nodes.empty() ||
      !llvm::is_contained({Elementwise, Rows, Columns, RowsAndColumns}, body.kind()))
    return isLoadable;
  // Loops are cut where a position meets a constant.
  bool hasPositions = llvm::any_of(body.nodes, std::mem_fn(&Node::as<IndexNode>));
  for (auto [id, node] : llvm::enumerate(body.nodes)) {
    isLoadable[id] = node.as<ConstantNode>() && !(hasPositions && node.type.isInteger(64));
    for (NodeId operand : node.operands)
      if (isLoadable[operand])
        isLoadable[operand] = takesAnyValue(node, body.nodes[operand].as<ConstantNode>()->value);
  }
  return isLoadable;
}

Attribute valueOf(const Body &body, NodeId constant) {
  return body.nodes[constant].as<ConstantNode>()->value;
}

} // namespace

std::optional<Axis> flatAxis(const Stage &stage) {
  auto suits = [](const Node &node) {
    const auto *load = node.as<LoadNode>();
    return !load || load->index == Index{load->index.offset} || load->index == Index{0, {{0, 1}}};
  };
  const Body &body = stage.body;
  bool isFlat = body.extents.size() == 1 && isPlain(body) && llvm::all_of(body.nodes, suits);
  return isFlat ? std::optional<Axis>(0) : std::nullopt;
}

std::optional<Axis> axisOfRows(const Stage &stage) {
  const auto &[scheduler, body, schedule, results] = stage;
  bool hasRows = isPlain(body) && !isTiled(stage) && !schedule.outer.empty() &&
                 !schedule.hasCombiningStep() &&
                 llvm::is_contained({BodyKind::Elementwise, BodyKind::Rows}, body.kind());
  return hasRows ? std::optional(schedule.outer.front()) : std::nullopt;
}

Stage withAnyExtent(Stage stage, std::optional<Axis> axis) {
  // No extent is negative.
  if (axis)
    stage.body.extents[*axis] = -1;
  return stage;
}

std::optional<Stage> withAnyConstants(const Stage &stage) {
  BitVector isLoadable = loadableConstants(stage.body);
  if (isLoadable.none() || isTiled(stage))
    return std::nullopt;
  Stage general = stage;
  // Nor does any load read there.
  for (NodeId id : isLoadable.set_bits())
    general.body.nodes[id].op = LoadNode{0, Index{-1}};
  return general;
}

void ConstantTables::loadWhatDiffers(ArrayRef<Body *> bodies) {
  const Body &first = *bodies.front();
  BitVector isLoadable = loadableConstants(first);
  llvm::MapVector<Type, SmallVector<NodeId>> differing;
  std::vector<std::vector<const void *>> forms(bodies.size());
  for (NodeId id : isLoadable.set_bits()) {
    if (llvm::all_of(bodies, [&](Body *body) { return valueOf(*body, id) == valueOf(first, id); }))
      continue;
    differing[first.nodes[id].type].push_back(id);
    for (auto [form, body] : llvm::zip(forms, bodies))
      form.push_back(valueOf(*body, id).getAsOpaquePointer());
  }
  if (std::set(forms.begin(), forms.end()).size() <= kMaxSpecialisations)
    return;
  for (Body *body : bodies)
    for (const auto &[type, constants] : differing)
      load(*body, type, constants);
}

void ConstantTables::load(Body &body, Type type, ArrayRef<NodeId> constants) {
  SmallVector<Attribute> values;
  for (NodeId id : constants) {
    Index index{std::ssize(values)};
    values.push_back(valueOf(body, id));
    body.nodes[id].op = LoadNode{static_cast<unsigned>(body.inputs.size()), index};
  }
  OpBuilder b(type.getContext());
  b.setInsertionPointToEnd(&tensors);
  auto elements = DenseElementsAttr::get(RankedTensorType::get({std::ssize(values)}, type), values);
  body.inputs.push_back(ConstantOp::create(b, b.getUnknownLoc(), elements.getType(), elements));
}

} // namespace opweld::codegen
