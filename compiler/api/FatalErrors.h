// Keeps LLVM from ending the caller's process.

#ifndef OPWELD_COMPILER_API_FATALERRORS_H
#define OPWELD_COMPILER_API_FATALERRORS_H

namespace opweld::api {

/// From now on, where LLVM would print and exit, it throws `std::runtime_error`. LLVM's own frames
/// clean nothing up, so such a compilation leaks some memory. The library's LLVM is private, so no
/// other copy in the process is affected.
void throwOnFatalErrors();

} // namespace opweld::api

#endif // OPWELD_COMPILER_API_FATALERRORS_H
