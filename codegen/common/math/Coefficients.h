// Printed by fit_coefficients.py. Change that script, not this file.

#ifndef OPWELD_CODEGEN_COMMON_MATH_COEFFICIENTS_H
#define OPWELD_CODEGEN_COMMON_MATH_COEFFICIENTS_H

#include "codegen/common/math/Series.h"

#include <array>
#include <cstdint>

namespace opweld::codegen {

/// e^r = 1 + r + r²P(r) for |r| ≤ ln 2.
/// Relative error: 1.2e-17 in f64.
inline constexpr std::array kExpF64 = {
    0x1.ffffffffffff3p-2,  0x1.55555555555b8p-3,  0x1.5555555556978p-5,  0x1.11111111080d3p-7,
    0x1.6c16c169bbdadp-10, 0x1.a01a01b25ecf7p-13, 0x1.a01a05875902fp-16, 0x1.71de29e605928p-19,
    0x1.27e1c6fc467a4p-22, 0x1.ae7140e705dfcp-26, 0x1.217bd89f3106ap-29, 0x1.5e6c0615fe1ebp-33};
inline constexpr Series kExp = {{}, kExpF64};

/// 2^r = 1 + rP(r) for |r| ≤ ½.
/// Relative error: 1.1e-07 in f32, 2.7e-17 in f64.
inline constexpr std::array kExp2F32 = {0x1.62e42ap-1, 0x1.ebf9bcp-3, 0x1.c6b752p-5, 0x1.3cea86p-7,
                                        0x1.5bba12p-10};
inline constexpr std::array kExp2F64 = {
    0x1.62e42fefa39efp-1,  0x1.ebfbdff82c5a4p-3,  0x1.c6b08d7049fe8p-5,  0x1.3b2ab6fba011bp-7,
    0x1.5d87fe78cd6f8p-10, 0x1.4309130ed8944p-13, 0x1.ffcbfba972d06p-17, 0x1.62bfc79dd744ap-20,
    0x1.b5267cff56e7fp-24, 0x1.e61b4eb10f0e9p-28, 0x1.e79b8605d0fadp-32};
inline constexpr Series kExp2 = {kExp2F32, kExp2F64};

/// e^r = 1 + r + r²/2 + r³P(r) for |r| ≤ ln 2.
/// Relative error: 9.3e-19 in f64.
inline constexpr std::array kExpTailF64 = {
    0x1.5555555555552p-3,  0x1.555555555557cp-5,  0x1.1111111111948p-7,  0x1.6c16c16c10961p-10,
    0x1.a01a019e701dfp-13, 0x1.a01a01ab75d32p-16, 0x1.71de3cd3c40bep-19, 0x1.27e4f1f57203cp-22,
    0x1.ae608a113e984p-26, 0x1.1ef49ffced00bp-29, 0x1.63ffc0420e6efp-33, 0x1.90bc2bdd5b708p-37};
inline constexpr Series kExpTail = {{}, kExpTailF64};

/// e^r − 1 = r + r²P(r) for |r| ≤ ln(2)/2.
/// Relative error: 1.8e-08 in f32, 1.0e-18 in f64.
inline constexpr std::array kExpm1F32 = {0x1.fffffep-2, 0x1.5554b0p-3, 0x1.555674p-5, 0x1.122818p-7,
                                         0x1.6bebf0p-10};
inline constexpr std::array kExpm1F64 = {
    0x1.000000p-1,         0x1.5555555555559p-3,  0x1.555555555553ep-5,  0x1.111111110f69dp-7,
    0x1.6c16c16c1f19ap-10, 0x1.a01a01afef43cp-13, 0x1.a01a017b8c18cp-16, 0x1.71ddf83262beep-19,
    0x1.27e536673d123p-22, 0x1.af5f05e63b57fp-26, 0x1.1ee890d8fe37bp-29};
inline constexpr Series kExpm1 = {kExpm1F32, kExpm1F64};

/// ln(1 + f) = f + f²P(f) for √½ ≤ 1 + f ≤ √2.
/// Relative error: 3.3e-08 in f32.
inline constexpr std::array kLog1pF32 = {-0x1.fffffap-2, 0x1.5556f4p-2,  -0x1.000498p-2,
                                         0x1.98d29ap-3,  -0x1.535db2p-3, 0x1.318784p-3,
                                         -0x1.250156p-3, 0x1.65af74p-4};
inline constexpr Series kLog1p = {kLog1pF32, {}};

/// ln((1 + s)/(1 − s)) = 2s + s³P(s²) for |s| ≤ 3 − √8.
/// Relative error: 8.4e-10 in f32, 1.7e-18 in f64.
inline constexpr std::array kLogRatioF32 = {0x1.55557ap-1, 0x1.995ec6p-2, 0x1.31e1fap-2};
inline constexpr std::array kLogRatioF64 = {
    0x1.5555555555592p-1, 0x1.999999997fe1dp-2, 0x1.24924941ece56p-2, 0x1.c71c520bc389dp-3,
    0x1.74663e9e823bbp-3, 0x1.39a1bd310a1d4p-3, 0x1.2f057a30f3cb0p-3};
inline constexpr Series kLogRatio = {kLogRatioF32, kLogRatioF64};

/// ln((1 + s)/(1 − s)) = 2s + ⅔s³ + s⁵P(s²) for |s| ≤ 3 − √8.
/// Relative error: 1.1e-20 in f64.
inline constexpr std::array kLogRatioTailF64 = {
    0x1.9999999999996p-2, 0x1.2492492493033p-2, 0x1.c71c71c580920p-3, 0x1.745d183245febp-3,
    0x1.3b1362b7cba00p-3, 0x1.1120b595309dcp-3, 0x1.de336aed8f546p-4, 0x1.eb118a6c9cf70p-4};
inline constexpr Series kLogRatioTail = {{}, kLogRatioTailF64};

/// ln(1 − erf x) = xP(x) − x for 0 ≤ x ≤ 4 in f32, and up to 6 in f64.
/// Relative error: 3.9e-08 in f32, 9.1e-17 in f64.
inline constexpr std::array kErfF32 = {-0x1.06ebaep-3, -0x1.45f298p-1,  -0x1.a520d0p-4,
                                       0x1.3c92a0p-6,  -0x1.b0bfa8p-13, -0x1.47fd70p-10,
                                       0x1.8f41f2p-12, -0x1.55294cp-15};
inline constexpr std::array kErfF64 = {
    -0x1.06eba8214db65p-3,  -0x1.45f306dc9c9bbp-1,  -0x1.a4f4e2a18f029p-4,  0x1.39668586a466ep-6,
    0x1.b6b6df77004f3p-13,  -0x1.bca6cc0c3fc2dp-10, 0x1.356880d2194dcp-11,  -0x1.b399221e0d781p-16,
    -0x1.0d90b0bde722ap-14, 0x1.eb55ab7d966c8p-16,  -0x1.703339e1f4449p-19, -0x1.e60f504efdf25p-19,
    0x1.4c8d80269ea03p-19,  -0x1.db6b12bae128dp-21, 0x1.999d7d2890e51p-23,  -0x1.056b72e2c0205p-26,
    -0x1.7fde4966ed552p-28, 0x1.66c12dc06c33ep-29,  -0x1.3ed59d5611013p-31, 0x1.679ab9b64399cp-34,
    -0x1.05ee937f64fd5p-37, 0x1.c5675f98b083cp-42,  -0x1.6423adad838afp-47};
inline constexpr Series kErf = {kErfF32, kErfF64};

/// sin r = r + r³P(r²) for |r| ≤ 0.8.
/// Relative error: 8.4e-09 in f32, 8.1e-18 in f64.
inline constexpr std::array kSinF32 = {-0x1.555544p-3, 0x1.11067ap-7, -0x1.99024ep-13};
inline constexpr std::array kSinF64 = {-0x1.5555555555545p-3,  0x1.111111110f2afp-7,
                                       -0x1.a01a019b5655ap-13, 0x1.71de34d41175cp-19,
                                       -0x1.ae5de553fee4dp-26, 0x1.5d6d766315fc8p-33};
inline constexpr Series kSin = {kSinF32, kSinF64};

/// cos r = 1 + r²P(r²) for |r| ≤ 0.8.
/// Relative error: 2.6e-09 in f32, 5.2e-18 in f64.
inline constexpr std::array kCosF32 = {-0x1.000000p-1, 0x1.55553ap-5, -0x1.6c06cap-10,
                                       0x1.98d27cp-16};
inline constexpr std::array kCosF64 = {
    -0x1.000000p-1,         0x1.5555555555532p-5,  -0x1.6c16c16c131b1p-10, 0x1.a01a019a62855p-16,
    -0x1.27e4f6a950c46p-22, 0x1.1ee91b0a26d87p-29, -0x1.8f4d4475c6b7bp-37};
inline constexpr Series kCos = {kCosF32, kCosF64};

/// asin s = s + s³P(s²) for |s| ≤ ½.
/// Relative error: 5.9e-09 in f32, 1.6e-17 in f64.
inline constexpr std::array kAsinF32 = {0x1.5555c8p-3, 0x1.3301e4p-4, 0x1.747e48p-5, 0x1.8c284ap-6,
                                        0x1.596d1cp-5};
inline constexpr std::array kAsinF64 = {
    0x1.5555555555390p-3, 0x1.333333336e7c3p-4, 0x1.6db6db427ccc6p-5,  0x1.f1c72c384e42bp-6,
    0x1.6e89f44e25623p-6, 0x1.1c6be0eb08facp-6, 0x1.c6fdceace9242p-7,  0x1.8ec2aee327da4p-7,
    0x1.abd1c7845c2cfp-8, 0x1.3ff320dcfced1p-6, -0x1.09d0e83d5cc64p-6, 0x1.056cb2d23b878p-5};
inline constexpr Series kAsin = {kAsinF32, kAsinF64};

/// atan t = t + t³P(t²) for |t| ≤ 1.
/// Relative error: 2.1e-08 in f32, 4.6e-17 in f64.
inline constexpr std::array kAtanF32 = {-0x1.5554dcp-2, 0x1.9978f4p-3,  -0x1.230adep-3,
                                        0x1.b4e138p-4,  -0x1.3556d4p-4, 0x1.61fe22p-5,
                                        -0x1.0c2c6ep-6, 0x1.7ed2e6p-9};
inline constexpr std::array kAtanF64 = {
    -0x1.5555555555526p-2, 0x1.999999999554ap-3,  -0x1.249249237e2bbp-3,  0x1.c71c717f963dap-4,
    -0x1.745d11ab0ecc3p-4, 0x1.3b13667731f6cp-4,  -0x1.110e502642cf4p-4,  0x1.e1bb9b896b408p-5,
    -0x1.ae5e45ffaa608p-5, 0x1.82da49e3bf67ap-5,  -0x1.59a2a1d9d609bp-5,  0x1.2c2bbb1e09ea9p-5,
    -0x1.e9f21bab931e0p-6, 0x1.68337230eed6bp-6,  -0x1.c77ee3e114020p-7,  0x1.d7a20d615f170p-8,
    -0x1.7a2295d818fe4p-9, 0x1.b3db3cd5ed639p-11, -0x1.3f1bb3b378ba3p-13, 0x1.bbc4122413b53p-17};
inline constexpr Series kAtan = {kAtanF32, kAtanF64};

/// 2/π in base 2³², starting with its integer part.
inline constexpr std::array<uint32_t, 38> kTwoOverPi = {
    0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
    0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5,
    0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff,
    0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7,
    0xebe5f17b, 0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046};

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_MATH_COEFFICIENTS_H
