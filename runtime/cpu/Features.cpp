#include "runtime/cpu/Features.h"

namespace opweld {

using launcher::featureName;

launcher::FeatureSet cpuFeatureBit(std::string_view name) {
  size_t number = 0;
  while (featureName(number) && featureName(number) != name)
    ++number;
  return launcher::FeatureSet{1} << number;
}

bool hostHasCpuFeature(std::string_view name) {
  return (launcher::hostFeatures() & cpuFeatureBit(name)) != 0;
}

std::vector<std::string> hostCpuFeatures() {
  std::vector<std::string> names;
  for (size_t number = 0; featureName(number); ++number)
    if ((launcher::hostFeatures() >> number & 1) != 0)
      names.emplace_back(featureName(number));
  return names;
}

} // namespace opweld
