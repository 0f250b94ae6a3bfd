#include "compiler/explain/picture/Layout.h"
#include "test/Catch.h"

#include <algorithm>
#include <numeric>
#include <random>

using namespace opweld::picture;

namespace {

/// In no topological order.
std::vector<Box> randomGraph(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<size_t> order(1 + random() % 80);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::vector<Box> boxes(order.size());
  for (size_t k = 0; k < order.size(); ++k) {
    Box &box = boxes[order[k]];
    box = {20.0 + random() % 200, 20.0 + random() % 100};
    for (size_t source = 0; source < k; ++source)
      if (random() % (2 * k) < 3)
        box.sources.push_back(order[source]);
  }
  return boxes;
}

/// Whether the rectangle between two points reaches into the box.
bool meets(Point from, Point to, Point corner, const Box &box) {
  constexpr double kSlack = 1e-6;
  return std::max(from.x, to.x) > corner.x && std::min(from.x, to.x) < corner.x + box.width &&
         to.y > corner.y + kSlack && from.y < corner.y + box.height - kSlack;
}

} // namespace

TEST_CASE("boxes stay apart, and edges lead down from box to box and touch no other") {
  unsigned seed = GENERATE(range(0U, 40U));
  CAPTURE(seed);
  std::vector<Box> boxes = randomGraph(seed);
  Layout layout = layOut(boxes, {.rowWidth = 500, .across = 10, .down = 20});
  auto boxesMet = [&](Point from, Point to) {
    int count = 0;
    for (size_t k = 0; k < boxes.size(); ++k)
      count += meets(from, to, layout.corners[k], boxes[k]);
    return count;
  };

  size_t edges = 0;
  for (size_t k = 0; k < boxes.size(); ++k) {
    Point corner = layout.corners[k];
    Point end{corner.x + boxes[k].width, corner.y + boxes[k].height};
    REQUIRE(boxesMet(corner, end) == 1);
    REQUIRE((corner.x > -0.01 && end.x < layout.width + 0.01 && end.y <= layout.height));
    edges += boxes[k].sources.size();
  }
  REQUIRE(layout.edges.size() == edges);
  for (const auto &[source, target, route] : layout.edges) {
    REQUIRE(route.front().y == layout.corners[source].y + boxes[source].height);
    REQUIRE(route.back().y == layout.corners[target].y);
    for (size_t k = 1; k < route.size(); ++k)
      REQUIRE((route[k - 1].y < route[k].y && boxesMet(route[k - 1], route[k]) == 0));
  }
}
