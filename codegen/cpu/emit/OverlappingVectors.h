// A loop that stores a run by whole vectors alone.
//
// Where an element may be stored twice, the first and the last vector overlap their neighbours in
// place of being masked. That spares the masked stores, which take as long as all the rest of a
// short run, and a second copy of the body. The vectors between them can then start where most of
// a stencil's accesses are aligned.

#ifndef OPWELD_CODEGEN_CPU_EMIT_OVERLAPPINGVECTORS_H
#define OPWELD_CODEGEN_CPU_EMIT_OVERLAPPINGVECTORS_H

#include "codegen/cpu/emit/Emitter.h"

namespace opweld::codegen::cpu {

/// Does all the stores of an elementwise body for a piece of its inner loop. It falls back on
/// `forVectors` for stores that stream or are made in place.
void storeByOverlappingVectors(Emitter &e, const Range &range);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_EMIT_OVERLAPPINGVECTORS_H
