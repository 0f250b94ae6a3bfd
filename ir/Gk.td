// The `gk` (graph kernel) dialect, with its enums and attributes.

#ifndef OPWELD_IR_GK_TD
#define OPWELD_IR_GK_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Gk_Dialect : Dialect {
  let name = "gk";
  let cppNamespace = "::opweld::gk";
  let summary = "Pure tensor graphs, from composite ops down to scheduled kernels";
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    /// What graphs of this context can be planned for. The first is the default.
    ::llvm::SmallVector<const class Target *, 2> targets;
  }];
}

// An enum whose cases are [C++ name, keyword] pairs, numbered in order. MLIR's generic form holds
// the numbers, so a new case goes at the end.
class Gk_Enum<string name, string summary, list<list<string>> cases>
    : I32EnumAttr<name, summary, !foreach(i, !range(cases),
                                          I32EnumAttrCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::opweld::gk";
}

def Gk_MapKind : Gk_Enum<"MapKind", "elementwise function", [
  ["Copy", "copy"], ["Cast", "cast"], ["Select", "select"],
  ["Add", "add"], ["Sub", "sub"], ["Mul", "mul"], ["Div", "div"], ["FloorDiv", "floor_div"],
  ["FloorMod", "floor_mod"], ["Mod", "mod"], ["Max", "max"], ["Min", "min"], ["Pow", "pow"],
  ["Neg", "neg"], ["Abs", "abs"], ["Sign", "sign"],
  ["Fma", "fma"], ["Atan2", "atan2"], ["Floor", "floor"], ["Round", "round"], ["Sqrt", "sqrt"],
  ["Rsqrt", "rsqrt"], ["Exp", "exp"], ["Expm1", "expm1"], ["Log", "log"], ["Log1p", "log1p"],
  ["Tanh", "tanh"], ["Erf", "erf"], ["Sin", "sin"], ["Cos", "cos"], ["Asin", "asin"],
  ["Acos", "acos"], ["Atan", "atan"], ["Asinh", "asinh"], ["Acosh", "acosh"],
  ["Equal", "eq"], ["NotEqual", "ne"], ["Less", "lt"], ["LessEqual", "le"], ["Greater", "gt"],
  ["GreaterEqual", "ge"], ["IsNan", "is_nan"], ["IsInf", "is_inf"], ["IsFinite", "is_finite"],
  ["And", "and"], ["Or", "or"], ["Not", "not"],
  ["Log2", "log2"], ["Log10", "log10"], ["Hypot", "hypot"], ["CopySign", "copysign"],
  ["Xor", "xor"], ["ShiftLeft", "shift_left"], ["ShiftRight", "shift_right"],
  ["Bitcast", "bitcast"]]>;

def Gk_ReduceKind : Gk_Enum<"ReduceKind", "reduction", [
  ["Sum", "sum"], ["Prod", "prod"], ["Max", "max"], ["Min", "min"]]>;

def Gk_BufferKind : Gk_Enum<"BufferKind", "place in memory", [
  ["Input", "input"], ["Output", "output"], ["Workspace", "workspace"]]>;

class Gk_Attr<string name, string keyword> : AttrDef<Gk_Dialect, name> {
  let mnemonic = keyword;
}

def Gk_SizeParameter : AttrParameter<"::opweld::gk::Size", "size"> {
  let parser = "::opweld::gk::parseSize($_parser)";
  let printer = "$_printer << $_self.str()";
}

def Gk_SizeAttr : Gk_Attr<"Size", "size"> {
  let summary = "An integer expression over the symbols s0, s1, ...";
  let parameters = (ins Gk_SizeParameter:$value);
  let assemblyFormat = "`<` $value `>`";
}

def Gk_SizesAttr : Gk_Attr<"Sizes", "sizes"> {
  let summary = "A list of sizes";
  let description = [{
    As a tensor's encoding it gives the value of each `?`, in order:
    `tensor<?x768x?xf32, #gk.sizes<s0, s1 * 2>>`.
  }];
  let parameters = (ins AttrParameter<"::opweld::gk::Shape", "sizes",
                                      "::llvm::ArrayRef<::opweld::gk::Size>">:$values);
  let hasCustomAssemblyFormat = 1;
}

def Gk_BufferAttr : Gk_Attr<"Buffer", "buffer"> {
  let summary = "An input or output by number, or a byte offset into the workspace";
  let parameters = (ins EnumParameter<Gk_BufferKind>:$kind, Gk_SizeParameter:$position);
  let assemblyFormat = "`<` $kind $position `>`";
}

def Gk_CutAttr : Gk_Attr<"Cut", "cut"> {
  let summary = "Why a kernel was not merged with the one whose id is `kernel`";
  let parameters = (ins "int64_t":$kernel, StringRefParameter<>:$reason);
  let assemblyFormat = "`<` $kernel `,` $reason `>`";
}

#endif // OPWELD_IR_GK_TD
