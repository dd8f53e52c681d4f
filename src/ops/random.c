// JAX's random numbers. All come from one hash, Threefry-2x32 with 20 rounds, of a key and pairs of counters. The
// partitionable form hashes each element's own 64-bit index. The older form numbers the 32-bit words that it needs, and
// pairs the first half of those numbers with the second.
#include "cxla/random.h"

#include <math.h>

#include "cxla/numpy.h"
#include "ir/threefry.h"
#include "ops/compose.h"

typedef struct {
  cx_value high, low;
} word_pair;

static cx_value word(cx_value like, uint64_t bits) { return cx_scalar_bits(like, cx_value_dtype(like), bits); }

// The context is the key's two words, and then the two to hash.
static cx_value build_hash(cx_graph *graph, cx_arena *scratch, void *context) {
  cx_defs words = cx_require_defs(graph, scratch, (cx_values){context, 4});
  cx_builder *b = &graph->recorder->builder;
  cx_build_threefry(b, words.items, words.items + 2);
  return cx_value_of(graph, cx_build_op(b, CX_OP_TUPLE, cx_defs_slice(words, 2, 2), CX_NO_ATTRS));
}

static word_pair threefry(cx_value key, word_pair x) {
  cx_value unsigned_key = cx_convert(key, CX_U32), words[] = {{0}, {0}, x.high, x.low};
  for (int i = 0; i < 2; i++) words[i] = cx_index(unsigned_key, 0, i);
  cx_value hashed = cx_guarded(cx_value_graph(key), build_hash, words);
  return (word_pair){cx_at(hashed, 0), cx_at(hashed, 1)};
}

static bool is_older(cx_value key) { return cx_value_dtype(key) == CX_I32; }

static cx_status accept_key(cx_value key) {
  cx_shape shape = cx_value_shape(key);
  if (cx_shape_equal(shape, CX_SHAPE(CX_U32, 2)) || cx_shape_equal(shape, CX_SHAPE(CX_I32, 2))) return CX_OK;
  return cx_fail(CX_INVALID_ARGUMENT, "a key is u32[2] or i32[2], not %s", CX_SHAPE_OF(key));
}

static cx_status accept_draw(cx_value key, cx_shape shape, unsigned kinds) {
  CX_TRY(accept_key(key));
  CX_TRY(cx_accept_shape("the result", shape, kinds));
  if (cx_dtype_bits(shape.dtype) >= 8 && !cx_dtype_is_scale(shape.dtype)) return CX_OK;
  return cx_fail(CX_UNSUPPORTED, "cannot draw %s, whose elements are too narrow", cx_shape_name(shape).string);
}

static word_pair hash_indices(cx_value key, int64_t count) {
  cx_graph *graph = cx_value_graph(key);
  cx_value indices = cx_arange(graph, count > UINT32_MAX ? CX_U64 : CX_U32, count);
  cx_value high = cx_convert(cx_shift_right_logical(indices, word(indices, 32)), CX_U32);
  return threefry(key, (word_pair){high, cx_convert(indices, CX_U32)});
}

static cx_value older_words(cx_value key, int64_t count) {
  CX_EXPECT(count < UINT32_MAX, key, "an older key gives fewer than 2^32 words at once, not %" PRId64, count);
  int64_t half = (count + 1) / 2;
  cx_value first = cx_arange(cx_value_graph(key), CX_U32, half), second = cx_add(first, word(first, half));
  if (count % 2) second = cx_rem(second, word(first, count)); // The odd one out is paired with zero.
  word_pair words = threefry(key, (word_pair){first, second});
  return cx_slice_axis(cx_concatenate(CX_VALUES(words.high, words.low), 0), 0, 0, count);
}

static cx_value join_words(word_pair words) {
  cx_value high = cx_convert(words.high, CX_U64);
  high = cx_shift_left(high, word(high, 32));
  return cx_or(high, cx_convert(words.low, CX_U64));
}

static cx_value flat_bits(cx_value key, cx_dtype dtype, int64_t count) {
  if (!is_older(key)) {
    word_pair words = hash_indices(key, count);
    return dtype == CX_U64 ? join_words(words) : cx_convert(cx_xor(words.high, words.low), dtype);
  }
  int64_t word_count = cx_ceil_div(count * cx_dtype_bits(dtype), 32);
  cx_value words = older_words(key, word_count);
  if (dtype == CX_U64)
    return join_words((word_pair){cx_slice_axis(words, 0, 0, count), cx_slice_axis(words, 0, count, word_count)});
  return cx_slice_axis(cx_reshape(cx_bitcast(words, dtype), CX_DIMS(-1)), 0, 0, count);
}

// Keys

cx_value cx_random_key(cx_graph *graph, uint64_t seed) {
  CX_BEGIN_IN(graph);
  return cx_constant(graph, CX_SHAPE(CX_U32, 2), (const uint32_t[]){(uint32_t)(seed >> 32), (uint32_t)seed});
}

cx_value cx_random_older_key(cx_value key) {
  CX_BEGIN(key);
  CX_CHECK(key, accept_key(key));
  return cx_convert(key, CX_I32);
}

static cx_value as_keys(word_pair words, cx_value like) {
  return cx_convert(cx_stack(CX_VALUES(words.high, words.low), -1), cx_value_dtype(like));
}

cx_value cx_random_split(cx_value key, int64_t count) {
  CX_BEGIN(key);
  cx_shape result = CX_SHAPE(CX_U32, count, 2);
  CX_CHECK(key, accept_draw(key, result, CX_KIND_ANY));
  return is_older(key) ? cx_convert(cx_random_bits(key, result), CX_I32) : as_keys(hash_indices(key, count), key);
}

cx_value cx_random_fold_in(cx_value key, cx_value number) {
  CX_BEGIN(key, number);
  CX_CHECK(key, accept_key(key));
  CX_EXPECT(cx_dtype_is(cx_value_dtype(number), CX_KIND_INTEGER) && !cx_value_dims(number).count, key,
            "the number must be an integer scalar, not %s", CX_SHAPE_OF(number));
  number = cx_convert(number, CX_U32);
  return as_keys(threefry(key, (word_pair){word(number, 0), number}), key);
}

// Distributions

cx_value cx_random_bits(cx_value key, cx_shape shape) {
  CX_BEGIN(key);
  CX_CHECK(key, accept_draw(key, shape, CX_KIND_UNSIGNED));
  return cx_reshape(flat_bits(key, shape.dtype, cx_shape_count(shape)), cx_shape_dims(shape));
}

// Random bits under the exponent of 1 make a float in [1, 2).
cx_value cx_random_uniform(cx_value key, cx_shape shape, double low, double high) {
  CX_USE_IEEE_MODE();
  CX_BEGIN(key);
  CX_CHECK(key, accept_draw(key, shape, CX_KIND_FLOAT));
  int mantissa = cx_dtypes[shape.dtype].mantissa_bits;
  cx_dtype same_width = cx_dtype_with_bits(CX_KIND_UNSIGNED, cx_dtype_bits(shape.dtype));
  cx_dtype drawn = mantissa < 8 ? CX_U8 : same_width;
  cx_value bits = cx_convert(cx_random_bits(key, cx_shape_as(shape, drawn)), same_width);
  bits = cx_shift_right_logical(bits, word(bits, cx_dtype_bits(drawn) - mantissa));
  cx_value unit = cx_bitcast(cx_or(bits, word(bits, cx_float_bits(shape.dtype, 1))), shape.dtype);
  unit = cx_sub(unit, cx_scalar_like(unit, 1));
  cx_value least = cx_scalar_like(unit, low), span = cx_sub(cx_scalar_like(unit, high), least);
  return cx_maximum(least, cx_add(cx_mul(unit, span), least));
}

// Giles's approximation, from "Approximating the erfinv function" (2010), which is what XLA computes. In the tails
// it is up to 2e-5 from the true inverse, and so from cx_erf_inv, because it rounds the square.
static cx_value erf_inv_as_xla(cx_value x) {
  static const float coefficients[][2] = {
      {2.81022636e-08F, -0.000200214257F}, {3.43273939e-07F, 0.000100950558F}, {-3.5233877e-06F, 0.00134934322F},
      {-4.39150654e-06F, -0.00367342844F}, {0.00021858087F, 0.00573950773F},   {-0.00125372503F, -0.0076224613F},
      {-0.00417768164F, 0.00943887047F},   {0.246640727F, 1.00167406F},        {1.50140941F, 2.83297682F},
  };
  cx_value w = cx_neg(cx_log1p(cx_neg(cx_square(x)))), is_central = cx_less(w, cx_scalar_like(x, 5));
  cx_value central = cx_sub(w, cx_scalar_like(x, 2.5)), root = cx_sqrt(w), ratio;
  w = cx_where(is_central, central, cx_sub(root, cx_scalar_like(x, 3)));
  for (int i = 0; i < CX_COUNT(coefficients); i++) {
    cx_value in_centre = cx_scalar_like(x, coefficients[i][0]), in_tail = cx_scalar_like(x, coefficients[i][1]);
    cx_value coefficient = cx_where(is_central, in_centre, in_tail);
    ratio = i ? cx_fma(ratio, w, coefficient) : coefficient;
  }
  return cx_mul(ratio, x);
}

cx_value cx_random_normal(cx_value key, cx_shape shape) {
  CX_BEGIN(key);
  CX_CHECK(key, accept_draw(key, shape, CX_KIND_FLOAT));
  double below_one = 1 - ldexp(1, -cx_dtypes[shape.dtype].mantissa_bits - 1);
  cx_value uniform = cx_random_uniform(key, shape, -below_one, 1);
  cx_value scaled = shape.dtype == CX_F32 ? erf_inv_as_xla(uniform) : cx_erf_inv(uniform);
  return cx_mul(cx_scalar_like(scaled, sqrt(2)), scaled);
}

cx_value cx_random_bernoulli(cx_value key, cx_value probability, cx_dims dims) {
  CX_BEGIN(key, probability);
  CX_CHECK(key, cx_accept_kind("the probability", probability, CX_KIND_FLOAT));
  cx_value draws = cx_random_uniform(key, cx_shape_make(cx_value_dtype(probability), dims), 0, 1);
  return cx_less(draws, cx_broadcast_to(probability, dims));
}

// Twice the bits that the result has, modulo the span, so that the bias is slight.
cx_value cx_random_integers(cx_value key, cx_shape shape, int64_t low, int64_t high) {
  CX_BEGIN(key);
  CX_CHECK(key, accept_draw(key, shape, CX_KIND_INTEGER));
  uint64_t largest = cx_dtype_mask(shape.dtype) >> cx_dtype_is(shape.dtype, CX_KIND_SIGNED);
  int64_t least = cx_dtype_is(shape.dtype, CX_KIND_SIGNED) ? -(int64_t)largest - 1 : 0;
  CX_EXPECT(least <= low && low < high && (high <= 0 || (uint64_t)high - 1 <= largest), key,
            "[%" PRId64 ", %" PRId64 ") is not a range of %s", low, high, cx_shape_name(shape).string);
  cx_dtype wide = cx_dtype_bits(shape.dtype) == 64 ? CX_U64 : CX_U32;
  cx_value keys = cx_random_split(key, 2), draws[2];
  for (int i = 0; i < 2; i++) draws[i] = cx_random_bits(cx_index(keys, 0, i), cx_shape_as(shape, wide));
  // A span of the whole type wraps to zero, by which a remainder changes nothing.
  cx_value span = word(draws[0], (uint64_t)high - (uint64_t)low);
  cx_value root = cx_rem(word(span, (uint64_t)1 << cx_dtype_bits(wide) / 2), span);
  cx_value weight = cx_rem(cx_mul(root, root), span), upper = cx_mul(cx_rem(draws[0], span), weight);
  cx_value offset = cx_rem(cx_add(upper, cx_rem(draws[1], span)), span);
  return cx_convert(cx_add(offset, word(span, (uint64_t)low)), shape.dtype);
}

// The greatest of the logits after Gumbel noise has been added.
cx_value cx_random_categorical(cx_value key, cx_value logits, int axis) {
  CX_BEGIN(key, logits);
  CX_CHECK(key, cx_accept_kind("each logit", logits, CX_KIND_FLOAT));
  cx_shape shape = cx_value_shape(logits);
  cx_value draws = cx_random_uniform(key, shape, ldexp(1, 1 - cx_dtypes[shape.dtype].bias), 1);
  return cx_argmax(cx_sub(logits, cx_log(cx_neg(cx_log(draws)))), axis);
}

static cx_value has_less_bits(cx_value x, cx_value y, void *context) {
  (void)context;
  return cx_less(cx_at(x, 0), cx_at(y, 0));
}

// Sorts by fresh bits until they amount to count cubed, when a tie in all of them is unlikely.
cx_value cx_random_permutation(cx_value key, int64_t count) {
  CX_USE_IEEE_MODE();
  CX_BEGIN(key);
  CX_CHECK(key, accept_key(key));
  CX_EXPECT(count >= 0 && count <= INT32_MAX, key, "cannot shuffle %" PRId64 " i32 numbers", count);
  cx_value order = cx_arange(cx_value_graph(key), CX_I32, count);
  for (int rounds = (int)ceil(3 * log((double)cx_max(count, 1)) / log(UINT32_MAX)); rounds; rounds--) {
    cx_value keys = cx_random_split(key, 2), bits = cx_random_bits(cx_index(keys, 0, 1), CX_SHAPE(CX_U32, count));
    order = cx_at(cx_sort_by(cx_pair(bits, order), 0, has_less_bits, NULL), 1);
    key = cx_index(keys, 0, 0);
  }
  return order;
}
