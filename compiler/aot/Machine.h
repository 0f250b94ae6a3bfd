// Generated code that asks the machine what it has, and shares a launch among its threads.

#ifndef OPWELD_COMPILER_AOT_MACHINE_H
#define OPWELD_COMPILER_AOT_MACHINE_H

#include "compiler/aot/Interface.h"
#include "compiler/aot/Routine.h"

namespace opweld::object {

/// Adds `int64_t choose(void)`: the position of the first program whose features the CPU and the
/// operating system support, or the number of programs if there is none.
llvm::Function *addChoice(llvm::Module &module, std::span<const Program> programs);

/// Adds `int64_t threadLimit(const NAME_options *options)`.
llvm::Function *addThreadLimit(llvm::Module &module);

/// The threads of a run and their memory, and then the launch at hand.
enum TeamWord : uint8_t {
  TeamOptions,
  TeamLimit,
  TeamWorkspace,
  TeamScratch,
  TeamScratchStride,
  TeamCalls,
  TeamCallCount,
  TeamTasks,
  TeamWork,
  TeamThreads,
  TeamWords
};

/// As `BoundCall`, but a call may have no tasks.
enum CallWord : uint8_t {
  CallKernel,
  CallBuffers,
  CallParameters,
  CallTasks,
  CallWork,
  CallWorkBefore,
  CallWords
};

/// Adds `void launch(int64_t *team)`, which needs every word of the team but `TeamThreads`.
llvm::Function *addLaunch(llvm::Module &module);

} // namespace opweld::object

#endif // OPWELD_COMPILER_AOT_MACHINE_H
