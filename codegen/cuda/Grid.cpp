#include "codegen/cuda/Grid.h"

#include "codegen/common/Buffers.h"
#include "codegen/cuda/Tuning.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// What a device launches. A larger grid strides over the rest.
constexpr int64_t kMaxBlocks = INT32_MAX;

bool fitsDevice(const Size &blocks) {
  return blocks.isConstant() && blocks.constant() <= kMaxBlocks;
}

Value isAtLeast(Builder &b, const Int &x, const Int &y, Type type) {
  Value left = x.get(b, type);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::sge, left, y.get(b, type));
}

/// The last of `count` ascending words from `starts` on that `block` has reached.
Int bisect(Builder &b, Value starts, int64_t count, const Int &block, Type type) {
  Int found;
  for (int64_t half = count / 2; half > 0; count -= half, half = count / 2) {
    Int probe = found + half;
    Value isReached = isAtLeast(b, block, loadWord(b, starts, probe, type), type);
    Value next = probe.get(b, type);
    found = Int(b, arith::SelectOp::create(b, isReached, next, found.get(b, type)));
  }
  return found;
}

Value declareSharedMemory(Builder &b, ModuleOp module, const Twine &name, int64_t bytes) {
  if (bytes == 0)
    return LLVM::PoisonOp::create(b, LLVM::LLVMPointerType::get(b.getContext(), kSharedSpace));
  Builder outside = Builder::atBlockBegin(b.getLoc(), module.getBody());
  auto global = LLVM::GlobalOp::create(outside, LLVM::LLVMArrayType::get(b.getI8Type(), bytes),
                                       /*isConstant=*/false, LLVM::Linkage::Internal, name.str(),
                                       Attribute(), kVectorBytes, kSharedSpace);
  return LLVM::AddressOfOp::create(b, global);
}

/// All entries name the same array, whose size each launch gives.
Value declareSpareSharedMemory(Builder &b, ModuleOp module) {
  constexpr StringLiteral kName = "spare_shared";
  auto global = module.lookupSymbol<LLVM::GlobalOp>(kName);
  Builder outside = Builder::atBlockBegin(b.getLoc(), module.getBody());
  if (!global)
    global = LLVM::GlobalOp::create(outside, LLVM::LLVMArrayType::get(b.getI8Type(), 0),
                                    /*isConstant=*/false, LLVM::Linkage::External, kName,
                                    Attribute(), kVectorBytes, kSharedSpace);
  return LLVM::AddressOfOp::create(b, global);
}

} // namespace

bool Grid::add(const Instance &instance) {
  bool isNew = !families.contains(instance.step);
  // Besides its arguments, an instance needs its first block, and a family its two bounds.
  size_t needed = instance.buffers.size() + instance.sizes.size() + (isNew ? 3 : 1);
  if (words + needed > kMaxWords || (isNew && families.size() == kMaxBodiesInGrid))
    return false;
  words += needed;
  families[instance.step].push_back(instance);
  return true;
}

Grid::Layout Grid::layOut() const {
  Layout layout;
  for (const auto &[step, instances] : families) {
    layout.families.push_back({instances, {}, {}, std::ssize(layout.buffers)});
    for (const Instance &instance : instances)
      llvm::append_range(layout.buffers, instance.buffers);
  }
  auto nextWord = [&] { return std::ssize(layout.buffers) + std::ssize(layout.parameters); };
  for (Family &family : layout.families) {
    family.sizes = nextWord();
    for (const Instance &instance : family.instances)
      llvm::append_range(layout.parameters, instance.sizes);
    family.starts = nextWord();
    for (const Instance &instance : family.instances) {
      if (family.instances.size() > 1)
        layout.parameters.push_back(family.blocks);
      family.blocks += instance.blocks;
    }
    family.firstBlock = layout.blocks;
    layout.blocks += family.blocks;
    family.bounds = nextWord();
    if (families.size() > 1)
      llvm::append_values(layout.parameters, family.firstBlock, layout.blocks);
  }
  if (!fitsDevice(layout.blocks))
    layout.parameters.push_back(layout.blocks);
  return layout;
}

std::string Grid::key() const {
  std::string key = fitsDevice(layOut().blocks) ? "whole" : "strided";
  for (const auto &[step, instances] : families)
    key += ' ' + step->name + '*' + std::to_string(instances.size());
  return key;
}

std::string Grid::name() const {
  const std::string &first = families.front().first->name;
  return families.size() == 1 ? first : first + "_and_" + std::to_string(families.size() - 1);
}

/// `block` counts from the family's first.
void Grid::emitFamily(Builder &b, const Family &family, Value words, Value shared, Value block) {
  const Instance &first = family.instances.front();
  Type type = block.getType();
  Int own(b, block);
  Int number;
  if (family.instances.size() > 1) {
    Value starts = addressOfWord(b, words, family.starts);
    number = bisect(b, starts, std::ssize(family.instances), own, type);
    own = own - loadWord(b, starts, number, type);
  }
  Block &code = *first.step->code;
  IRMapping arguments;
  arguments.map(code.getArgument(Step::Buffers),
                addressOfWord(b, words, number * std::ssize(first.buffers) + family.buffers));
  arguments.map(code.getArgument(Step::Sizes),
                addressOfWord(b, words, number * std::ssize(first.sizes) + family.sizes));
  Value blockNumber = code.getArgument(Step::BlockNumber);
  arguments.map(blockNumber, resize(b, own.get(b), blockNumber.getType()));
  arguments.map(code.getArgument(Step::Shared), shared);
  if (Value spare = code.getArgument(Step::SpareShared); !spare.use_empty())
    arguments.map(spare, declareSpareSharedMemory(
                             b, b.getBlock()->getParentOp()->getParentOfType<ModuleOp>()));
  for (Operation &op : code)
    b.clone(op, arguments);
}

void Grid::emitEntry(ModuleOp module, StringRef name) const {
  Layout layout = layOut();
  int64_t wordCount = std::ssize(layout.buffers) + std::ssize(layout.parameters);
  Builder b = Builder::atBlockEnd(UnknownLoc::get(module.getContext()), module.getBody());
  auto entry = LLVM::LLVMFuncOp::create(
      b, name,
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()),
                                  {LLVM::LLVMPointerType::get(b.getContext())}));
  entry.setCConv(LLVM::CConv::PTX_Kernel);
  entry.setArgAttr(0, LLVM::LLVMDialect::getByValAttrName(),
                   TypeAttr::get(LLVM::LLVMArrayType::get(b.getI64Type(), wordCount)));
  entry.setArgAttr(0, LLVM::LLVMDialect::getAlignAttrName(), b.getI64IntegerAttr(sizeof(int64_t)));
  b.setInsertionPointToStart(entry.addEntryBlock(b));
  Value words = entry.getArgument(0);

  int64_t sharedBytes = 0;
  for (const auto &[step, instances] : families)
    sharedBytes = std::max(sharedBytes, step->sharedBytes);
  Value shared = declareSharedMemory(b, module, name + "_shared", sharedBytes);

  Type type = b.getIntegerType(fitsDevice(layout.blocks) ? 32 : 64);
  Value block = resize(b, readSpecialRegister(b, "ctaid.x"), type);
  b.setInsertionPoint(LLVM::ReturnOp::create(b, ValueRange()));
  if (!fitsDevice(layout.blocks)) {
    Value end = loadWord(b, words, wordCount - 1, type).get(b);
    auto loop =
        scf::ForOp::create(b, block, end, resize(b, readSpecialRegister(b, "nctaid.x"), type));
    b.setInsertionPointToStart(loop.getBody());
    block = loop.getInductionVar();
  }
  if (families.size() == 1)
    return emitFamily(b, layout.families.front(), words, shared, block);
  for (const Family &family : layout.families) {
    Int start = loadWord(b, words, family.bounds, type);
    Int end = loadWord(b, words, family.bounds + 1, type);
    Value own = (Int(b, block) - start).get(b);
    Value isOwn = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, own, (end - start).get(b));
    auto branch = scf::IfOp::create(b, isOwn, /*withElseRegion=*/false);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    emitFamily(b, family, words, shared, own);
  }
}

Call Grid::call(uint32_t function) const {
  Layout layout = layOut();
  Call call{function, std::move(layout.buffers)};
  for (const Size &parameter : layout.parameters)
    call.parameters.push_back(toSizeExpr(parameter));
  call.tasks = toSizeExpr(min(layout.blocks, kMaxBlocks));
  Size spareBytes;
  for (const auto &[step, instances] : families)
    for (const Instance &instance : instances)
      spareBytes = spareBytes == 0 ? instance.spareBytes : max(spareBytes, instance.spareBytes);
  call.scratchBytes = toSizeExpr(spareBytes);
  return call;
}

std::vector<GridPart> Grid::parts() const {
  std::vector<GridPart> all;
  for (const auto &[step, instances] : families)
    for (const Instance &instance : instances)
      all.push_back({instance.kernel, step->name, instance.sizes, instance.blocks});
  return all;
}

} // namespace opweld::codegen::cuda
