// Places the boxes of an acyclic graph in rows, with every edge pointing down (Sugiyama's method).

#ifndef OPWELD_COMPILER_EXPLAIN_PICTURE_LAYOUT_H
#define OPWELD_COMPILER_EXPLAIN_PICTURE_LAYOUT_H

#include <span>
#include <vector>

namespace opweld::picture {

struct Point {
  double x = 0, y = 0;
};

struct Box {
  double width = 0, height = 0;
  /// The boxes whose edges end here.
  std::vector<size_t> sources;
};

struct Spacing {
  /// Boxes that would make a row wider go to a later row.
  double rowWidth = 0;
  double across = 0, down = 0;
};

struct Layout {
  struct Edge {
    size_t source = 0, target = 0;
    /// From the bottom of the source to the top of the target, past all other boxes.
    std::vector<Point> route;
  };
  /// The top left corner of each box.
  std::vector<Point> corners;
  std::vector<Edge> edges;
  double width = 0, height = 0;
};

Layout layOut(std::span<const Box> boxes, const Spacing &spacing);

} // namespace opweld::picture

#endif // OPWELD_COMPILER_EXPLAIN_PICTURE_LAYOUT_H
