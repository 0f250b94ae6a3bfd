#include "expanders/OpReference.h"

#include "expanders/ElementTypes.h"
#include "expanders/OpTable.h"
#include "expanders/TensorBuilder.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <nlohmann/json.hpp>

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
using Json = nlohmann::ordered_json;

// Each is in the order of its enum.
constexpr StringLiteral kAttrTypes[] = {"bool", "int",           "float",  "str",
                                        "ints", "lists of ints", "floats", "format"};
constexpr StringLiteral kFusions[] = {"elementwise", "indexing", "reduction", "serial",
                                      "contraction"};
constexpr StringLiteral kKindKeys[] = {"composite", "primitive", "user"};

/// How the text and the JSON form show a trait of an operand.
struct TraitNames {
  unsigned traits;
  StringLiteral note;
  StringLiteral key;
};

constexpr TraitNames kTraits[] = {
    {Operand::OwnType, "own type", "own_type"},
    {Operand::Optional, "optional", "optional"},
    {Operand::Variadic, "one or more", "variadic"},
    {Operand::Updated, "updated in place", "updated"},
    {Operand::Unused, "optional, unused", "unused"},
    {Operand::Setting, "a constant, or the attr", "constant_or_attr"},
    {Operand::SameShape, "same shape", "same_shape"},
    {Operand::Scalar, "scalar", "scalar"},
    {Operand::PerChannel, "per channel", "per_channel"},
    {Operand::Plain, "DefaultFormat", "default_format"},
    {Operand::Float32, "float32", "float32"},
    {Operand::OrFloat32, "or float32", "or_float32"},
    {Operand::OrFloat16, "or float16", "or_float16"},
    {Operand::OrComplex | Operand::ByParts, "or complex", "or_complex"}};

/// The main input is the one that the others take after, so its own type goes without saying.
auto traitsOf(const Operand &operand, const OpRow &row) {
  unsigned silent = &operand == &row.inputs[row.mainInput] ? unsigned(Operand::OwnType) : 0;
  return llvm::filter_to_vector(
      kTraits, [&](const TraitNames &names) { return operand.is(names.traits & ~silent); });
}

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
template <typename List>
std::string show(const List &list) {
  return "[" + joinShown(list, [](const auto &entry) { return show(entry); }) + "]";
}

std::string show(const Attr &attr) {
  std::string text = attr.name.str();
  if (attr.fallback)
    text += " = " + std::visit([](const auto &value) { return show(value); }, *attr.fallback);
  text += " (" + (attr.choices.empty() ? kAttrTypes[llvm::to_underlying(attr.type)].str()
                                       : llvm::join(attr.choices, " or "));
  if (attr.isOptional)
    text += ", optional";
  if (!attr.aliases.empty())
    text += ", also " + llvm::join(attr.aliases, " or ");
  return text + ")";
}

std::string show(const Operand &operand, const OpRow &row) {
  // The summary of a user's op has its types.
  if (row.kind == OpKind::User && !operand.is(Operand::Updated))
    return operand.name.str();
  SmallVector<std::string> notes;
  for (const TraitNames &names : traitsOf(operand, row))
    notes.push_back(names.note.str());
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

Json toJson(ArrayRef<StringRef> names) {
  return std::vector<std::string_view>(names.begin(), names.end());
}

/// JSON has no infinity and no NaN, so those are the strings "inf", "-inf" and "nan".
template <typename T>
Json defaultOf(const T &value) {
  if constexpr (std::is_same_v<T, StringRef>) {
    return value.str();
  } else if constexpr (std::is_same_v<T, double>) {
    return std::isfinite(value) ? Json(value) : Json(show(value));
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    Json list = Json::array();
    for (const auto &entry : value)
      list.push_back(defaultOf(entry));
    return list;
  }
}

Json toJson(const Attr &attr) {
  Json entry = {{"name", attr.name.str()},
                {"aliases", toJson(attr.aliases)},
                {"type", kAttrTypes[llvm::to_underlying(attr.type)].str()},
                {"required", !attr.fallback && !attr.isOptional}};
  if (attr.fallback)
    entry["default"] =
        std::visit([](const auto &value) { return defaultOf(value); }, *attr.fallback);
  if (!attr.choices.empty())
    entry["choices"] = toJson(attr.choices);
  return entry;
}

Json toJson(ArrayRef<Operand> operands, const OpRow &row) {
  Json list = Json::array();
  for (const Operand &operand : operands) {
    Json entry = {{"name", operand.name.str()}, {"traits", Json::array()}};
    for (const TraitNames &names : traitsOf(operand, row))
      entry["traits"].push_back(names.key.str());
    if (operand.typeFrom)
      entry["type_from"] = *operand.typeFrom;
    list.push_back(entry);
  }
  return list;
}

bool mainInputTakes(const OpRow &row, Type element) {
  const Operand &main = row.inputs[row.mainInput];
  if (row.kind == OpKind::User)
    return llvm::is_contained(row.userTypes, element);
  if (isComplex(element))
    return main.is(Operand::OrComplex | Operand::ByParts);
  return row.kind == OpKind::Primitive ||
         (main.is(Operand::Float32) ? element.isF32() : gk::contains(row.types, element));
}

Json toJson(const OpRow &row, MLIRContext *context) {
  Json attrs = Json::array();
  for (const Attr &attr : row.attrs)
    attrs.push_back(toJson(attr));
  Json types = Json::array();
  for (Type element : allElements(context))
    if (mainInputTakes(row, element))
      types.push_back(nameOf(element).str());
  bool isBuiltIn = row.kind != OpKind::User;
  return {{"name", row.names.front().str()},
          {"aliases", toJson(ArrayRef(row.names).drop_front())},
          {"kind", kKindKeys[llvm::to_underlying(row.kind)].str()},
          {"summary", row.summary.str()},
          {"inputs", toJson(row.inputs, row)},
          {"attrs", attrs},
          {"outputs", toJson(row.outputs, row)},
          {"main_input", row.mainInput},
          {"types", types},
          {"formats", row.formats.empty() ? Json() : toJson(row.formats)},
          {"fuses_as", isBuiltIn ? Json(kFusions[llvm::to_underlying(row.fusion)].str()) : Json()},
          {"expands", row.kind != OpKind::Primitive && row.isExpandable}};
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

std::string opsAsJson(ArrayRef<OpRow> userOps, MLIRContext *context) {
  SmallVector<std::string> lines;
  for (OpKind kind : llvm::make_first_range(kKinds))
    for (const OpRow *row : sortedRows(kind, userOps))
      lines.push_back(toJson(*row, context).dump(-1, ' ', false, Json::error_handler_t::replace));
  return "[" + llvm::join(lines, ",\n ") + "]\n";
}

std::string expandableNames(ArrayRef<OpRow> userOps) {
  std::vector<StringRef> names;
  for (const OpRow &row : llvm::concat<const OpRow>(allOps(), userOps))
    if (row.kind != OpKind::Primitive && row.isExpandable)
      names.insert(names.end(), row.names.begin(), row.names.end());
  llvm::sort(names);
  return llvm::join(names, " ");
}

} // namespace opweld::expanders
