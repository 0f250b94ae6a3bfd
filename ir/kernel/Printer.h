// Kernels as text, for `--emit kernels`.

#ifndef OPWELD_IR_KERNEL_PRINTER_H
#define OPWELD_IR_KERNEL_PRINTER_H

#include "ir/kernel/Kernel.h"

namespace opweld::gk {

/// The kernels of a graph with a planned workspace.
void print(llvm::raw_ostream &out, const Kernels &kernels);

/// All that a kernel's code depends on, so kernels of equal text differ only in their buffers.
std::string toString(const Kernel &kernel);
std::string toString(const Stage &stage);

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_PRINTER_H
