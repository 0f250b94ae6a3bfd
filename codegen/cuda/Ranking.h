// The order of `gk.top_k`, and the network that sorts a whole row by it.

#ifndef OPWELD_CODEGEN_CUDA_RANKING_H
#define OPWELD_CODEGEN_CUDA_RANKING_H

#include "codegen/cuda/Serial.h"

namespace opweld::codegen::cuda {

/// A key and its position. Of equal keys the earlier is the better.
struct Entry {
  mlir::Value key, position;
};

/// That of the element at `point`, whose last loop goes along the row.
Entry entryAt(const Serial &top, Point &point);
Condition isBetter(Builder &b, const Entry &x, const Entry &y);

/// Whether it pays to sort whole rows for so many results.
bool paysToSort(const gk::Size &results);
/// Makes each such `gk.top_k` a slice of one that has all the positions.
void widenToSorts(mlir::Block &block);
/// A block sorts the positions of `row` where they are stored. All its threads must come here.
void emitBitonicSort(const Serial &top, const Point &row);

} // namespace opweld::codegen::cuda

#endif // OPWELD_CODEGEN_CUDA_RANKING_H
