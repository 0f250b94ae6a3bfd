// Tells one build of the compiler from all others.

#ifndef OPWELD_COMPILER_CACHE_BUILDID_H
#define OPWELD_COMPILER_CACHE_BUILDID_H

#include <string_view>

namespace opweld::cache {

/// The linker's hash of the library or program that holds the compiler. Empty if it has none.
std::string_view buildId();

} // namespace opweld::cache

#endif // OPWELD_COMPILER_CACHE_BUILDID_H
