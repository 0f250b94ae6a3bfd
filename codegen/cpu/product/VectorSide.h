// Reads an operand of a product as vectors, step by step.
//
// The weights of x·Wᵀ lie along the depth, but a vector needs one element from each of many rows.
// So a *window* of each row is transposed into a tile that stays in the first cache. That moves
// 32-bit words whatever the type, so int8 weights take a quarter of the shuffles, and stay narrow
// until a register holds them. The casts and scales of the graph then run on that register.

#ifndef OPWELD_CODEGEN_CPU_PRODUCT_VECTORSIDE_H
#define OPWELD_CODEGEN_CPU_PRODUCT_VECTORSIDE_H

#include "codegen/cpu/product/Operands.h"

namespace opweld::codegen::cpu {

class VectorSide {
public:
  /// Gets a step, its strand, a vector for each operand, and the carried values.
  using Step = llvm::function_ref<Values(Int, int64_t, mlir::ValueRange, mlir::ValueRange)>;

  /// `lanes` has at most `width` iterations. With `isWhole` it has exactly as many.
  VectorSide(Emitter &e, llvm::ArrayRef<VectorReading> readings, Span lanes, bool isWhole,
             int64_t width, Span steps);

  /// Runs `step` for `part` of the steps. The parts must follow each other from the first step on,
  /// and start on multiples of `kProductsPerBlock` from it if anything is transposed.
  Values read(const Range &part, mlir::ValueRange carried, Step step);
  /// The same for one register of lanes, whose main operand is transposed in registers and needs no
  /// tile. It takes `length` steps, which are whole cache lines, from each of `starts` side by
  /// side. These *strands* lie within one window of every other tile.
  Values readStrands(llvm::ArrayRef<Int> starts, const Int &length, mlir::ValueRange carried,
                     Step step);
  /// Stores the vectors of the only operand, `stride` apart. It may write up to `kLanes` more.
  void copyTo(const Pointer &to, const Int &stride);

private:
  struct Tile : VectorReading::Transposed {
    const Runs *runs;
    /// As it is transposed.
    mlir::Type element;
    /// [word, lane]
    Pointer words;

    int64_t elementsPerWord() const { return wordBytes(element) / gk::byteWidth(element); }
    int64_t stepsPerWord() const { return elementsPerWord() * repeats; }
    int64_t stepsPerWindow() const { return kWindowWords * stepsPerWord(); }
  };

  int64_t unrolling() const;
  Pointer addressOf(const Tile &tile, const Int &lane, const Int &step);
  Int lineBytes(const Tile &tile);
  Range windowAround(const Tile &tile, const Int &step) const;
  Pointer lookAhead(const Tile &tile, const Range &window);
  void stage(const Tile &tile, const Int &firstLane, const Range &window, const Pointer &to);
  void transpose(const Tile &tile, const Range &window, const Pointer &to, const Int &stride);
  mlir::Value widen(const Tile &tile, mlir::Value words, const Int &place);
  mlir::Value load(const Tile &tile, const Int &base, int64_t count, int64_t member,
                   const Int &first);
  void enterLanes();
  Values vectorsAt(const Int &step, mlir::ValueRange ofTiles);
  Int advance(const Tile &tile, const Int &step);
  Values readWindows(const Range &part, mlir::ValueRange carried, Step step);

  Emitter &e;
  llvm::SmallVector<gk::NodeId, 2> operands;
  llvm::SmallVector<Tile, 2> tiles;
  llvm::SmallVector<PanelReader, 2> panels;
  Span lanes, steps;
  bool isWhole;
  int64_t width;
};

/// Where the vector at a step and a lane goes. Both count from the start of their spans.
struct PackedLayout {
  Pointer start;
  /// The lanes lie in panels of this width.
  int64_t width;
  int64_t stepStride, panelStride;

  Pointer at(const Int &step, const Int &lane) const {
    Int across = panelStride == width ? lane : lane / width * panelStride + lane % width;
    return start + (across + step * stepStride);
  }
};

/// Computes an operand into scratch memory. If it goes along several runs of the lanes, the panels
/// must lie side by side.
void pack(Emitter &e, const VectorReading &reading, const Span &lanes, const Span &steps,
          const PackedLayout &to);

/// Transposes a cache line of words from each of a register's worth of lines, which lie
/// `fromBytes` apart. The vectors are stored `toStride` words apart.
void transposeCacheLines(Emitter &e, const Pointer &from, const Int &fromBytes, const Pointer &to,
                         const Int &toStride);

} // namespace opweld::codegen::cpu

#endif // OPWELD_CODEGEN_CPU_PRODUCT_VECTORSIDE_H
