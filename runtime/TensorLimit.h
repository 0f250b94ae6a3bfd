// The largest tensor, whether its sizes are fixed or come with a call.

#ifndef OPWELD_RUNTIME_TENSORLIMIT_H
#define OPWELD_RUNTIME_TENSORLIMIT_H

#include <stdint.h>

namespace opweld {

constexpr int64_t kMaxTensorBytes = int64_t(1) << 48;
/// Follows the tensor's shape in a message.
constexpr const char *kTensorTooLarge = "is too large; the limit is 2^48 bytes";

} // namespace opweld

#endif // OPWELD_RUNTIME_TENSORLIMIT_H
