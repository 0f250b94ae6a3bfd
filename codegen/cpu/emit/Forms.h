// A function whose loops have several forms, among which run-time sizes choose.

#ifndef OPWELD_CODEGEN_CPU_EMIT_FORMS_H
#define OPWELD_CODEGEN_CPU_EMIT_FORMS_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// `first` runs if `chosen` is 1, and `second` if it is 0. Each emits its loops and returns their
/// number of tasks, and so does this. Only a form that can be chosen is emitted.
inline gk::Size emitEither(Emitter &e, const gk::Size &chosen, llvm::function_ref<gk::Size()> first,
                           llvm::function_ref<gk::Size()> second) {
  gk::Size ofFirst, ofSecond;
  ifPositive(e.b, e.size(chosen), [&] { ofFirst = first(); }, [&] { ofSecond = second(); });
  return chosen * ofFirst + (1 - chosen) * ofSecond;
}

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_EMIT_FORMS_H
