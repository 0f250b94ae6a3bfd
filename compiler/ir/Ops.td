// The ops of the `gk` dialect.

include "compiler/ir/Gk.td"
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
  let summary = "Primitives that run as one loop nest";
  let description = [{
    The values that the body takes from outside are loaded from memory, and those that it yields
    are stored. Later passes fill in the optional attributes:

    - `buffers`: where each result is stored.
    - `launch`: the launch that runs it. A combining step runs in the launch after that.
    - `partials`: the offset in the workspace of the partial results for the combining step.
  }];
  let arguments = (ins I64Attr:$id, Gk_ScheduleKind:$schedule,
                       OptionalAttr<TypedArrayAttrBase<Gk_CutAttr, "cuts">>:$cuts,
                       OptionalAttr<TypedArrayAttrBase<Gk_BufferAttr, "buffers">>:$buffers,
                       OptionalAttr<I64Attr>:$launch, OptionalAttr<Gk_SizeAttr>:$partials);
  let results = (outs Variadic<Gk_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$id $schedule attr-dict-with-keyword `->` type($outputs) $region";
  let hasRegionVerifier = 1;
}

def Gk_YieldOp : Gk_Op<"yield", [Pure, Terminator, HasParent<"KernelOp">]> {
  let summary = "Names the results of a kernel";
  let arguments = (ins Variadic<Gk_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}
