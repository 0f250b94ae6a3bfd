// The sliding windows of TOSA's convolutions and poolings.

#ifndef OPWELD_COMPILER_FORMATS_UPSTREAM_TOSA_WINDOWS_H
#define OPWELD_COMPILER_FORMATS_UPSTREAM_TOSA_WINDOWS_H

#include "compiler/formats/upstream/tosa/TosaOp.h"

namespace opweld::formats {

/// A view of the op's input [N, I..., C] as [N, O..., K..., C], where K is `kernel` and O counts
/// the windows. It follows the op's `pad` and `stride`, and the padding is the scalar `fill`.
Tensor windowsOf(const TosaOp &op, llvm::ArrayRef<Size> kernel, llvm::ArrayRef<int64_t> dilation,
                 Tensor fill);

} // namespace opweld::formats

#endif // OPWELD_COMPILER_FORMATS_UPSTREAM_TOSA_WINDOWS_H
