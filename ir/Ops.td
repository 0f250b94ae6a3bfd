// The ops of the `gk` dialect.

include "ir/Gk.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Gk_Tensor : Type<CPred<"::opweld::gk::isGraphTensor($_self)">,
                     "ranked tensor of floats or integers with a size for each '?'",
                     "::mlir::RankedTensorType">;

class Gk_Op<string mnemonic, list<Trait> traits = []> : Op<Gk_Dialect, mnemonic, traits>;

class Gk_Primitive<string mnemonic, list<Trait> traits = []> : Gk_Op<mnemonic, traits # [Pure]> {
  let results = (outs Gk_Tensor:$result);
  let hasVerifier = 1;
}

//===--- Values without operands ---===//

def Gk_ConstantOp : Gk_Primitive<"constant", [AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor known at compile time";
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "$value attr-dict";
}

def Gk_SizeOp : Gk_Primitive<"size"> {
  let summary = "A size, read as a `tensor<i64>`";
  let arguments = (ins Gk_SizeAttr:$value);
  let assemblyFormat = "$value attr-dict `:` type($result)";
}

def Gk_IotaOp : Gk_Primitive<"iota"> {
  let summary = "0, 1, 2, ... as a vector of i64";
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Gk_PlaceholderOp : Gk_Primitive<"placeholder"> {
  let summary = "Stands for an output that is never written";
  let assemblyFormat = "attr-dict `:` type($result)";
}

//===--- Views: they only change how an element is found ---===//

class Gk_View<string mnemonic> : Gk_Primitive<mnemonic, [SameOperandsAndResultElementType]> {
  let arguments = (ins Gk_Tensor:$source);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
}

def Gk_ReshapeOp : Gk_View<"reshape"> {
  let summary = "The same elements in the same row-major order";
}

def Gk_BroadcastOp : Gk_View<"broadcast"> {
  let summary = "Adds leading axes and stretches axes of size 1, as NumPy does";
}

def Gk_TransposeOp : Gk_View<"transpose"> {
  let summary = "Axis i of the result is axis `permutation[i]` of the source";
  let arguments = (ins Gk_Tensor:$source, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$source $permutation attr-dict `:` type($source) `to` type($result)";
}

def Gk_SliceOp : Gk_View<"slice"> {
  let summary = "A strided box, a reversal or a sliding window";
  let description = [{
    Result axis i moves by `steps[i]`, which may be negative, along source axis `axes[i]`. Source
    axis d starts at `offsets[d]`, and may be moved by any number of result axes. Every element
    must lie inside the source; for run-time sizes, the graph's `gk.equal` has to see to that.
  }];
  let arguments = (ins Gk_Tensor:$source, Gk_SizesAttr:$offsets, DenseI64ArrayAttr:$axes,
                       DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $source `from` $offsets `along` $axes `by` $steps attr-dict `:` type($source) `to` type($result)
  }];
}

def Gk_UnpackOp : Gk_View<"unpack"> {
  let summary = "A matrix that is stored in panels: result[i, j] = source[i / w, j, i % w]";
  let description = [{
    The source is [panels, columns, w], so w elements of a column lie side by side. Its last panel
    may have more rows than the result shows. All sizes are fixed.
  }];
}

//===--- Moves: each element is one of an operand, or a fill value ---===//

def Gk_PadOp : Gk_Primitive<"pad", [SameOperandsAndResultElementType]> {
  let summary = "The source at `offsets` in a larger tensor of `fill`";
  let arguments = (ins Gk_Tensor:$source, Gk_SizesAttr:$offsets, TypedAttrInterface:$fill);
  let assemblyFormat = [{
    $source `at` $offsets `in` `(` $fill `)` attr-dict `:` type($source) `to` type($result)
  }];
}

def Gk_ConcatOp : Gk_Primitive<"concat", [SameOperandsAndResultElementType]> {
  let summary = "Joins up to 8 operands along `axis`; more need a tree of these";
  let arguments = (ins Variadic<Gk_Tensor>:$inputs, I64Attr:$axis);
  let assemblyFormat = "$inputs `along` $axis attr-dict `:` functional-type($inputs, $result)";
  let extraClassDeclaration = "static constexpr size_t kMaxInputs = 8;";
}

def Gk_GatherOp : Gk_Primitive<"gather"> {
  let summary = "result[a, i, b] = source[a, indices[a, i, b], b], or 0 for an index out of range";
  let description = [{
    `indices` is i64 and has the result's shape. Where it is a broadcast along the axes after
    `axis`, whole rows are read as vectors.
  }];
  let arguments = (ins Gk_Tensor:$source, Gk_Tensor:$indices, I64Attr:$axis);
  let assemblyFormat = [{
    $source `at` $indices `along` $axis attr-dict `:` functional-type(operands, $result)
  }];
}

//===--- Serial ops: one owner goes along `axis` in order, for each position on the others ---===//

def Gk_ScanOp : Gk_Primitive<"scan", [AllTypesMatch<["source", "result"]>]> {
  let summary = "Running sums, products or extremes";
  let description = [{
    Floats are added or multiplied in f64, and each result is rounded once. Booleans take only `max`
    and `min`. An `exclusive` scan starts with the identity. A `logarithmic` one is a sum of floats
    whose terms and results are given by their logarithms: log(exp(a) + exp(b) + ...).
  }];
  let arguments = (ins DefaultValuedAttr<Gk_ReduceKind, "::opweld::gk::ReduceKind::Sum">:$kind,
                       Gk_Tensor:$source, I64Attr:$axis, UnitAttr:$exclusive, UnitAttr:$reverse,
                       UnitAttr:$logarithmic);
  let assemblyFormat = [{
    ($kind^)? $source `along` $axis (`exclusive` $exclusive^)? (`reverse` $reverse^)?
    (`logarithmic` $logarithmic^)? attr-dict `:` type($source)
  }];
}

def Gk_ScatterOp : Gk_Primitive<"scatter"> {
  let summary = "The adjoint of gather: reduces source[a, i, b] into result[a, indices[a, i, b], b]";
  let description = [{
    The result starts as the identity of `kind`, and an index out of range is dropped. `indices` is
    i64 and has the source's shape. Each step rounds to the element type.
  }];
  let arguments = (ins Gk_ReduceKind:$kind, Gk_Tensor:$source, Gk_Tensor:$indices, I64Attr:$axis);
  let assemblyFormat = [{
    $kind $source `at` $indices `along` $axis attr-dict `:` functional-type(operands, $result)
  }];
}

def Gk_SegmentSumOp : Gk_Primitive<"segment_sum"> {
  let summary = "result[a, r, b] = the sum of source[a, i, b] for begins[r] <= i < ends[r]";
  let description = [{
    `begins` and `ends` are vectors of i64, and are clamped to the source. Floats are added in f64.
  }];
  let arguments = (ins Gk_Tensor:$source, Gk_Tensor:$begins, Gk_Tensor:$ends, I64Attr:$axis);
  let assemblyFormat = [{
    $source `from` $begins `to` $ends `along` $axis attr-dict
    `:` functional-type(operands, $result)
  }];
}

def Gk_TopKOp : Gk_Primitive<"top_k"> {
  let summary = "The i64 positions of the largest elements along the last axis, descending";
  let description = [{
    The result's last axis says how many, and is at most the source's. NaN counts as the largest,
    and of equal elements the earlier comes first, so with all of them it is a stable sort.
  }];
  let arguments = (ins Gk_Tensor:$source);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
}

//===--- Updates ---===//

def Gk_UpdateOp : Gk_Primitive<"update", [AllTypesMatch<["target", "result"]>]> {
  let summary = "The target, with `values` in place of a box of its elements";
  let description = [{
    The box is what `gk.slice` would take with these attributes, but no two of its axes move along
    one of the target's. Without `indices` it has the shape of `values`.

    With them it has `length` elements along `axis`, and box[a, indices[a, i, b], b] becomes
    values[a, i, b]. `indices` is i64 and has the shape of `values`. An index out of range is
    dropped, and of equal ones the last counts.

    Its kernel stores only `values`, into the target's own memory if no one needs that any more.
  }];
  let arguments = (ins Gk_Tensor:$target, Gk_Tensor:$values, Optional<Gk_Tensor>:$indices,
                       Gk_SizesAttr:$offsets, DenseI64ArrayAttr:$axes, DenseI64ArrayAttr:$steps,
                       OptionalAttr<I64Attr>:$axis, OptionalAttr<Gk_SizeAttr>:$length);
  let assemblyFormat = [{
    $target `with` $values `from` $offsets `along` $axes `by` $steps
    (`at` $indices^ `on` $axis `below` $length)? attr-dict `:` functional-type(operands, $result)
  }];
  let extraClassDeclaration = "Shape boxShape();";
}

//===--- Arithmetic ---===//

def Gk_MapOp : Gk_Primitive<"map"> {
  let summary = "Applies a function to each element of operands of one shape";
  let description = [{
    The result is rounded to its element type. `MapKind.h` says which operands each kind takes.
  }];
  let arguments = (ins Gk_MapKind:$kind, Variadic<Gk_Tensor>:$inputs);
  let assemblyFormat = [{
    $kind $inputs attr-dict `:` custom<MapTypes>(ref($inputs), type($inputs), type($result))
  }];
}

def Gk_ReduceOp : Gk_Primitive<"reduce", [SameOperandsAndResultElementType]> {
  let summary = "Reduces the ascending `axes`, which keep a size of 1";
  let description = [{
    16-bit floats are accumulated in f32 and rounded once. Booleans take only `max` (any) and
    `min` (all). Reducing no elements gives the identity.
  }];
  let arguments = (ins Gk_ReduceKind:$kind, Gk_Tensor:$source, DenseI64ArrayAttr:$axes);
  let assemblyFormat = [{
    $kind $source `over` $axes attr-dict `:` type($source) `to` type($result)
  }];
}

def Gk_DotOp : Gk_Primitive<"dot", [SameOperandsAndResultElementType,
                                    AllTypesMatch<["left", "right"]>]> {
  let summary = "The sum of products over the ascending `axes`, which keep a size of 1";
  let description = [{
    Both operands have the shape of the whole iteration space, so views say which matrix product
    or convolution it is. Floats are f32 or f64, and are added in the order of `SumOrder.h`.
  }];
  let arguments = (ins Gk_Tensor:$left, Gk_Tensor:$right, DenseI64ArrayAttr:$axes);
  let assemblyFormat = [{
    $left `,` $right `over` $axes attr-dict `:` type($left) `to` type($result)
  }];
}

def Gk_CompositeOp : Gk_Op<"composite", [Pure]> {
  let summary = "An op of the op table, before its expansion";
  let description = [{
    `formats` has one entry for each input, or is absent if all are DefaultFormat. The results are
    the op's outputs, then the new value of each input that it updates.
  }];
  let arguments = (ins StrAttr:$callee, Variadic<Gk_Tensor>:$inputs,
                       OptionalAttr<DictionaryAttr>:$settings, OptionalAttr<StrArrayAttr>:$formats);
  let results = (outs Variadic<Gk_Tensor>:$outputs);
  let assemblyFormat = [{
    $callee `(` $inputs `)` (`with` $settings^)? (`formats` $formats^)? attr-dict
    `:` functional-type($inputs, $outputs)
  }];
  let hasVerifier = 1;
}

//===--- Kernels ---===//

def Gk_KernelOp : Gk_Op<"kernel", [RecursiveMemoryEffects, SingleBlock, NoRegionArguments]> {
  let summary = "Primitives that run as one loop nest, or as several stages";
  let description = [{
    The values that the body takes from outside are loaded from memory, and those that it yields
    are stored. `schedule` names one of the target's schedulers, or is `stages` if the body is
    divided by `gk.stage`. Later passes fill in the optional attributes:

    - `buffers`: where each result is stored.
    - `launch`: the launch that runs it. A combining step runs in the launch after that.
    - `partials`: the offset in the workspace of the partial results for the combining step.
  }];
  let arguments = (ins I64Attr:$id, StrAttr:$schedule,
                       OptionalAttr<TypedArrayAttrBase<Gk_CutAttr, "cuts">>:$cuts,
                       OptionalAttr<TypedArrayAttrBase<Gk_BufferAttr, "buffers">>:$buffers,
                       OptionalAttr<I64Attr>:$launch, OptionalAttr<Gk_SizeAttr>:$partials);
  let results = (outs Variadic<Gk_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $id custom<Keyword>($schedule) attr-dict-with-keyword `->` type($outputs) $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kStages = "stages";
  }];
}

def Gk_StageOp : Gk_Op<"stage", [Pure, HasParent<"KernelOp">,
                                 AllTypesMatch<["values", "outputs"]>]> {
  let summary = "Ends a stage of a kernel";
  let description = [{
    The ops since the last `gk.stage` are one loop nest, which `schedule` runs and which stores
    `values`. Later stages load the results. One that the kernel does not yield exists only for a
    block of rows at a time, in scratch memory.
  }];
  let arguments = (ins StrAttr:$schedule, Variadic<Gk_Tensor>:$values);
  let results = (outs Variadic<Gk_Tensor>:$outputs);
  let assemblyFormat = "custom<Keyword>($schedule) $values attr-dict `:` type($values)";
}

def Gk_YieldOp : Gk_Op<"yield", [Pure, Terminator, HasParent<"KernelOp">]> {
  let summary = "Names the results of a kernel";
  let arguments = (ins Variadic<Gk_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}
