#include "compiler/aot/Routine.h"

namespace opweld::object {

Routine::Routine(llvm::Module &module, const llvm::Twine &name, Type result,
                 llvm::ArrayRef<Type> parameters)
    : IRBuilder(module.getContext()), module(module) {
  auto types = llvm::map_to_vector(parameters, [&](Type type) { return typeOf(type); });
  built = llvm::Function::Create(llvm::FunctionType::get(typeOf(result), types, false),
                                 llvm::Function::InternalLinkage, module.getName() + name, module);
  built->setUWTableKind(llvm::UWTableKind::Default);
  built->addFnAttr("probe-stack", "inline-asm");
  SetInsertPoint(addBlock());
}

llvm::Type *Routine::typeOf(Type type) {
  return std::array<llvm::Type *, 4>{getVoidTy(), getInt32Ty(), getInt64Ty(), getPtrTy()}[type];
}

llvm::FunctionType *Routine::typeOf(Type result, llvm::ArrayRef<Value *> arguments) {
  return llvm::FunctionType::get(
      typeOf(result), llvm::map_to_vector(arguments, std::mem_fn(&Value::getType)), false);
}

llvm::BasicBlock *Routine::addBlock() { return llvm::BasicBlock::Create(getContext(), "", built); }

Value *Routine::localWords(size_t count) {
  InsertPointGuard guard(*this);
  SetInsertPoint(&built->getEntryBlock(), built->getEntryBlock().begin());
  return CreateAlloca(llvm::ArrayType::get(getInt64Ty(), count));
}

Value *Routine::globalWords(size_t count) {
  auto *type = llvm::ArrayType::get(getInt64Ty(), count);
  auto *words = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::PrivateLinkage,
                                         llvm::Constant::getNullValue(type));
  words->setAlignment(llvm::Align(8));
  return words;
}

Value *Routine::record(Value *words, Value *number, size_t size) {
  return CreateGEP(llvm::ArrayType::get(getInt64Ty(), size), words, number);
}

Value *Routine::get(Type type, Value *words, size_t index) {
  return CreateLoad(typeOf(type), at(words, index));
}

Value *Routine::call(Type result, Value *callee, llvm::ArrayRef<Value *> arguments) {
  return CreateCall(typeOf(result, arguments), callee, arguments);
}

Value *Routine::call(Type result, llvm::StringRef callee, llvm::ArrayRef<Value *> arguments) {
  return CreateCall(module.getOrInsertFunction(callee, typeOf(result, arguments)), arguments);
}

void Routine::when(Value *condition, llvm::function_ref<void()> body) {
  if (condition == getFalse())
    return;
  llvm::BasicBlock *then = addBlock();
  llvm::BasicBlock *after = addBlock();
  CreateCondBr(condition, then, after);
  SetInsertPoint(then);
  body();
  if (GetInsertBlock()->empty() || !GetInsertBlock()->back().isTerminator())
    CreateBr(after);
  SetInsertPoint(after);
}

void Routine::loop(int64_t begin, Value *end, llvm::function_ref<void(Value *)> body) {
  llvm::BasicBlock *before = GetInsertBlock();
  llvm::BasicBlock *head = addBlock();
  CreateBr(head);
  SetInsertPoint(head);
  llvm::PHINode *index = CreatePHI(getInt64Ty(), 2);
  index->addIncoming(getInt64(begin), before);
  when(CreateICmpSLT(index, end), [&] {
    body(index);
    index->addIncoming(CreateAdd(index, getInt64(1)), GetInsertBlock());
    CreateBr(head);
  });
}

void Routine::propagate(Value *error) {
  when(CreateIsNotNull(error), [&] { CreateRet(error); });
}

Value *Routine::message(const llvm::Twine &cause) {
  return CreateGlobalString((module.getName() + ": " + cause).str());
}

void Routine::refuse(Value *condition, const llvm::Twine &cause) {
  when(condition, [&] { CreateRet(message(cause)); });
}

Value *Routine::once(llvm::function_ref<Value *()> compute) {
  Value *kept = globalWords(1);
  auto load = [&] {
    llvm::LoadInst *word = CreateLoad(getInt64Ty(), kept);
    word->setAtomic(llvm::AtomicOrdering::Monotonic);
    return word;
  };
  when(CreateIsNull(load()), [&] {
    Value *word = compute();
    CreateStore(word, kept)->setAtomic(llvm::AtomicOrdering::Monotonic);
  });
  return load();
}

Value *addBytes(llvm::Module &module, llvm::ArrayRef<uint8_t> bytes, size_t alignment) {
  llvm::Constant *contents = llvm::ConstantDataArray::get(module.getContext(), bytes);
  auto *data = new llvm::GlobalVariable(module, contents->getType(), true,
                                        llvm::GlobalValue::PrivateLinkage, contents);
  data->setAlignment(llvm::Align(alignment));
  return data;
}

llvm::Function *addMachineCode(llvm::Module &module, llvm::ArrayRef<uint8_t> code,
                               size_t alignment) {
  // Prologue data is the one way to put given bytes among the code without an assembler.
  Routine r(module, ".code", Routine::Void, {});
  r.CreateUnreachable();
  llvm::Function *function = r.function();
  function->setLinkage(llvm::Function::PrivateLinkage);
  function->setPrologueData(llvm::ConstantDataArray::get(module.getContext(), code));
  function->setAlignment(llvm::Align(alignment));
  function->setUWTableKind(llvm::UWTableKind::None);
  function->setDoesNotThrow();
  function->addFnAttr(llvm::Attribute::Naked);
  return function;
}

} // namespace opweld::object
