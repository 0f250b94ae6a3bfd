#include "compiler/explain/picture/Canvas.h"

#include "compiler/driver/Formatting.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"

#include <fmt/format.h>

namespace opweld::picture {
namespace {

/// The advance of a character in the common monospaced fonts is 0.55 to 0.602 of their size.
constexpr double kAdvance = 0.605;

std::string escaped(std::string_view text) {
  std::string result;
  llvm::raw_string_ostream stream(result);
  llvm::printHTMLEscaped(printable(text), stream);
  return result;
}

} // namespace

double Font::widthOf(std::string_view text) const {
  return llvm::sys::unicode::columnWidthUTF8(printable(text)) * size * kAdvance;
}

std::vector<std::string> Font::wrap(std::string_view text, double width) const {
  std::vector<std::string> lines;
  for (llvm::StringRef whole : llvm::split(llvm::StringRef(text), ' ')) {
    std::string word = shortened(whole, static_cast<size_t>(width / size / kAdvance));
    if (lines.empty() || widthOf(lines.back() + ' ' + word) > width)
      lines.push_back(word);
    else
      lines.back() += ' ' + word;
  }
  return lines;
}

std::string shortened(std::string_view text, size_t most) {
  std::string shown = printable(text);
  std::vector<size_t> starts;
  for (size_t at = 0; at < shown.size(); ++at)
    if ((shown[at] & 0xc0) != 0x80)
      starts.push_back(at);
  if (starts.size() <= most)
    return shown;
  return shown.substr(0, starts[most / 2]) + "…" +
         shown.substr(starts[starts.size() - (most - 1) / 2]);
}

void Canvas::beginGroup(std::string_view kind, Point origin, std::string_view tooltip) {
  body += fmt::format(R"svg(<g data-kind="{}" transform="translate({:.0f} {:.0f})">)svg", kind,
                      origin.x, origin.y);
  body += tooltip.empty() ? "\n" : "<title>" + escaped(tooltip) + "</title>\n";
}

void Canvas::endGroup() { body += "</g>\n"; }

void Canvas::rectangle(Point corner, double width, double height, const Paint &paint) {
  body += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.0f}" height="{:.0f}" rx="{}" )"
                      R"(fill="{}" stroke="{}"{}/>)"
                      "\n",
                      corner.x + 0.5, corner.y + 0.5, width, height, paint.radius, paint.fill,
                      paint.outline, paint.isDashed ? R"( stroke-dasharray="4 3")" : "");
}

void Canvas::text(Point place, std::string_view text, const Font &font, Anchor anchor) {
  constexpr std::array kAnchors = {"", R"( text-anchor="middle")", R"( text-anchor="end")"};
  body += fmt::format(R"(<text x="{:.0f}" y="{:.0f}" font-size="{}" fill="{}"{}{}>{}</text>)"
                      "\n",
                      place.x, place.y, font.size, font.colour,
                      font.isBold ? R"( font-weight="bold")" : "",
                      kAnchors[static_cast<size_t>(anchor)], escaped(text));
}

void Canvas::arrow(std::span<const Point> route, std::string_view colour, double thickness) {
  double head = 4 + 2 * thickness;
  Point tip = route.back();
  std::string path = fmt::format("M{:.0f} {:.0f}", route.front().x, route.front().y);
  for (size_t k = 1; k < route.size(); ++k) {
    Point from = route[k - 1];
    Point to = {route[k].x, route[k].y - (k + 1 == route.size() ? head : 0)};
    path += std::abs(to.x - from.x) < 0.5
                ? fmt::format("V{:.0f}", to.y)
                : fmt::format("C{0:.0f} {1:.0f} {2:.0f} {1:.0f} {2:.0f} {3:.0f}", from.x,
                              (from.y + to.y) / 2, to.x, to.y);
  }
  body += fmt::format(R"(<path d="{0}" fill="none" stroke="{1}" stroke-width="{2}"/>)"
                      R"(<path d="M{3:.0f} {4:.0f}l{5:.1f} {6:.1f}h{7:.1f}z" fill="{1}"/>)"
                      "\n",
                      path, colour, thickness, tip.x, tip.y, -head / 2, -head, head);
}

std::string Canvas::finish(double width, double height, std::string_view title) const {
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                     R"(viewBox="0 0 {0:.0f} {1:.0f}" role="img" )"
                     R"(font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">)"
                     "\n<title>{2}</title>\n"
                     R"(<rect width="100%" height="100%" fill="#fff"/>)"
                     "\n{3}</svg>\n",
                     width, height, escaped(title), body);
}

} // namespace opweld::picture
