#include "codegen/common/Buffers.h"

#include "ir/Graph.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen {
namespace {

struct Postfix {
  SizeExpr constant(int64_t value) const { return SizeExpr::constant(value); }
  SizeExpr symbol(unsigned number) const { return SizeExpr::symbol(number); }
  SizeExpr apply(Size::Op op, SizeExpr left, const SizeExpr &right) const {
    llvm::append_range(left.steps, right.steps);
    left.steps.push_back({translate(op)});
    return left;
  }

  static SizeExpr::Op translate(Size::Op op) {
    switch (op) {
    case Size::Op::Add:
      return SizeExpr::Op::Add;
    case Size::Op::Mul:
      return SizeExpr::Op::Mul;
    case Size::Op::FloorDiv:
      return SizeExpr::Op::FloorDiv;
    case Size::Op::Min:
      return SizeExpr::Op::Min;
    case Size::Op::Max:
      return SizeExpr::Op::Max;
    }
    llvm_unreachable("unknown size operation");
  }
};

BufferRef toBufferRef(BufferAttr buffer) {
  SizeExpr position = toSizeExpr(buffer.getPosition());
  if (buffer.getKind() == BufferKind::Workspace)
    return {BufferRef::Kind::Workspace, position};
  return {buffer.getKind() == BufferKind::Input ? BufferRef::Kind::Input : BufferRef::Kind::Output,
          position};
}

void appendElements(std::vector<uint8_t> &bytes, DenseElementsAttr elements) {
  auto append = [&](const APInt &bits) {
    for (int64_t byte = 0; byte < byteWidth(elements.getElementType()); ++byte)
      bytes.push_back(bits.getZExtValue() >> (8 * byte));
  };
  if (isa<IntegerType>(elements.getElementType()))
    llvm::for_each(elements.getValues<APInt>(), append);
  else
    for (const APFloat &value : elements.getValues<APFloat>())
      append(value.bitcastToAPInt());
}

} // namespace

SizeExpr toSizeExpr(const Size &size) { return size.fold(Postfix()); }

BufferRef BufferTable::find(Value tensor) {
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return {BufferRef::Kind::Input, SizeExpr::constant(argument.getArgNumber())};
  auto constant = tensor.getDefiningOp<ConstantOp>();
  if (!constant)
    return toBufferRef(bufferOf(tensor));
  auto [entry, isNew] = constantOffsets.try_emplace(constant.getValue());
  if (isNew) {
    constants.resize(llvm::alignTo(constants.size(), kBufferAlignment));
    entry->second = std::ssize(constants);
    appendElements(constants, cast<DenseElementsAttr>(constant.getValue()));
  }
  return {BufferRef::Kind::Constant, SizeExpr::constant(entry->second)};
}

std::vector<BufferRef> BufferTable::buffersOf(const Kernel &kernel, const Body &copy) {
  std::vector<BufferRef> buffers;
  for (Value input : copy.inputs.empty() ? kernel.inputs : copy.inputs)
    buffers.push_back(find(input));
  for (Value result : kernel.op.getResults())
    buffers.push_back(find(result));
  if (SizeAttr partials = kernel.op.getPartialsAttr())
    buffers.push_back({BufferRef::Kind::Workspace, toSizeExpr(partials.getValue())});
  return buffers;
}

void addChecks(const Kernels &kernels, std::vector<Launch> &launches) {
  uint32_t number = 0;
  for (auto [result, value] : llvm::enumerate(returnOf(kernels.graph()).getOperands()))
    if (messageOfCheck(kernels.graph(), result)) {
      Value stored = stripReshapes(value);
      launches[kernels[stored.getDefiningOp<KernelOp>()].lastLaunch()].checks.push_back(
          {number++, toSizeExpr(bufferOf(stored).getPosition())});
    }
}

bool storesInPlace(KernelOp kernel, const Body &body, unsigned number) {
  BufferAttr buffer = bufferOf(kernel.getResult(number));
  if (!body.stores.empty() && body.stores.front().isUpdate)
    return true;
  return buffer.getKind() == BufferKind::Input && llvm::any_of(body.inputs, [&](Value input) {
           auto argument = dyn_cast<BlockArgument>(input);
           return argument && buffer.getPosition() == argument.getArgNumber();
         });
}

} // namespace opweld::codegen
