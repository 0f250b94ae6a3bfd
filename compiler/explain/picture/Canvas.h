// Writes SVG. It uses no ids and no style sheet, so that pictures can share a notebook's page.

#ifndef OPWELD_COMPILER_EXPLAIN_PICTURE_CANVAS_H
#define OPWELD_COMPILER_EXPLAIN_PICTURE_CANVAS_H

#include "compiler/explain/picture/Layout.h"

#include <string>
#include <string_view>

namespace opweld::picture {

/// All text is monospaced, which makes its width known without a font.
struct Font {
  double size = 0;
  std::string_view colour;
  bool isBold = false;

  double widthOf(std::string_view text) const;
  /// Breaks `text` into lines at spaces.
  std::vector<std::string> wrap(std::string_view text, double width) const;
};

/// Printable, and with an ellipsis in its middle if it has more than `most` characters.
std::string shortened(std::string_view text, size_t most);

struct Paint {
  std::string_view fill;
  std::string_view outline = "none";
  double radius = 0;
  bool isDashed = false;
};

/// Any bytes may be given as text.
class Canvas {
public:
  enum class Anchor : uint8_t { Start, Middle, End };

  /// Moves the origin until `endGroup`. The tooltip may be empty.
  void beginGroup(std::string_view kind, Point origin, std::string_view tooltip = {});
  void endGroup();
  void rectangle(Point corner, double width, double height, const Paint &paint);
  /// `place` is on the baseline.
  void text(Point place, std::string_view text, const Font &font, Anchor anchor = Anchor::Start);
  /// A smooth line down through the points, with a head at the last.
  void arrow(std::span<const Point> route, std::string_view colour, double thickness);

  std::string finish(double width, double height, std::string_view title) const;

private:
  std::string body;
};

} // namespace opweld::picture

#endif // OPWELD_COMPILER_EXPLAIN_PICTURE_CANVAS_H
