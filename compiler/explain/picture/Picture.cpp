// Draws a report: a card for each kernel, holding its ops with what they read and write.
//
// An input appears in every card that reads it. Only values that pass from one kernel to another
// then need an edge between cards, which keeps large graphs readable.

#include "compiler/driver/Formatting.h"
#include "compiler/explain/Report.h"
#include "compiler/explain/picture/Canvas.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

namespace opweld {
namespace {

using namespace picture;
using Kind = NodeReport::Kind;

constexpr double kMargin = 20;
constexpr double kPadding = 14;
constexpr double kLine = 16;
constexpr double kChipHeight = 36;
constexpr size_t kLongestLabel = 28;
constexpr Spacing kCardSpacing{.rowWidth = 1240, .across = 24, .down = 40};
constexpr Spacing kChipSpacing{.rowWidth = 560, .across = 14, .down = 22};
/// A card with more chips than this may be as wide as the picture.
constexpr size_t kMaxChipsInNarrowCard = 48;

constexpr std::string_view kInk = "#1e293b";
constexpr std::string_view kFaint = "#5b6b82";
constexpr std::string_view kWire = "#94a3b8";
constexpr std::string_view kCut = "#c2410c";
constexpr Font kTitleFont{16, kInk, true};
constexpr Font kHeadingFont{13, kInk, true};
constexpr Font kNoteFont{11, kFaint};
constexpr Font kCutFont{11, kCut};
constexpr Font kLabelFont{12, kInk};
constexpr Font kDetailFont{10, kFaint};

struct Style {
  std::string_view name;
  Paint paint;
};
constexpr Style kInput{"input", {"#e0f2fe", "#0284c7", 18}};
constexpr Style kConstant{"constant", {"#f1f5f9", kWire, 18}};
constexpr Style kOp{"op", {"#fff", "#475569", 5}};
constexpr Style kOutput{"output", {"#dcfce7", "#16a34a", 18}};
constexpr Style kBetween{"between kernels", {"#fff7ed", kCut, 18, true}};

/// One small box in a card.
struct Chip {
  const Style *style = nullptr;
  std::string label, detail;
};

struct Card {
  std::string heading;
  std::vector<std::string> notes;
  std::vector<Chip> chips;
  /// One for each chip.
  std::vector<Box> boxes;
  Layout layout;
  std::vector<std::string> cutLines;
  /// The chip that stands for a node of the report.
  std::map<size_t, size_t> chipOfNode;

  size_t add(Chip chip, std::vector<size_t> sources = {}) {
    double text = std::max(kLabelFont.widthOf(shortened(chip.label, kLongestLabel)),
                           kDetailFont.widthOf(shortened(chip.detail, kLongestLabel)));
    boxes.push_back({std::max(text + 24, 56.0), kChipHeight, std::move(sources)});
    chips.push_back(std::move(chip));
    return chips.size() - 1;
  }
  double headHeight() const { return 30 + kLine * static_cast<double>(notes.size()); }
  double cutsHeight() const {
    return cutLines.empty() ? 0 : kLine * static_cast<double>(cutLines.size()) + kPadding;
  }
};

/// Such as "kernels 1–4, 7".
std::string kernelsText(const std::set<size_t> &positions) {
  std::vector<std::string> ranges;
  for (auto next = positions.begin(); next != positions.end();) {
    size_t first = *next++ + 1;
    size_t last = first;
    for (; next != positions.end() && *next == last; ++next)
      ++last;
    ranges.push_back(first == last
                         ? std::to_string(first)
                         : fmt::format("{}{}{}", first, last == first + 1 ? ", " : "–", last));
  }
  return fmt::format("kernel{} {}", positions.size() > 1 ? "s" : "", fmt::join(ranges, ", "));
}

Card cardOf(const KernelReport &kernel, size_t position) {
  std::string launches = fmt::format("launch {}", kernel.launch + 1);
  if (kernel.hasCombiningStep)
    launches += fmt::format(", combined in {}", kernel.combiningLaunch + 1);
  std::string loops = fmt::format("{}", fmt::join(kernel.loops, " × "));
  return {fmt::format("kernel {} · {} [{}]", position + 1, kernel.schedule, shortened(loops, 48)),
          {fmt::format("{} read · {} written · {}", bytesText(kernel.bytesRead),
                       bytesText(kernel.bytesWritten), launches)}};
}

class Illustrator {
public:
  explicit Illustrator(const Report &report) : report(report) {}
  std::string run();

private:
  size_t chipFor(size_t card, size_t node);
  std::string labelBetween(size_t node) const;
  void findReaders();
  void fillCards();
  void measure(size_t position);
  void drawChip(const Chip &chip, Point corner, double width);
  void drawCard(const Card &card, const Box &box, Point corner);
  Point drawTitle();

  const Report &report;
  /// The kernels, and then what belongs to none.
  std::vector<Card> cards;
  std::vector<Box> boxes;
  /// For each op whose value leaves its kernel, the kernels that read it.
  std::map<size_t, std::set<size_t>> readers;
  /// How many of those a kernel has with each name.
  std::map<std::pair<size_t, std::string>, int> namesakes;
  Canvas canvas;
};

size_t Illustrator::chipFor(size_t card, size_t node) {
  auto [entry, isNew] = cards[card].chipOfNode.try_emplace(node);
  if (!isNew)
    return entry->second;
  const NodeReport &shown = report.nodes[node];
  if (!shown.kernel || shown.kernel == card) {
    constexpr std::array kStyles = {&kInput, &kConstant, &kOp, &kOutput};
    const Style *style = kStyles[static_cast<size_t>(shown.kind)];
    return entry->second = cards[card].add({style, shown.name, shown.detail});
  }
  if (!llvm::is_contained(boxes[card].sources, *shown.kernel))
    boxes[card].sources.push_back(*shown.kernel);
  return entry->second = cards[card].add(
             {&kBetween, labelBetween(node), "from " + kernelsText({*shown.kernel})});
}

/// The op's name, with its place if the name alone would not tell which value is meant.
std::string Illustrator::labelBetween(size_t node) const {
  const NodeReport &op = report.nodes[node];
  return namesakes.at({*op.kernel, op.name}) > 1 ? op.name + " " + op.detail : op.name;
}

void Illustrator::findReaders() {
  for (const NodeReport &node : report.nodes)
    for (size_t operand : node.operands)
      if (const NodeReport &source = report.nodes[operand];
          node.kernel && source.kernel && node.kernel != source.kernel) {
        namesakes[{*source.kernel, source.name}] += !readers.contains(operand);
        readers[operand].insert(*node.kernel);
      }
}

void Illustrator::fillCards() {
  for (auto [position, kernel] : llvm::enumerate(report.kernels))
    cards.push_back(cardOf(kernel, position));
  size_t rest = cards.size();
  cards.push_back({"needs no kernel"});
  boxes.resize(cards.size());

  std::vector<bool> isUsed(report.nodes.size());
  for (auto [number, node] : llvm::enumerate(report.nodes)) {
    if (node.kind == Kind::Input || node.kind == Kind::Constant)
      continue;
    const NodeReport &owner =
        node.kernel || node.operands.empty() ? node : report.nodes[node.operands.front()];
    size_t card = owner.kernel.value_or(rest);
    std::vector<size_t> sources;
    for (size_t operand : node.operands) {
      sources.push_back(chipFor(card, operand));
      isUsed[operand] = true;
    }
    size_t chip = chipFor(card, number);
    cards[card].boxes[chip].sources = std::move(sources);
  }
  for (const auto &[number, kernels] : readers) {
    size_t card = *report.nodes[number].kernel;
    cards[card].add({&kBetween, labelBetween(number), "to " + kernelsText(kernels)},
                    {chipFor(card, number)});
  }
  for (auto [number, node] : llvm::enumerate(report.nodes))
    if (node.kind == Kind::Input && !isUsed[number])
      cards[rest].add({&kInput, node.name, "never read"});
  if (cards.back().chips.empty()) {
    cards.pop_back();
    boxes.pop_back();
  }
}

void Illustrator::measure(size_t position) {
  Card &card = cards[position];
  Spacing spacing = kChipSpacing;
  if (card.chips.size() > kMaxChipsInNarrowCard || cards.size() == 1)
    spacing.rowWidth *= 2;
  card.layout = layOut(card.boxes, spacing);
  double width = std::max(card.layout.width, kHeadingFont.widthOf(card.heading));
  for (const std::string &note : card.notes)
    width = std::max(width, kNoteFont.widthOf(note));

  llvm::MapVector<llvm::StringRef, std::set<size_t>> kernelsOfReason;
  if (position < report.kernels.size())
    for (const KernelReport::Cut &cut : report.kernels[position].cuts)
      kernelsOfReason[cut.reason].insert(cut.kernel);
  for (const auto &[reason, kernels] : kernelsOfReason)
    llvm::append_range(card.cutLines, kCutFont.wrap(fmt::format("Not merged with {}: {}.",
                                                                kernelsText(kernels), reason.str()),
                                                    width));
  boxes[position].width = width + 2 * kPadding;
  boxes[position].height =
      card.headHeight() + card.cutsHeight() + card.layout.height + 2 * kPadding;
}

void Illustrator::drawChip(const Chip &chip, Point corner, double width) {
  canvas.beginGroup(chip.style->name, corner,
                    chip.detail.empty() ? chip.label : chip.label + ": " + chip.detail);
  canvas.rectangle({}, width, kChipHeight, chip.style->paint);
  canvas.text({width / 2, chip.detail.empty() ? 23.0 : 16.0}, shortened(chip.label, kLongestLabel),
              kLabelFont, Canvas::Anchor::Middle);
  if (!chip.detail.empty())
    canvas.text({width / 2, 29}, shortened(chip.detail, kLongestLabel), kDetailFont,
                Canvas::Anchor::Middle);
  canvas.endGroup();
}

void Illustrator::drawCard(const Card &card, const Box &box, Point corner) {
  canvas.beginGroup(card.notes.empty() ? "no kernel" : "kernel", corner);
  canvas.rectangle({}, box.width, box.height, {"#f8fafc", kWire, 8});
  canvas.rectangle({1, 1}, box.width - 2, card.headHeight() - 1, {"#e2e8f0", "none", 7});
  double y = 20;
  canvas.text({kPadding, y}, card.heading, kHeadingFont);
  for (const std::string &note : card.notes)
    canvas.text({kPadding, y += kLine}, note, kNoteFont);
  y = card.headHeight() + 3;
  if (!card.cutLines.empty())
    canvas.rectangle({1, card.headHeight()}, box.width - 2, card.cutsHeight(), {"#ffedd5"});
  for (const std::string &line : card.cutLines)
    canvas.text({kPadding, y += kLine}, line, kCutFont);

  canvas.beginGroup("body", {(box.width - card.layout.width) / 2,
                             card.headHeight() + card.cutsHeight() + kPadding});
  for (const Layout::Edge &edge : card.layout.edges)
    canvas.arrow(edge.route, kWire, 1.2);
  for (auto [chip, chipBox, place] : llvm::zip(card.chips, card.boxes, card.layout.corners))
    drawChip(chip, place, chipBox.width);
  canvas.endGroup();
  canvas.endGroup();
}

/// Returns the bottom right corner of what it drew.
Point Illustrator::drawTitle() {
  std::string title =
      fmt::format("{}{}{} in {}", shortened(report.name, 64), report.name.empty() ? "" : ": ",
                  counted(report.kernels.size(), "kernel", "kernels"),
                  counted(report.launches, "launch", "launches"));
  Point end{kMargin + kTitleFont.widthOf(title), kMargin + 12};
  canvas.text({kMargin, end.y}, title, kTitleFont);
  end.y += 3;
  for (const std::string &note : {trafficText(report), assumptionText(report)})
    for (const std::string &line : kNoteFont.wrap(note, kCardSpacing.rowWidth))
      if (!line.empty()) {
        canvas.text({kMargin, end.y += kLine}, line, kNoteFont);
        end.x = std::max(end.x, kMargin + kNoteFont.widthOf(line));
      }
  end.y += kLine + 6;
  double x = kMargin;
  for (const Style *style : {&kInput, &kOp, &kOutput, &kBetween}) {
    Paint paint = style->paint;
    paint.radius /= 3;
    canvas.rectangle({x, end.y - 10}, 22, 12, paint);
    canvas.text({x + 28, end.y}, style->name, kNoteFont);
    x += 44 + kNoteFont.widthOf(style->name);
  }
  return {std::max(end.x, x), end.y};
}

std::string Illustrator::run() {
  findReaders();
  fillCards();
  for (size_t position = 0; position < cards.size(); ++position)
    measure(position);
  Layout layout = layOut(boxes, kCardSpacing);
  Point title = drawTitle();
  double width = std::max(title.x, kMargin + layout.width) + kMargin;
  canvas.beginGroup("kernels", {(width - layout.width) / 2, title.y + kMargin});
  for (const Layout::Edge &edge : layout.edges)
    canvas.arrow(edge.route, kCut, 2);
  for (auto [card, box, corner] : llvm::zip(cards, boxes, layout.corners))
    drawCard(card, box, corner);
  canvas.endGroup();
  return canvas.finish(width, title.y + layout.height + 2 * kMargin, report.name);
}

} // namespace

std::string toSvg(const Report &report) { return Illustrator(report).run(); }

} // namespace opweld
