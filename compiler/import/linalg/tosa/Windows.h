// The sliding windows of TOSA's convolutions and poolings.

#ifndef OPWELD_COMPILER_IMPORT_LINALG_TOSA_WINDOWS_H
#define OPWELD_COMPILER_IMPORT_LINALG_TOSA_WINDOWS_H

#include "compiler/import/linalg/tosa/TosaOp.h"

namespace opweld::imports {

/// A view of the op's input [N, I..., C] as [N, O..., K..., C], where K is `kernel` and O counts
/// the windows. It follows the op's `pad` and `stride`, and the padding is the scalar `fill`.
Tensor windowsOf(const TosaOp &op, llvm::ArrayRef<Size> kernel, llvm::ArrayRef<int64_t> dilation,
                 Tensor fill);

} // namespace opweld::imports

#endif // OPWELD_COMPILER_IMPORT_LINALG_TOSA_WINDOWS_H
