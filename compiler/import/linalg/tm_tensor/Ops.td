// The syntax of torch-mlir's `tm_tensor` ops, which are no part of MLIR itself. They are only ever
// read, and their importers check the operands.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TmTensor_Dialect : Dialect {
  let name = "tm_tensor";
  let summary = "What torch-mlir cannot write in linalg";
  let cppNamespace = "::opweld::tm_tensor";
}

class TmTensor_Op<string mnemonic, dag attributes, list<Trait> traits = []>
    : Op<TmTensor_Dialect, mnemonic, traits # [AttrSizedOperandSegments]> {
  let arguments = !con((ins Variadic<AnyRankedTensor>:$ins, Variadic<AnyRankedTensor>:$outs),
                       attributes);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  string operandsFormat = [{
    (`ins` `(` $ins^ `:` type($ins) `)`)? `outs` `(` $outs `:` type($outs) `)`
  }];
  string resultsFormat = " (`->` type($outputs)^)?";
}

class TmTensor_BodyOp<string mnemonic, dag attributes, string attributesFormat>
    : TmTensor_Op<mnemonic, attributes,
                  [RecursiveMemoryEffects, SingleBlockImplicitTerminator<"YieldOp">]> {
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = attributesFormat # operandsFormat # " $region" # resultsFormat;
}

def TmTensor_YieldOp : Op<TmTensor_Dialect, "yield", [Pure, Terminator]> {
  let summary = "Names the result of a body";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{}]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def TmTensor_ScanOp : TmTensor_BodyOp<"scan", (ins I64Attr:$dimension, BoolAttr:$inclusive),
    "`dimension` `(` $dimension `)` `inclusive` `(` $inclusive `)` attr-dict"> {
  let summary = "ins(x) outs(y, accumulator), with a body of (running value, element)";
}

def TmTensor_ScatterOp : TmTensor_BodyOp<"scatter",
    (ins OptionalAttr<DenseI64ArrayAttr>:$dimension_map,
         DefaultValuedAttr<BoolAttr, "true">:$unique_indices),
    "attr-dict `unique_indices` `(` $unique_indices `)`"> {
  let summary = "ins(updates, indices) outs(original), with a body of (update, old element)";
}

def TmTensor_SortOp : TmTensor_BodyOp<"sort", (ins I64Attr:$dimension),
                                      "attr-dict `dimension` `(` $dimension `)`"> {
  let summary = "outs(x...), with a body that says whether two elements of each are in order";
}

def TmTensor_TopkOp : TmTensor_BodyOp<"topk", (ins I64Attr:$dimension),
                                      "attr-dict `dimension` `(` $dimension `)`"> {
  let summary = "ins(x, optional indices) outs(best so far, their indices), with a body that says "
                "whether one element beats another";
}

def TmTensor_AttentionOp : TmTensor_Op<"attention", (ins OptionalAttr<F64Attr>:$scale), [Pure]> {
  let summary = "ins(query, key, value, optional mask) outs(y); scale defaults to 1/sqrt(width)";
  let assemblyFormat = "attr-dict" # operandsFormat # resultsFormat;
}
