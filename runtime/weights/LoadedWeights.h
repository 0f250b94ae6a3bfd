// A module's weights where its program runs, with all that is prepared from them.

#ifndef OPWELD_RUNTIME_WEIGHTS_LOADEDWEIGHTS_H
#define OPWELD_RUNTIME_WEIGHTS_LOADEDWEIGHTS_H

#include "runtime/AlignedBuffer.h"
#include "runtime/PlanWriter.h"
#include "runtime/cuda/Device.h"
#include "runtime/launcher/Regions.h"
#include "runtime/weights/SharedBytes.h"

namespace opweld {

class LoadedWeights {
public:
  LoadedWeights() = default;
  /// Runs the preparation that belongs to `program`. A GPU keeps only what `program` reads.
  static Result<LoadedWeights> load(const ModuleImage &image, const Program &program,
                                    const SharedBytes &weights, int threads);

  const WeightLayout &layout() const { return places; }
  /// Sets a frame's last two regions.
  void enter(const launcher::Plan &plan, const launcher::Frame &frame) const {
    frame.regions[plan.weightsRegion()] = given;
    frame.regions[plan.preparedRegion()] = prepared;
  }

private:
  Status loadOnHost(const ModuleImage &image, const Program *preparation, int threads);
  Status loadOnGpu(const ModuleImage &image, const Program &program, const Program *preparation);
  Status upload(const ModuleImage &image, const Program &program, const cuda::Device &device);
  Status prepareOnGpu(const Program &preparation, const cuda::Device &device) const;

  WeightLayout places;
  launcher::Region given{}, prepared{};
  SharedBytes onHost;
  AlignedBuffer preparedOnHost;
  cuda::DeviceBuffer onGpu, preparedOnGpu;
};

} // namespace opweld

#endif // OPWELD_RUNTIME_WEIGHTS_LOADEDWEIGHTS_H
