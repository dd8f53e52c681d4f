// Samples go through the op in batches, and the worst error is kept.
#include "support/accuracy.h"

#include <math.h>

#include "support/elementwise.h"

enum { BATCH = 4096, RUN = 1 << 15 };

typedef struct {
  const reference *function;
  cx_dtype dtype, part;
  int count;
  double values[BATCH][2][2]; // By sample, operand and part.
  accuracy found;
} survey;

bool has_reference(const reference *function, cx_dtype dtype) {
  if (cx_dtype_is(dtype, CX_KIND_COMPLEX)) return function->complex_unary || function->complex_binary;
  return function->unary || function->binary;
}

static double ulps_between(cx_dtype dtype, double got, exact want, exact scale) {
  const cx_dtype_info *format = &cx_dtypes[dtype];
  int bias = (1 << (format->exponent_bits - 1)) - 1;
  if (isnan(got) || isnan(want)) return isnan(got) && isnan(want) ? 0 : INFINITY;
  exact limit = ldexpl(1, bias + 1), size = fmaxl(fabsl(want), scale); // The limit stands for all that overflows.
  int exponent = (int)cx_min(cx_max(ilogbl(size), 1 - bias), isinf(size) || size > fabsl(want) ? 2 * bias : bias);
  if (isinf(want) && got != want) return INFINITY;
  exact difference = fmaxl(-limit, fminl(got, limit)) - fmaxl(-limit, fminl(want, limit));
  return (double)ldexpl(fabsl(difference), format->mantissa_bits - exponent);
}

static double real_error(const survey *s, exact x, exact y, double got) {
  const reference *function = s->function;
  exact want = function->unary ? function->unary(x) : function->binary(x, y);
  if (want == 0 && got == 0 && !signbit(want) != !signbit(got)) return INFINITY;
  return ulps_between(s->part, got, want, function->scale ? function->scale(x, y) : 0);
}

static double complex_error(const survey *s, exact_complex z, exact_complex w, const double *got) {
  const reference *function = s->function;
  exact_complex want = function->complex_unary ? function->complex_unary(z) : function->complex_binary(z, w);
  if (function->complex_scale && !isfinite((double)cabsl(want))) return 0; // There is no last place to count in.
  if (isnan(creall(want)) || isnan(cimagl(want))) return 0;
  exact scale = function->complex_scale ? function->complex_scale(z, w, want) : 0;
  return fmax(ulps_between(s->part, got[0], creall(want), scale), ulps_between(s->part, got[1], cimagl(want), scale));
}

static exact_complex joined(const double *parts) { return __builtin_complex((exact)parts[0], (exact)parts[1]); }

static void flush(survey *s) {
  static double operands[2][2 * BATCH], out[2 * BATCH];
  int size = cx_dtype_size(s->part), parts = cx_dtype_size(s->dtype) / size;
  for (int i = 0; i < s->count * parts; i++)
    for (int operand = 0; operand < cx_ops[s->function->op].arity; operand++)
      cx_store_bits(s->part, (char *)operands[operand] + i * size,
                    cx_float_bits(s->part, s->values[i / parts][operand][i % parts]));
  elementwise job = {
      s->function->op, s->dtype, s->function->op == CX_OP_ABS ? s->part : s->dtype, {operands[0], operands[1]}};
  assert_ok(run_elementwise(&job, s->count, out));
  s->found.instructions = job.arithmetic;
  for (int i = 0; i < s->count; i++) {
    const char *result = (char *)out + i * cx_dtype_size(job.to);
    double got[] = {cx_load_real(s->part, result), job.to == s->part ? 0 : cx_load_real(s->part, result + size)};
    double error = parts == 1 ? real_error(s, s->values[i][0][0], s->values[i][1][0], got[0])
                              : complex_error(s, joined(s->values[i][0]), joined(s->values[i][1]), got);
    if (error <= s->found.ulps) continue;
    s->found.ulps = error;
    memcpy(s->found.worst, s->values[i], sizeof s->found.worst);
  }
  s->count = 0;
}

// Complex operands are finite. The slow references are kept to where they are quick and right, polygamma to where its
// series does not underflow, and complex atan2 to further from its branch cuts than rounding could carry it.
static bool is_measurable(const survey *s, const double values[2][2]) {
  cx_op op = s->function->op;
  const double *a = values[0], *b = values[1];
  if (op == CX_OP_POLYGAMMA && s->dtype == CX_F64 && a[0] > 0 && isfinite(b[0]) && pow(b[0], a[0]) > 0x1p1000)
    return false;
  if (op == CX_OP_ZETA || op == CX_OP_POLYGAMMA) return !(fabs(a[0]) > 100 || b[0] < -100);
  if (op == CX_OP_ATAN2 && s->part != s->dtype && a[0] * b[0] == -a[1] * b[1]) return false;
  for (int i = 0; s->part != s->dtype && i < 2 * cx_ops[op].arity; i++) {
    double size = fabs(values[i / 2][i % 2]);
    if (op == CX_OP_ATAN2 ? !(size > 0x1p-10 && size < 0x1p10) : !isfinite(size)) return false;
  }
  return true;
}

static void add_sample(survey *s, const double values[2][2]) {
  if (!is_measurable(s, values)) return;
  if (s->count == BATCH) flush(s);
  memcpy(s->values[s->count++], values, sizeof s->values[0]);
}

static survey *start(const reference *function, cx_dtype dtype) {
  static survey s;
  s = (survey){function, dtype, cx_dtypes[dtype].part};
  return &s;
}

static double value_of(const survey *s, uint64_t bits) {
  return cx_load_real(s->part, &(uint64_t){bits & UINT64_MAX >> (64 - 8 * cx_dtype_size(s->part))});
}

// Within the span, of any size at all, of a moderate size, just beside 1 or -1, or whole.
static double random_value(const survey *s, uint64_t *seed) {
  double x = random_uniform(seed, -s->function->span, s->function->span);
  switch (random_bits(seed) % 8) {
  case 0: return value_of(s, random_bits(seed));
  case 1: x = copysign(exp2(random_uniform(seed, -32, 32)), x); break;
  case 2: x = copysign(1 + ldexp(random_uniform(seed, -1, 1), -(int)(random_bits(seed) % 54)), x); break;
  case 3: x = rint(x); break;
  default: break;
  }
  return value_of(s, cx_float_bits(s->part, x));
}

accuracy measure_samples(const reference *function, cx_dtype dtype, int64_t count) {
  survey *s = start(function, dtype);
  uint64_t edges[MAX_EDGES], seed = 1;
  int edge_count = edge_values(s->part, edges);
  bool takes_pairs = s->part != dtype || function->binary;
  for (int i = 0; i < edge_count * (takes_pairs ? edge_count : 1); i++) {
    double x = value_of(s, edges[i % edge_count]), y = value_of(s, edges[i / edge_count]);
    add_sample(s, (const double[2][2]){{x, y}, {y, 2}});
  }
  // Around where e^x and e^x / 2 overflow.
  for (int i = 0; i < 128; i++) {
    double brink = M_LN2 * (ldexp(1, cx_dtypes[s->part].exponent_bits - 1) + i % 2);
    add_sample(s, (const double[2][2]){{value_of(s, cx_float_bits(s->part, brink - ldexp(1, -(i / 2)))), 1}, {1}});
  }
  for (int64_t i = 0; i < count; i++) {
    double values[2][2];
    for (int j = 0; j < 4; j++) values[j / 2][j % 2] = random_value(s, &seed);
    add_sample(s, (const double(*)[2])values);
  }
  flush(s);
  return s->found;
}

// How far an f32 is from an f64, in its own last place.
static double rough_ulps(float narrow, double wide) {
  if (narrow == wide || (isnan(narrow) && isnan(wide)) || (isinf(narrow) && narrow == (float)wide)) return 0;
  uint64_t bits;
  memcpy(&bits, &wide, sizeof bits);
  bits = (2 * 1023 + 23 - cx_max(bits >> 52 & 0x7ff, 1023 - 126)) << 52;
  double per_unit, distance = fabs(narrow - wide);
  memcpy(&per_unit, &bits, sizeof bits);
  return distance < 0x1p128 ? distance * per_unit : INFINITY;
}

// The reference is too slow for 2^32 arguments. The op in f64, which is measured too, picks the worst of each run.
static float worst_of_run(cx_op op, uint64_t first, uint64_t step) {
  static float x[RUN], narrow[RUN];
  static double wide[RUN];
  for (int i = 0; i < RUN; i++) {
    memcpy(&x[i], &(uint32_t){(uint32_t)(first + i * step)}, sizeof(float));
    wide[i] = x[i];
  }
  assert_ok(run_elementwise(&(elementwise){op, CX_F32, CX_F32, {x}}, RUN, narrow));
  assert_ok(run_elementwise(&(elementwise){op, CX_F64, CX_F64, {wide}}, RUN, wide));
  int worst = 0;
  double most = 0;
  for (int i = 0; i < RUN; i++) {
    double ulps = rough_ulps(narrow[i], wide[i]);
    if (ulps > most) most = ulps, worst = i;
  }
  return x[worst];
}

accuracy measure_patterns(const reference *function, uint64_t step) {
  survey *s = start(function, CX_F32);
  for (uint64_t first = 0; first >> 32 == 0; first += RUN * step)
    add_sample(s, (const double[2][2]){{worst_of_run(function->op, first, step)}});
  flush(s);
  return s->found;
}
