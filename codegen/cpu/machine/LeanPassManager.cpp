#include "codegen/cpu/machine/LeanPassManager.h"

#include "codegen/cpu/isa/InstructionSet.h"

#include "llvm/Pass.h"

using namespace llvm;

namespace opweld::codegen::cpu {
namespace {

/// These find nothing to change in a kernel, but each takes time to set up and to look.
constexpr StringLiteral kIdle[] = {
    // Kernels call no library.
    "Merge contiguous icmps into a memcmp", "Expand memcmp() to load/stores",
    "Replace intrinsics with calls to vector library",
    "Partially inline calls to library functions", "X86 Optimize Call Frame",
    // They use no such feature of a language,
    "Lower Garbage Collection Instructions", "Shadow Stack GC Lowering",
    "Analyze Machine Code For Garbage Collection", "Fixup Statepoint Caller Saved",
    "StackMap Liveness Analysis", "Exception handling preparation", "Contiguously Lay Out Funclets",
    "ObjC ARC contraction", "Expand indirectbr instructions", "Prepare callbr",
    "Local Dynamic TLS Access Clean-up", "Merge disjoint stack slots",
    // nor of a processor,
    "Lower AMX intrinsics", "Lower AMX type for load/store", "Tile Register Pre-configure",
    "Tile Register Configure", "X86 Lower Tile Copy", "X86 Suppress APX features for relocation",
    "X86 Atom pad short functions", "X86 insert wait instruction",
    // have no debug information,
    "Remove Redundant DEBUG_VALUE analysis", "Live DEBUG_VALUE analysis",
    "Remove Loads Into Fake Uses", "Stack Frame Layout Analysis",
    "Check CFA info and insert CFI instructions if needed",
    // and ask for no instrumentation or hardening.
    "Instrument function entry/exit with calls to e.g. mcount() (post inlining)",
    "Insert fentry calls", "Insert XRay ops", "Implement the 'patchable-function' attribute",
    "Pseudo Probe Inserter", "Machine Sanitizer Binary Metadata", "Safe Stack instrumentation pass",
    "Insert KCFI indirect call checks", "X86 Indirect Branch Tracking", "X86 Indirect Thunks",
    "X86 Return Thunks", "X86 speculative load hardening",
    "X86 Speculative Execution Side Effect Suppression",
    "X86 Load Value Injection (LVI) Load Hardening",
    "X86 Load Value Injection (LVI) Ret-Hardening"};

/// These change the code, but do not make it faster.
constexpr StringLiteral kNotWorthwhile[] = {
    // A third of the time to compile, and addresses with an index absorb what it would save. The
    // pass on freezes only prepares for it.
    "Loop Strength Reduction", "Canonicalize Freeze Instructions in Loops",
    // It imitates what a core that runs out of order does by itself.
    "Post RA top-down list latency scheduler",
    // A function runs too long for its prologue to matter.
    "Shrink Wrapping analysis"};

} // namespace

void LeanPassManager::add(Pass *pass) {
  StringRef name = pass->getPassName();
  if (is_contained(kIdle, name) || is_contained(kNotWorthwhile, name) ||
      (set.keepsOrder && name.ends_with("Machine Instruction Scheduler")))
    delete pass;
  else
    legacy::PassManager::add(pass);
}

} // namespace opweld::codegen::cpu
