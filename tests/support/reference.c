// Each function that libm lacks comes first, and then the table of all.
#include "support/reference.h"

#include <math.h>

static exact rsqrt_of(exact x) { return 1 / sqrtl(x); }
static exact logistic_of(exact x) { return 1 / (1 + expl(-x)); }
// On x86, glibc's powl(-inf, -2^63) is wrongly infinite.
static exact pow_of(exact x, exact y) { return powl(y == -0x1p63 ? fabsl(x) : x, y); }
static bool is_pole(exact x) { return x <= 0 && x == floorl(x); }

// Newton's method, on whichever of erf and log erfc keeps the digits.
static exact erf_inv_of(exact x) {
  exact size = fabsl(x), y = size < 0.5 ? size : 1;
  if (!(size < 1)) return size == 1 ? x * INFINITY : NAN;
  for (int i = 0; i < 9; i++) {
    exact slope = M_2_SQRTPIl * expl(-y * y);
    y += size < 0.5 ? (size - erfl(y)) / slope : logl(erfcl(y) / (1 - size)) * erfcl(y) / slope;
  }
  return copysignl(y, x);
}

// By the power series, or far out by the asymptotic one.
static exact bessel_i1e_of(exact x) {
  exact size = fabsl(x), term = size < 40 ? size / 2 * expl(-size) : 1 / sqrtl(2 * M_PIl * size), sum = 0;
  for (int k = 1; term != 0 && fabsl(term) > sum * 0x1p-70; k++) {
    sum += term;
    term *= size < 40 ? size * size / (4 * k * (k + 1)) : ((2 * k - 1) * (2 * k - 1) - 4) / (8 * k * size);
  }
  return isnan(x) ? x : copysignl(sum, x);
}

// B(2k) / 2k
static const exact bernoulli[] = {1.0L / 12, -1.0L / 120, 1.0L / 252, -1.0L / 240, 1.0L / 132, -691.0L / 32760};

static exact digamma_of(exact x) {
  if (is_pole(x)) return NAN;
  if (x < 0) return digamma_of(1 - x) - M_PIl / tanl(M_PIl * (x - rintl(x)));
  exact far = x + 32, sum = 0;
  for (int k = CX_COUNT(bernoulli); k >= 1; k--) sum = (sum + bernoulli[k - 1]) / (far * far);
  sum += 0.5L / far;
  for (int k = 31; k >= 0; k--) sum += 1 / (x + k);
  return logl(far) - sum;
}

// Term by term, to well past zero.
static exact zeta_of(exact s, exact q) {
  if (s == 1) return INFINITY;
  if (!(s > 1) || isnan(q) || (q < 0 && s != floorl(s))) return NAN;
  if (is_pole(q)) return fmodl(s, 2) == 0 ? INFINITY : NAN;
  int count = 60 + (int)fmaxl(-q, 0);
  exact far = q + count, term = powl(far, -s), sum = powl(far, 1 - s) / (s - 1) + term / 2;
  term *= s / far;
  for (int k = 1; k <= CX_COUNT(bernoulli) && term > 0; k++) {
    sum += bernoulli[k - 1] * term;
    term *= (s + 2 * k - 1) * (s + 2 * k) / (2 * k * (2 * k + 1) * far * far);
  }
  for (int k = count - 1; k >= 0; k--) sum += powl(q + k, -s);
  return sum;
}

static exact polygamma_of(exact n, exact x) {
  if (n < 0 || n != floorl(n)) return NAN;
  return n == 0 ? digamma_of(x) : (fmodl(n, 2) == 0 ? -1 : 1) * tgammal(n + 1) * zeta_of(n + 1, x);
}

static exact lgamma_scale(exact x, exact y) { return (void)y, x < 0 ? 4 : 0; }

// The reference itself has too few digits beside the positive root.
static exact digamma_scale(exact x, exact y) {
  return (void)y, x < 0 ? 1 + logl(1 - x) + 1 / fabsl(x - rintl(x)) : 0x1p-5;
}
static exact zeta_scale(exact s, exact q) { return q < 0 ? powl(fabsl(q - rintl(q)), -s) : 0; }

static exact polygamma_scale(exact n, exact x) {
  return n == 0 ? digamma_scale(x, 0) : tgammal(n + 1) * zeta_scale(n + 1, x);
}

static exact_complex join(exact re, exact im) { return __builtin_complex(re, im); }
static exact_complex complex_abs(exact_complex z) { return cabsl(z); }
static exact_complex complex_div(exact_complex z, exact_complex w) { return z / w; }
static exact_complex complex_sign(exact_complex z) { return z == 0 ? z : z / cabsl(z); }
static exact_complex complex_rsqrt(exact_complex z) { return conjl(csqrtl(z)) / cabsl(z); }
static exact_complex complex_cbrt(exact_complex z) { return cbrtl(cabsl(z)) * cexpl(join(0, cargl(z) / 3)); }

static exact_complex complex_square(exact_complex z) {
  return join((creall(z) - cimagl(z)) * (creall(z) + cimagl(z)), 2 * creall(z) * cimagl(z));
}

static exact_complex complex_expm1(exact_complex z) {
  return cabsl(z) < 10 ? 2 * cexpl(z / 2) * csinhl(z / 2) : cexpl(z) - 1;
}

static exact_complex complex_logistic(exact_complex z) {
  return fabsl(creall(z)) < 1000 ? cexpl(z / 2) / (2 * ccoshl(z / 2)) : creall(z) > 0;
}

static exact_complex complex_log1p(exact_complex z) { return cabsl(z) < 0.5 ? 2 * catanhl(z / (2 + z)) : clogl(1 + z); }

static exact_complex complex_atan2(exact_complex y, exact_complex x) {
  exact_complex sum = x + I * y;
  return -I * clogl(sum / csqrtl(sum * (x - I * y)));
}

static exact modulus(exact_complex z, exact_complex w, exact_complex result) { return (void)z, (void)w, cabsl(result); }

static exact at_least_one(exact_complex z, exact_complex w, exact_complex result) {
  return fmaxl(1, modulus(z, w, result));
}

// The power is e^(w log z), and the exponential turns that product's absolute error into a relative one.
static exact pow_scale(exact_complex z, exact_complex w, exact_complex result) {
  return cabsl(result) * fmaxl(1, cabsl(w * clogl(z)));
}

static exact_complex complex_exp2(exact_complex z) { return cexpl(z * logl(2)); }
static exact_complex complex_log2(exact_complex z) { return CMPLXL(creall(clogl(z)) / logl(2), cargl(z) / logl(2)); }

static exact exp2_scale(exact_complex z, exact_complex w, exact_complex result) {
  (void)w;
  return pow_scale(2, z, result);
}

// clang-format off
const reference references[] = {
    {CX_OP_EXP,        expl,          .complex_unary = cexpl,            .span = 110},
    {CX_OP_EXPM1,      expm1l,        .complex_unary = complex_expm1,    .span = 2, .complex_scale = modulus},
    {CX_OP_LOG,        logl,          .complex_unary = clogl,            .span = 2},
    {CX_OP_LOG1P,      log1pl,        .complex_unary = complex_log1p,    .span = 2, .complex_scale = modulus},
    {CX_OP_EXP2,       exp2l,         .complex_unary = complex_exp2,     .span = 160, .complex_scale = exp2_scale},
    {CX_OP_LOG2,       log2l,         .complex_unary = complex_log2,     .span = 2},
    {CX_OP_LOGISTIC,   logistic_of,   .complex_unary = complex_logistic, .span = 20, .complex_scale = modulus},
    {CX_OP_TANH,       tanhl,         .complex_unary = ctanhl,           .span = 4},
    {CX_OP_SIN,        sinl,          .complex_unary = csinl,            .span = 20},
    {CX_OP_COS,        cosl,          .complex_unary = ccosl,            .span = 20},
    {CX_OP_TAN,        tanl,          .complex_unary = ctanl,            .span = 20},
    {CX_OP_ASIN,       asinl,         .complex_unary = casinl,           .span = 1.5},
    {CX_OP_ACOS,       acosl,         .complex_unary = cacosl,           .span = 1.5},
    {CX_OP_ATAN,       atanl,         .complex_unary = catanl,           .span = 4},
    {CX_OP_SINH,       sinhl,         .complex_unary = csinhl,           .span = 720},
    {CX_OP_COSH,       coshl,         .complex_unary = ccoshl,           .span = 720},
    {CX_OP_ASINH,      asinhl,        .complex_unary = casinhl,          .span = 4},
    {CX_OP_ACOSH,      acoshl,        .complex_unary = cacoshl,          .span = 4},
    {CX_OP_ATANH,      atanhl,        .complex_unary = catanhl,          .span = 1.5},
    {CX_OP_RSQRT,      rsqrt_of,      .complex_unary = complex_rsqrt,    .span = 4},
    {CX_OP_CBRT,       cbrtl,         .complex_unary = complex_cbrt,     .span = 8, .complex_scale = modulus},
    {CX_OP_POW,        NULL, pow_of,     .complex_binary = cpowl,           .span = 10, .complex_scale = pow_scale},
    {CX_OP_ATAN2,      NULL, atan2l,  .complex_binary = complex_atan2,   .span = 4, .complex_scale = at_least_one},
    {CX_OP_ERF,        erfl,          .span = 4},
    {CX_OP_ERFC,       erfcl,         .span = 28},
    {CX_OP_ERF_INV,    erf_inv_of,    .span = 1},
    {CX_OP_BESSEL_I1E, bessel_i1e_of, .span = 12},
    {CX_OP_LGAMMA,     lgammal,       .span = 10, .scale = lgamma_scale},
    {CX_OP_DIGAMMA,    digamma_of,    .span = 10, .scale = digamma_scale},
    {CX_OP_ZETA,       NULL, zeta_of,      .span = 30, .scale = zeta_scale},
    {CX_OP_POLYGAMMA,  NULL, polygamma_of, .span = 30, .scale = polygamma_scale},
    {CX_OP_ABS,        .complex_unary = complex_abs,    .span = 4},
    {CX_OP_SIGN,       .complex_unary = complex_sign,   .span = 4},
    {CX_OP_SQUARE,     .complex_unary = complex_square, .span = 4},
    {CX_OP_SQRT,       .complex_unary = csqrtl,         .span = 4},
    {CX_OP_DIV,        .complex_binary = complex_div,   .span = 4, .complex_scale = modulus},
};
// clang-format on

const int reference_count = CX_COUNT(references);
