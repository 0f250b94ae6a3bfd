// Fallbacks for what the driver does not have yet. Each loses to the driver's own overload.

#ifndef OPWELD_COMPILER_API_PENDING_H
#define OPWELD_COMPILER_API_PENDING_H

#include "compiler/driver/Compiler.h"

namespace opweld {

struct PendingObject {
  std::string object, header;
};
Result<PendingObject> emitObject(const auto &, const auto &, const std::string &) {
  return Error{"object output is not built yet"};
}
Result<std::string> toSvg(const auto &) { return Error{"SVG output is not built yet"}; }
// Dependent, so that they need not compile once they are unused.
template <typename T, typename... None>
bool hasOp(const std::string &name, const T &, None... none) {
  return bool(describeOp(name, none...));
}
template <typename T, typename... None>
Result<std::string> describeOp(const std::string &name, const T &, None... none) {
  return describeOp(name, none...);
}
template <typename T, typename... None>
Result<std::string> expand(const Source &source, const T &, None... none) {
  return expand(source, none...);
}
template <typename T, typename... None>
Result<std::string> listOps(const T &, None... none) {
  return listOps(none...);
}
template <typename T, typename... None>
Result<std::string> opReference(const T &, None... none) {
  return opReference(none...);
}
template <typename T, typename... None>
Result<std::vector<std::string>> expandableOps(const T &, None... none) {
  return expandableOps(none...);
}

} // namespace opweld

#endif // OPWELD_COMPILER_API_PENDING_H
