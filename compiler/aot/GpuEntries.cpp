// A GPU object holds a module, which the runtime library loads at the first call.

#include "compiler/aot/Entries.h"
#include "include/opweld/runtime.h"
#include "runtime/ModuleFormat.h"

#include "llvm/ADT/StringExtras.h"

namespace opweld::object {
namespace {

using enum Routine::Type;

void returnLastErrorIf(Routine &r, Value *hasFailed) {
  r.when(hasFailed, [&] { r.CreateRet(r.call(Pointer, "opweld_last_error", {})); });
}

/// `opweld_module *load(void)`, which gives null after a failure and tries again at the next call.
llvm::Function *addLoad(llvm::Module &module, const ModuleImage &image) {
  Routine r(module, ".load", Pointer, {});
  Value *kept = r.globalWords(1);
  llvm::LoadInst *earlier = r.CreateLoad(r.getPtrTy(), kept);
  earlier->setAtomic(llvm::AtomicOrdering::Acquire);
  r.when(r.CreateIsNotNull(earlier), [&] { r.CreateRet(earlier); });

  std::string bytes = serializeModule({image.signature, image.programs});
  Value *result = r.localWords(1);
  Value *status = r.call(Int, "opweld_module_load",
                         {addBytes(module, llvm::arrayRefFromStringRef(bytes), 1),
                          r.getInt64(bytes.size()), r.null(), result});
  r.when(r.CreateIsNotNull(status), [&] { r.CreateRet(r.null()); });
  Value *own = r.get(Pointer, result);
  Value *exchange =
      r.CreateAtomicCmpXchg(kept, r.null(), own, llvm::Align(8),
                            llvm::AtomicOrdering::AcquireRelease, llvm::AtomicOrdering::Acquire);
  r.when(r.CreateExtractValue(exchange, 1), [&] { r.CreateRet(own); });
  // Another thread was first.
  r.call(Void, "opweld_module_free", {own});
  r.CreateRet(r.CreateExtractValue(exchange, 0));
  return r.function();
}

Value *launchOptionsOf(Routine &r, Value *options) {
  constexpr size_t kWords = sizeof(opweld_launch_options) / 8;
  Value *words = r.localWords(kWords);
  for (size_t k = 0; k < kWords; ++k)
    r.set(words, k, r.getInt64(k == 0 ? sizeof(opweld_launch_options) : 0));
  for (auto [from, offset] :
       {std::pair(OptionStream, offsetof(opweld_launch_options, stream)),
        std::pair(OptionWorkspace, offsetof(opweld_launch_options, workspace)),
        std::pair(OptionWorkspaceBytes, offsetof(opweld_launch_options, workspace_bytes))})
    r.set(words, offset / 8, r.get(Word, options, from));
  return words;
}

llvm::Function *addRun(llvm::Module &module, const Signature &signature, llvm::Function *load) {
  Routine r(module, ".run", Pointer, {Pointer, Pointer, Pointer});
  Value *loaded = r.call(Pointer, load, {});
  returnLastErrorIf(r, r.CreateIsNull(loaded));
  Value *result = r.localWords(1);
  Value *status = r.call(Int, "opweld_bind_symbols",
                         {loaded, r.argument(0), r.getInt64(signature.symbolCount), result});
  returnLastErrorIf(r, r.CreateIsNotNull(status));
  Value *binding = r.get(Pointer, result);
  Value *options = launchOptionsOf(r, r.argument(2));
  status = r.call(Int, "opweld_launch",
                  {binding, r.argument(1), r.at(r.argument(1), signature.inputs.size()), options});
  r.call(Void, "opweld_binding_free", {binding});
  returnLastErrorIf(r, r.CreateIsNotNull(status));
  r.CreateRet(r.null());
  return r.function();
}

llvm::Function *addInferShapes(llvm::Module &module, const Interface &interface) {
  Routine r(module, ".infer_shapes", Pointer, {Pointer, Pointer, Pointer});
  Value *memory = r.localWords(MemoryWords);
  r.propagate(
      r.call(Pointer, addMeasure(module, interface), {r.argument(0), r.argument(2), memory}));
  r.set(r.argument(2), 0, r.get(Word, memory, MemoryWorkspace));
  r.CreateRet(r.null());
  return r.function();
}

llvm::Function *addArch(llvm::Module &module, llvm::Function *load) {
  Routine r(module, ".arch", Pointer, {});
  Value *loaded = r.call(Pointer, load, {});
  r.when(r.CreateIsNull(loaded), [&] { r.CreateRet(r.null()); });
  r.CreateRet(r.call(Pointer, "opweld_module_arch", {loaded}));
  return r.function();
}

} // namespace

Entries addGpuEntries(llvm::Module &module, const Interface &interface) {
  llvm::Function *load = addLoad(module, interface.image);
  return {addRun(module, interface.image.signature, load), addInferShapes(module, interface),
          addArch(module, load)};
}

} // namespace opweld::object
