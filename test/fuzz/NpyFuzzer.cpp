// Any bytes are refused, or give an array that can be read whole and written again.

#include "test/fuzz/Finding.h"
#include "tools/opweld/Layouts.h"
#include "tools/opweld/Npy.h"

using namespace opweld;
using namespace opweld::cli;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Result<NpyArray> array = parseNpy({data, data + size});
  if (!array)
    return 0;
  std::string elements = gather(array->type, array->shape, array->strides, array->elements.data());
  Result<NpyArray> again = parseNpy(npyHeader(array->type, array->shape) + elements);
  test::require(again && again->type == array->type && again->shape == array->shape &&
                    again->elements == elements,
                "the array changes when it is written and read");
  return 0;
}
