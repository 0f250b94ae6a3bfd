// Functions and their control flow.

#include "codegen/common/translate/Translator.h"

using namespace mlir;

namespace opweld::codegen {

void Translator::add(LLVM::LLVMFuncOp function) {
  current = llvm::Function::Create(
      cast<llvm::FunctionType>(types.translateType(function.getFunctionType())),
      llvm::GlobalValue::ExternalLinkage, function.getName(), module);
  // MLIR numbers the conventions as LLVM does.
  current->setCallingConv(static_cast<llvm::CallingConv::ID>(function.getCConv()));
  values.clear();
  for (auto [number, argument] : llvm::enumerate(current->args())) {
    values[function.getArgument(number)] = &argument;
    llvm::AttrBuilder attributes(b.getContext());
    if (auto type =
            function.getArgAttrOfType<TypeAttr>(number, LLVM::LLVMDialect::getByValAttrName()))
      attributes.addByValAttr(types.translateType(type.getValue()));
    if (auto bytes =
            function.getArgAttrOfType<IntegerAttr>(number, LLVM::LLVMDialect::getAlignAttrName()))
      attributes.addAlignmentAttr(bytes.getInt());
    argument.addAttrs(attributes);
  }
  enter(newBlock());
  emit(llvm::getSingleElement(function.getBody()));
  b.CreateRetVoid();
}

Translator::Values Translator::of(ValueRange range) const {
  return llvm::map_to_vector(range, [&](Value value) { return of(value); });
}

void Translator::define(ValueRange range, ArrayRef<llvm::Value *> translated) {
  for (auto [value, translation] : llvm::zip_equal(range, translated))
    values[value] = translation;
}

llvm::BasicBlock *Translator::newBlock(ValueRange arguments) {
  llvm::BasicBlock *block = newBlock();
  for (Value argument : arguments)
    values[argument] = llvm::PHINode::Create(typeOf(argument), 2, "", block);
  return block;
}

void Translator::enter(llvm::BasicBlock *block) {
  block->insertInto(current);
  b.SetInsertPoint(block);
}

void Translator::jump(llvm::BasicBlock *target, ArrayRef<llvm::Value *> arguments) {
  for (auto [phi, argument] : llvm::zip(target->phis(), arguments))
    phi.addIncoming(argument, b.GetInsertBlock());
  b.CreateBr(target);
}

Translator::Values Translator::emit(Block &block) {
  for (Operation &op : block.without_terminator())
    if (auto counted = dyn_cast<scf::ForOp>(op))
      emit(counted);
    else if (auto loop = dyn_cast<scf::WhileOp>(op))
      emit(loop);
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      emit(branch);
    else if (llvm::Value *result = instruction(&op); op.getNumResults() != 0)
      values[op.getResult(0)] = result;
  return of(block.back().getOperands());
}

void Translator::emit(scf::ForOp loop) {
  llvm::BasicBlock *test = newBlock(loop.getBody()->getArguments());
  llvm::BasicBlock *body = newBlock();
  llvm::BasicBlock *end = newBlock();
  auto goRound = [&](llvm::Value *counter, Values carried) {
    carried.insert(carried.begin(), counter);
    jump(test, carried);
  };
  goRound(of(loop.getLowerBound()), of(loop.getInitArgs()));
  enter(test);
  llvm::Value *counter = of(loop.getInductionVar());
  auto isBelow = loop.getUnsignedCmp() ? llvm::CmpInst::ICMP_ULT : llvm::CmpInst::ICMP_SLT;
  b.CreateCondBr(b.CreateICmp(isBelow, counter, of(loop.getUpperBound())), body, end);
  enter(body);
  Values carried = emit(*loop.getBody());
  goRound(b.CreateAdd(counter, of(loop.getStep())), std::move(carried));
  enter(end);
  define(loop.getResults(), of(loop.getRegionIterArgs()));
}

void Translator::emit(scf::WhileOp loop) {
  llvm::BasicBlock *test = newBlock(loop.getBeforeArguments());
  llvm::BasicBlock *body = newBlock();
  llvm::BasicBlock *end = newBlock();
  jump(test, of(loop.getInits()));
  enter(test);
  Values tested = emit(*loop.getBeforeBody());
  b.CreateCondBr(tested.front(), body, end);
  enter(body);
  define(loop.getAfterArguments(), ArrayRef(tested).drop_front());
  jump(test, emit(*loop.getAfterBody()));
  enter(end);
  define(loop.getResults(), ArrayRef(tested).drop_front());
}

void Translator::emit(scf::IfOp branch) {
  llvm::BasicBlock *end = newBlock(branch.getResults());
  llvm::BasicBlock *chosen = newBlock();
  llvm::BasicBlock *otherwise = branch.elseBlock() ? newBlock() : end;
  b.CreateCondBr(of(branch.getCondition()), chosen, otherwise);
  enter(chosen);
  jump(end, emit(*branch.thenBlock()));
  if (branch.elseBlock()) {
    enter(otherwise);
    jump(end, emit(*branch.elseBlock()));
  }
  enter(end);
}

} // namespace opweld::codegen
