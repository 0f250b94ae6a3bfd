#include "expanders/OpReference.h"

#include "expanders/OpTable.h"
#include "expanders/TensorBuilder.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>

using namespace mlir;

namespace opweld::expanders {
namespace {

constexpr StringLiteral kIntroduction = R"(# Ops

Generated from the op table by `opweld ops --markdown`. `opweld ops NAME` shows one op, and
[input.md](input.md) has the rules that hold for all of them.

In a composite, each operand has the type and format of the main input, unless a note says otherwise.
A primitive takes any real types and any formats, and gives its declared type. An attr with `=` has
a default. σ is the logistic function.

| Fuses as | Meaning |
| --- | --- |
| elementwise | Joins the kernels before and after it. |
| indexing | Becomes index arithmetic in its neighbours' kernels. |
| reduction | Takes in the elementwise ops that feed it, and those that follow it along the same rows. |
| serial | One owner walks along an axis in order. |
| contraction | A tiled product that takes in its bias and its elementwise consumers. |
)";

using Fact = std::pair<StringRef, std::string>;

template <typename Range, typename Show>
std::string joinShown(const Range &range, Show show, StringRef separator = ", ") {
  return llvm::join(llvm::map_to_vector(range, show), separator);
}

std::string show(bool flag) { return flag ? "true" : "false"; }
std::string show(int64_t integer) { return std::to_string(integer); }
std::string show(StringRef text) { return quote(text); }
std::string show(double real) {
  std::array<char, 32> text = {};
  return {text.data(), std::to_chars(text.begin(), text.end(), real).ptr};
}
std::string show(const Integers &list) {
  return "[" + joinShown(list, [](int64_t n) { return show(n); }) + "]";
}
std::string show(const IntegerLists &lists) {
  return "[" + joinShown(lists, [](const Integers &list) { return show(list); }) + "]";
}

std::string show(const Attr &attr) {
  constexpr StringLiteral kTypes[] = {"bool", "int",           "float", "str",
                                      "ints", "lists of ints", "format"};
  std::string text = attr.name.str();
  if (attr.fallback)
    text += " = " + std::visit([](const auto &value) { return show(value); }, *attr.fallback);
  text += " (" + (attr.choices.empty() ? kTypes[llvm::to_underlying(attr.type)].str()
                                       : llvm::join(attr.choices, " or "));
  if (attr.isOptional)
    text += ", optional";
  if (!attr.aliases.empty())
    text += ", also " + llvm::join(attr.aliases, " or ");
  return text + ")";
}

std::string show(const Operand &operand, const OpRow &row) {
  using enum Operand::Trait;
  constexpr std::pair<unsigned, StringLiteral> kNotes[] = {{Optional, "optional"},
                                                           {Variadic, "one or more"},
                                                           {Updated, "updated in place"},
                                                           {Unused, "optional, unused"},
                                                           {Setting, "a constant, or the attr"},
                                                           {SameShape, "same shape"},
                                                           {Scalar, "scalar"},
                                                           {PerChannel, "per channel"},
                                                           {Plain, "DefaultFormat"},
                                                           {Float32, "float32"},
                                                           {OrFloat32, "or float32"},
                                                           {OrFloat16, "or float16"},
                                                           {OrComplex | ByParts, "or complex"}};
  // The summary of a user's op has its types.
  if (row.kind == OpKind::User && !operand.is(Updated))
    return operand.name.str();
  SmallVector<std::string> notes;
  if (operand.is(OwnType) && &operand != &row.inputs[row.mainInput])
    notes.push_back("own type");
  for (auto [traits, note] : kNotes)
    if (operand.is(traits))
      notes.push_back(note.str());
  if (operand.typeFrom)
    notes.push_back("type of " + row.inputs[*operand.typeFrom].name.str());
  return operand.name.str() + (notes.empty() ? "" : " (" + llvm::join(notes, ", ") + ")");
}

std::string typesAndFormats(const OpRow &row) {
  std::string formats = row.formats.empty() ? "any format" : llvm::join(row.formats, " or ");
  StringRef types = row.types == gk::Domain::Any ? "any type" : gk::describe(row.types);
  return (row.inputs[row.mainInput].name + ": " + types + ", in " + formats).str();
}

std::vector<Fact> factsOf(const OpRow &row) {
  constexpr StringLiteral kFusions[] = {"elementwise", "indexing", "reduction", "serial",
                                        "contraction"};
  auto operands = [&](ArrayRef<Operand> list) {
    return joinShown(list, [&](const Operand &operand) { return show(operand, row); });
  };
  std::vector<Fact> facts = {{"Inputs", operands(row.inputs)}};
  if (!row.attrs.empty())
    facts.emplace_back("Attrs", joinShown(row.attrs, [](const Attr &attr) { return show(attr); }));
  facts.emplace_back("Outputs", operands(row.outputs));
  if (row.kind == OpKind::Composite)
    facts.emplace_back("Main input", typesAndFormats(row));
  if (row.kind != OpKind::User)
    facts.emplace_back("Fuses as", kFusions[llvm::to_underlying(row.fusion)].str());
  if (row.kind == OpKind::Composite)
    facts.emplace_back("Expands", row.isExpandable ? "yes" : "no");
  return facts;
}

std::string titleOf(const OpRow &row) {
  ArrayRef<StringRef> aliases = ArrayRef(row.names).drop_front();
  return row.names.front().str() + (aliases.empty() ? "" : " (" + llvm::join(aliases, ", ") + ")");
}

std::vector<const OpRow *> sortedRows(OpKind kind, ArrayRef<OpRow> userOps = {}) {
  std::vector<const OpRow *> rows;
  for (const OpRow &row : llvm::concat<const OpRow>(allOps(), userOps))
    if (row.kind == kind)
      rows.push_back(&row);
  llvm::sort(rows, [](const OpRow *a, const OpRow *b) {
    return a->names.front().compare_insensitive(b->names.front()) < 0;
  });
  return rows;
}

constexpr std::pair<OpKind, StringLiteral> kKinds[] = {{OpKind::Composite, "Composites"},
                                                       {OpKind::Primitive, "Primitives"},
                                                       {OpKind::User, "Users' ops"}};

std::string inCell(StringRef text) { return llvm::join(llvm::split(text, '|'), "\\|"); }

/// A Markdown table with a line for each op.
std::string tableOf(ArrayRef<const OpRow *> rows, ArrayRef<StringRef> columns) {
  std::string text = "| Op | Result | " + llvm::join(columns, " | ") + " |\n|";
  for (size_t k = 0; k < columns.size() + 2; ++k)
    text += " --- |";
  for (const OpRow *row : rows) {
    std::vector<Fact> facts = factsOf(*row);
    text += "\n| " + titleOf(*row) + " | " + inCell(row->summary) + " |";
    for (StringRef column : columns) {
      auto fact = llvm::find_if(facts, [&](const Fact &known) { return known.first == column; });
      text += fact == facts.end() ? " |" : " " + inCell(fact->second) + " |";
    }
  }
  return text + "\n";
}

} // namespace

std::string listOps(ArrayRef<OpRow> userOps) {
  std::string text;
  for (auto [kind, heading] : kKinds) {
    if (kind == OpKind::User && userOps.empty())
      continue;
    text += (Twine(text.empty() ? "" : "\n") + heading + ":\n").str();
    for (const OpRow *row : sortedRows(kind, userOps))
      text += llvm::formatv("  {0,-34} {1}\n", titleOf(*row), row->summary);
  }
  return text;
}

std::string describeOp(StringRef name, ArrayRef<OpRow> userOps) {
  std::string text;
  for (const OpRow &row : llvm::concat<const OpRow>(allOps(), userOps)) {
    if (!llvm::is_contained(row.names, name))
      continue;
    text += llvm::formatv("{0}{1}, a {2}: {3}\n", text.empty() ? "" : "\n", titleOf(row),
                          row.kind == OpKind::Primitive ? "primitive" : "composite", row.summary);
    for (const auto &[label, fact] : factsOf(row))
      text += llvm::formatv("  {0,-12}{1}\n", label, fact);
  }
  return text;
}

std::string opReference(ArrayRef<OpRow> userOps) {
  return kIntroduction.str() + "\n## Composites\n\n" +
         tableOf(sortedRows(OpKind::Composite),
                 {"Inputs", "Attrs", "Outputs", "Main input", "Fuses as", "Expands"}) +
         "\n## Primitives\n\n" +
         tableOf(sortedRows(OpKind::Primitive), {"Inputs", "Attrs", "Outputs", "Fuses as"}) +
         (userOps.empty() ? ""
                          : "\n## Users' ops\n\n" + tableOf(sortedRows(OpKind::User, userOps),
                                                            {"Inputs", "Attrs", "Outputs"}));
}

std::vector<std::string> expandableNames(ArrayRef<OpRow> userOps) {
  std::vector<std::string> names;
  for (const OpRow &row : llvm::concat<const OpRow>(allOps(), userOps))
    if (row.kind != OpKind::Primitive && row.isExpandable)
      names.insert(names.end(), row.names.begin(), row.names.end());
  llvm::sort(names);
  return names;
}

} // namespace opweld::expanders
