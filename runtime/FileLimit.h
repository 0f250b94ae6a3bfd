// How long the text of a graph, or a module, may be.

#ifndef OPWELD_RUNTIME_FILELIMIT_H
#define OPWELD_RUNTIME_FILELIMIT_H

#include <cstddef>

namespace opweld {

constexpr size_t kMaxFileBytes = size_t{1} << 30;
constexpr const char *kFileTooLong = "it is longer than 1 GiB, the limit for a graph or a module";

} // namespace opweld

#endif // OPWELD_RUNTIME_FILELIMIT_H
