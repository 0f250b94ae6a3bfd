// A report as Graphviz text: a cluster for each kernel, holding its ops with what they read and
// write.
//
// An operand from outside a kernel is drawn again in each cluster that reads it, and says where it
// comes from. So a cluster can be read alone, and the edges between clusters only show their order.
//
// dot puts all that does not depend on each other side by side, which for a hundred kernels is too
// wide to read. Invisible edges make rows: with four to a row, kernel 5 hangs below kernel 1.

#include "compiler/driver/Formatting.h"
#include "compiler/explain/Report.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <map>
#include <set>

namespace opweld {
namespace {

using Kind = NodeReport::Kind;

/// In characters.
constexpr size_t kMaxLabel = 28;
constexpr size_t kMaxLine = 56;
constexpr size_t kMaxTooltip = 1000;

constexpr size_t kKernelsInRow = 4;
constexpr size_t kBoxesInRow = 12;
/// An operand from outside is drawn again, rather than given a longer edge.
constexpr size_t kMaxBoxesOfEdge = 24;
/// A longer edge is left out. Those from a forward pass to its gradients would fill the picture.
constexpr int64_t kMaxLaunchesOfEdge = 6;
/// About how often dot may improve the horizontal positions, which takes most of its time.
constexpr double kMaxPlacementSteps = 500;

/// In the order of `NodeReport::Kind`.
constexpr std::array kNodeStyles = {
    R"(class="input", fillcolor="#e0f2fe", color="#0284c7")",
    R"(class="constant", fillcolor="#f1f5f9", color="#94a3b8")",
    R"(class="op", fillcolor="white", color="#475569", style="filled")",
    R"(class="output", fillcolor="#dcfce7", color="#16a34a")"};
constexpr std::string_view kPassedStyle =
    R"(class="passed", fillcolor="#fff7ed", color="#c2410c", style="filled,rounded,dashed")";
constexpr std::string_view kDefaults = R"(
  graph [fontname="Helvetica", labelloc=t, compound=true, nodesep=0.2, ranksep=0.25, pad=0.2]
  node [fontname="Helvetica", fontsize=12, fontcolor="#1e293b", shape=box, margin="0.12,0.04",
        style="filled,rounded"]
  edge [color="#94a3b8", arrowsize=0.7]
)";
constexpr std::string_view kClusterStyle =
    R"(graph [label="", style="filled,rounded", fillcolor="#f8fafc", color="#94a3b8", margin=10])";
constexpr std::string_view kLineEnd = R"(<br align="left"/>)";
constexpr std::string_view kInk = "#1e293b";
constexpr std::string_view kFaint = "#5b6b82";
constexpr std::string_view kCut = "#c2410c";

/// Printable, and with an ellipsis in its middle if it has more than `max` characters.
std::string shortened(std::string_view text, size_t max) {
  std::string shown = printable(text);
  std::vector<size_t> starts;
  for (size_t at = 0; at < shown.size(); ++at)
    if ((shown[at] & 0xc0) != 0x80)
      starts.push_back(at);
  if (starts.size() <= max)
    return shown;
  return shown.substr(0, starts[max / 2]) + "…" +
         shown.substr(starts[starts.size() - (max - 1) / 2]);
}

/// Graphviz reads HTML entities in any text, and then replaces sequences such as `\N` and `\\`.
/// It does the latter twice to a tooltip, which therefore has four backslashes for one.
std::string escaped(std::string_view text, size_t backslashes = 2) {
  std::string result;
  for (char c : text)
    if (llvm::StringRef("&<>\"").contains(c))
      result += fmt::format("&#{};", static_cast<int>(c));
    else
      result.append(c == '\\' ? backslashes : 1, c);
  return result;
}

std::string tooltip(std::string_view text) { return escaped(shortened(text, kMaxTooltip), 4); }

/// A further line of a label, in small print.
std::string detailLine(std::string_view text, size_t max, std::string_view colour) {
  return fmt::format(R"(<br/><font point-size="10" color="{}">{}</font>)", colour,
                     escaped(shortened(text, max)));
}

/// Lines of a label, broken at spaces and aligned on the left.
std::string paragraph(std::string_view text, int points, std::string_view colour) {
  std::string lines;
  size_t length = 0;
  for (llvm::StringRef whole : llvm::split(llvm::StringRef(text), ' ')) {
    std::string word = shortened(whole, kMaxLine);
    if (length > 0 && length + word.size() > kMaxLine) {
      lines += kLineEnd;
      length = 0;
    }
    lines += (length > 0 ? " " : "") + escaped(word);
    length += word.size() + 1;
  }
  return fmt::format(R"(<font point-size="{}" color="{}">{}</font>{})", points, colour, lines,
                     kLineEnd);
}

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

std::string graphLabel(const Report &report) {
  std::string headline = headlineText(report).substr(report.name.empty() ? std::strlen(": ") : 0);
  std::string label = fmt::format(R"(<font point-size="16"><b>{}</b></font>)",
                                  escaped(shortened(headline, 2 * kMaxLine)));
  for (const std::string &note : {trafficText(report), assumptionText(report)})
    if (!note.empty())
      label += detailLine(note, 2 * kMaxLine, kFaint);
  return label;
}

std::string kernelLabel(const KernelReport &kernel, size_t position) {
  std::string heading = fmt::format("kernel {} · {} [{}]", position + 1, kernel.schedule,
                                    shortened(llvm::join(kernel.loops, " × "), kMaxLine));
  std::string note = fmt::format("{} read · {} written · launch {}", bytesText(kernel.bytesRead),
                                 bytesText(kernel.bytesWritten), kernel.launch + 1);
  if (kernel.hasCombiningStep)
    note += fmt::format(", combined in {}", kernel.combiningLaunch + 1);
  std::string label = "<b>" + paragraph(heading, 13, kInk) + "</b>" + paragraph(note, 11, kFaint);

  llvm::MapVector<llvm::StringRef, std::set<size_t>> kernelsOfReason;
  for (const KernelReport::Cut &cut : kernel.cuts)
    kernelsOfReason[cut.reason].insert(cut.kernel);
  for (const auto &[reason, kernels] : kernelsOfReason)
    label += paragraph(fmt::format("Not merged with {}: {}.", kernelsText(kernels), reason.str()),
                       11, kCut);
  return label;
}

/// One drawing of a node.
struct Box {
  /// Its position in `Report::nodes`.
  size_t node = 0;
  /// Positions of earlier boxes in the cluster.
  std::vector<size_t> operands;
};

class DotWriter {
public:
  explicit DotWriter(const Report &report) : report(report), clusters(report.kernels.size() + 1) {}
  std::string run();

private:
  void fillClusters();
  bool isPassedIn(size_t node, size_t cluster) const;
  std::string attributesOf(size_t node, size_t cluster) const;
  void writeCluster(size_t cluster);
  void writeEdgesTo(size_t kernel);

  template <typename... Arguments>
  void write(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
    text += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  const Report &report;
  /// The kernels, and then what belongs to none.
  std::vector<std::vector<Box>> clusters;
  /// For each node that is read, the kernels that it is passed to.
  std::map<size_t, std::set<size_t>> readers;
  std::string text;
};

/// A cluster's heading has the number 0, and its boxes follow.
std::string idOf(size_t cluster, size_t number) {
  return fmt::format("k{}_{}", cluster + 1, number);
}

void DotWriter::fillClusters() {
  // An output follows the op that computes it.
  auto ownerOf = [&](size_t number) {
    const NodeReport &node = report.nodes[number];
    return node.kind == Kind::Output && !node.operands.empty() ? node.operands.front() : number;
  };
  auto order = llvm::to_vector(llvm::seq(report.nodes.size()));
  std::ranges::sort(order, {}, [&](size_t number) { return std::pair(ownerOf(number), number); });
  // By cluster and node.
  std::map<std::pair<size_t, size_t>, size_t> latestBox;
  for (size_t number : order) {
    const NodeReport &node = report.nodes[number];
    if (node.kind == Kind::Input || node.kind == Kind::Constant)
      continue;
    size_t cluster = report.nodes[ownerOf(number)].kernel.value_or(report.kernels.size());
    std::vector<Box> &boxes = clusters[cluster];
    Box box{number};
    for (size_t operand : node.operands) {
      std::set<size_t> &kernels = readers[operand];
      if (isPassedIn(operand, cluster))
        kernels.insert(cluster);
      auto [latest, isNew] = latestBox.try_emplace({cluster, operand});
      bool isFar = latest->second + kMaxBoxesOfEdge < boxes.size();
      if (isNew || (isFar && report.nodes[operand].kernel != cluster)) {
        latest->second = boxes.size();
        boxes.push_back({operand});
      }
      box.operands.push_back(latest->second);
    }
    latestBox[{cluster, number}] = boxes.size();
    boxes.push_back(std::move(box));
  }
  for (auto [number, node] : llvm::enumerate(report.nodes))
    if (node.kind == Kind::Input && !readers.contains(number))
      clusters.back().push_back({number});
}

/// Whether `node` is an op of another kernel.
bool DotWriter::isPassedIn(size_t node, size_t cluster) const {
  return report.nodes[node].kernel.value_or(cluster) != cluster;
}

std::string DotWriter::attributesOf(size_t node, size_t cluster) const {
  const auto &[kind, name, given, kernel, operands] = report.nodes[node];
  auto read = readers.find(node);
  std::string detail = kind == Kind::Input && read == readers.end() ? "never read" : given;
  std::string label = escaped(shortened(name, kMaxLabel)) + detailLine(detail, kMaxLabel, kFaint);
  bool isPassed = isPassedIn(node, cluster);
  if (read != readers.end() && !read->second.empty()) {
    std::string link =
        isPassed ? "from " + kernelsText({*kernel}) : "to " + kernelsText(read->second);
    label += detailLine(link, kMaxLabel, kCut);
    detail += ", " + link;
  }
  return fmt::format(R"(label=<{}>, tooltip="{}", {})", label, tooltip(name + ": " + detail),
                     isPassed ? kPassedStyle : kNodeStyles[static_cast<size_t>(kind)]);
}

/// The heading is a node, since edges would run through the label of a cluster.
void DotWriter::writeCluster(size_t cluster) {
  write("  subgraph cluster_{} {{\n    {}", cluster + 1, kClusterStyle);
  write(R"(    {} [label=<{}>, class="heading", shape=plain, style=""])", idOf(cluster, 0),
        cluster < report.kernels.size() ? kernelLabel(report.kernels[cluster], cluster)
                                        : "<b>needs no kernel</b>");
  // The longest path from the heading to each box.
  std::vector<size_t> depths = {0};
  for (const Box &box : clusters[cluster]) {
    size_t number = depths.size();
    std::string id = idOf(cluster, number);
    write("    {} [{}]", id, attributesOf(box.node, cluster));
    size_t depth = 0;
    for (size_t operand : box.operands) {
      write("    {} -> {}", idOf(cluster, operand + 1), id);
      depth = std::max(depth, depths[operand + 1] + 1);
    }
    if (size_t above = number - std::min(number, kBoxesInRow); depth <= depths[above]) {
      write("    {} -> {} [style=invis]", idOf(cluster, above), id);
      depth = depths[above] + 1;
    }
    depths.push_back(depth);
  }
  write("  }}");
}

/// They run from the last box of a cluster to a heading, which puts one cluster below the other.
void DotWriter::writeEdgesTo(size_t kernel) {
  auto writeEdge = [&](size_t from, std::string_view style) {
    write("  {} -> {} [ltail=cluster_{}, lhead=cluster_{}, minlen=2, {}]",
          idOf(from, clusters[from].size()), idOf(kernel, 0), from + 1, kernel + 1, style);
  };
  std::set<size_t> sources;
  for (const Box &box : clusters[kernel])
    if (isPassedIn(box.node, kernel))
      sources.insert(*report.nodes[box.node].kernel);
  for (size_t source : sources)
    if (report.kernels[kernel].launch - report.kernels[source].launch <= kMaxLaunchesOfEdge)
      writeEdge(source, fmt::format(R"(class="cut", color="{}", penwidth=2)", kCut));
  if (kernel >= kKernelsInRow)
    writeEdge(kernel - kKernelsInRow, "style=invis, weight=0");
}

std::string DotWriter::run() {
  fillClusters();
  write("digraph kernels {{\n  label=<{}>{}", graphLabel(report), kDefaults);
  // dot multiplies this by the count of nodes.
  write("  nslimit={:.3f}", kMaxPlacementSteps / static_cast<double>(report.nodes.size() + 1));
  for (size_t kernel = 0; kernel < report.kernels.size(); ++kernel) {
    writeCluster(kernel);
    writeEdgesTo(kernel);
  }
  if (!clusters.back().empty())
    writeCluster(report.kernels.size());
  write("}}");
  return std::move(text);
}

} // namespace

std::string toDot(const Report &report) { return DotWriter(report).run(); }

} // namespace opweld
