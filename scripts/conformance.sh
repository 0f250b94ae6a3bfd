#!/usr/bin/env bash
# Judges opweld against the NumPy reference in the conformance suite, which is looked for in $SHARED
# or else in ../shared. Arguments go to its check.py, such as `--sample 50` for a part of each set.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

shared=${SHARED:-../shared}
if [[ ! -f $shared/conformance/check.py ]]; then
  echo "$shared/conformance/check.py is missing; set SHARED to the suite's folder" >&2
  exit 1
fi

composites=AddN,BatchNorm,BatchNormGrad,LayerNorm,LayerNormGrad,GroupLayerNorm,RmsNorm,Adam
composites+=,AdamWeightDecay,FusedAdam,FusedAdamWeightDecay,Softmax,SoftmaxCrossEntropyWithLogits
composites+=,GeLU,GeLUGrad,SiLU,ReLU,Square,BiasAdd,BiasAddGrad
unsupported_in_corpus=MatMul,Conv2D,OneHot,Gather,UnsortedSegmentSum,Complex,CReal,CImag,PadAkg
unsupported_in_corpus+=,UnPadAkg,Concat,Split,StridedSlice
unsupported_in_traps=Sigmoid,Argmax,Argmin,ReduceMean,SigmoidCrossEntropyWithLogits,StridedSlice
unsupported_in_traps+=,PadAkg,TransData,CumSum,Gather

status=0
check() {
  echo "== $1"
  .venv/bin/python -B "$shared/conformance/check.py" --opweld build/bin/opweld --jobs "$(nproc)" \
    --same-bits-with="--no-fuse" --same-bits-with="--threads 5" \
    --same-bits-with="--threads 1 --arch x86-64-v3" "$@" || status=1
}

check "$shared/cases/traps" --skip-ops $unsupported_in_traps "$@"
check "$shared/cases/ops/core" --only-ops $composites "$@"
check "$shared/corpus/akg.tar.xz" --skip-ops $unsupported_in_corpus "$@"
exit $status
