// The elementary functions of a complex tensor. Their branch cuts are those of C and NumPy: on a
// cut, the sign of the zero chooses the side. No step overflows unless the result does.

#ifndef OPWELD_EXPANDERS_COMPLEXFUNCTIONS_H
#define OPWELD_EXPANDERS_COMPLEXFUNCTIONS_H

#include "expanders/Complex.h"

namespace opweld::expanders {

inline std::pair<Tensor, Tensor> partsOf(Tensor z) { return {realPart(z), imaginaryPart(z)}; }
inline Tensor angleOf(Tensor z) { return map(gk::MapKind::Atan2, {imaginaryPart(z), realPart(z)}); }

//===--- ComplexPowers.cpp ---===//

Tensor complexExp(Tensor z);
Tensor complexExpm1(Tensor z);
Tensor complexSigmoid(Tensor z);
Tensor complexLog(Tensor z);
Tensor complexLog1p(Tensor z);
Tensor complexSqrt(Tensor z);
Tensor complexPow(Tensor z, Tensor w);
/// z/|z|, and zero for zero.
Tensor complexSign(Tensor z);

/// factor·eˣ for real tensors, even where eˣ alone overflows.
Tensor timesExp(Tensor factor, Tensor x);
/// `x`, negated where the real `y` is negative or −0.
Tensor timesSignOf(Tensor x, Tensor y);

//===--- ComplexTrigonometry.cpp ---===//

Tensor complexSin(Tensor z);
Tensor complexCos(Tensor z);
Tensor complexTan(Tensor z);
Tensor complexSinh(Tensor z);
Tensor complexCosh(Tensor z);
Tensor complexTanh(Tensor z);
Tensor complexAsin(Tensor z);
Tensor complexAcos(Tensor z);
Tensor complexAtan(Tensor z);
Tensor complexAsinh(Tensor z);
Tensor complexAcosh(Tensor z);
Tensor complexAtanh(Tensor z);

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_COMPLEXFUNCTIONS_H
