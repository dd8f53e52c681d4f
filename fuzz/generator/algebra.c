// Products, transforms and factorisations.
#include <math.h>

#include "generator/generator.h"

enum { TERMS_PER_ELEMENT = 24 }; // A product has at most so many terms for each element of room.

static cx_dtype product_dtype(generator *g, const cx_def *x) {
  return one_in(&g->dice, 8) ? any_dtype(g, cx_dtypes[x->shape.dtype].kind) : x->shape.dtype;
}

// What is left for the dimensions that only the right operand has.
static int64_t room_for_columns(const generator *g, const cx_def *x, int64_t rows, int64_t depth) {
  return cx_min(room_beside(2 * g->room, CX_INTS(cx_max(rows, depth))),
                room_beside(TERMS_PER_ELEMENT * cx_max(g->room, 5000), cx_shape_dims(x->shape)));
}

static int64_t product_of(const cx_list *sizes) { return cx_shape_count(shape_of(CX_BOOL, sizes)); }

// Makes the other operand of a dot, of which some dimensions are summed over.
typedef cx_def *weights_fn(generator *g, cx_shape shape, cx_ints contracting);

static cx_def *any_weights(generator *g, cx_shape shape, cx_ints contracting) {
  (void)contracting;
  return any_value(g, shape);
}

// Scales most often vary only along dimensions that are not summed over.
static cx_def *any_scales(generator *g, cx_shape shape, cx_ints contracting) {
  cx_list places = {0};
  for (int i = 0; i < shape.rank; i++)
    if (cx_ints_contain(contracting, i) ? one_in(&g->dice, 8) : !one_in(&g->dice, 4)) cx_list_push(&places, i);
  cx_list dims = permuted(cx_shape_dims(shape), &places);
  return cx_build_broadcast(&g->b, any_value(g, shape_of(shape.dtype, &dims)), cx_shape_dims(shape), CX_LIST(places));
}

// Stored in a narrow type, and perhaps scaled in another on the way to their own.
static cx_def *narrow_weights(generator *g, cx_shape shape, cx_ints contracting) {
  static const cx_dtype stored[] = {CX_I8, CX_I8, CX_I8, CX_BF16, CX_F16};
  cx_def *weights = any_value(g, cx_shape_as(shape, ONE_OF(&g->dice, stored)));
  weights = cx_build_convert(&g->b, weights, one_in(&g->dice, 4) ? CX_BF16 : shape.dtype);
  if (!one_in(&g->dice, 3)) {
    cx_def *factors[] = {weights, any_scales(g, weights->shape, contracting)};
    int first = one_in(&g->dice, 3);
    weights = cx_build_binary(&g->b, CX_OP_MUL, factors[first], factors[!first]);
  }
  return cx_build_convert(&g->b, weights, shape.dtype);
}

static cx_def *multiply_by(generator *g, cx_def *x, weights_fn *make_weights, bool weights_lead) {
  enum { FREE, CONTRACTING, BATCHING, ROLES };
  static const int weights[ROLES] = {3, 1, 1};
  cx_list lhs[ROLES] = {0}, rhs[ROLES] = {0}, order = any_order(g, x->shape.rank), dims = {0}, result = {0};
  for (int i = 0; i < order.count; i++)
    cx_list_push(
        &lhs[i == order.count - 1 && !one_in(&g->dice, 12) ? CONTRACTING : by_weight(&g->dice, weights, ROLES)],
        order.items[i]);
  for (int role = CONTRACTING; role < ROLES; role++)
    CX_EACH (dimension, lhs[role]) cx_list_push(&dims, x->shape.dims[*dimension]);
  cx_list depth = permuted(cx_shape_dims(x->shape), &lhs[CONTRACTING]);
  int64_t room = room_for_columns(g, x, count_of(x) / cx_max(product_of(&depth), 1), product_of(&dims));
  cx_list columns = any_dims(g, one_in(&g->dice, 3) ? (int)below(&g->dice, 3) : 1, room);
  CX_EACH (size, columns) cx_list_push(&dims, *size);
  order = any_order(g, dims.count);
  for (int role = CONTRACTING, next = 0; role < ROLES; role++)
    while (rhs[role].count < lhs[role].count) cx_list_push(&rhs[role], cx_ints_find(CX_LIST(order), next++));
  dims = permuted(CX_LIST(dims), &order);

  result = permuted(cx_shape_dims(x->shape), &lhs[BATCHING]);
  for (int side = 0; side < 2; side++) {
    for (int i = 0; side == weights_lead && i < x->shape.rank; i++)
      if (cx_ints_contain(CX_LIST(lhs[FREE]), i)) cx_list_push(&result, x->shape.dims[i]);
    for (int i = 0; side != weights_lead && i < dims.count; i++)
      if (order.items[i] >= dims.count - columns.count) cx_list_push(&result, dims.items[i]);
  }
  cx_def *y = make_weights(g, shape_of(x->shape.dtype, &dims), CX_LIST(rhs[CONTRACTING]));
  const cx_list *first = weights_lead ? rhs : lhs, *second = weights_lead ? lhs : rhs;
  return build_as(g, CX_OP_DOT, CX_DEFS(weights_lead ? y : x, weights_lead ? x : y),
                  CX_ATTRS({CX_ATTR_LHS_BATCHING, CX_LIST(first[BATCHING])},
                           {CX_ATTR_RHS_BATCHING, CX_LIST(second[BATCHING])},
                           {CX_ATTR_LHS_CONTRACTING, CX_LIST(first[CONTRACTING])},
                           {CX_ATTR_RHS_CONTRACTING, CX_LIST(second[CONTRACTING])}),
                  shape_of(product_dtype(g, x), &result));
}

static cx_def *make_dot(generator *g, cx_def *x) { return multiply_by(g, x, any_weights, false); }

static cx_def *make_narrow_dot(generator *g, cx_def *x) {
  static const cx_dtype computed[] = {CX_F32, CX_F32, CX_F32, CX_BF16, CX_BF16, CX_F16, CX_I32};
  x = cx_build_convert(&g->b, x, ONE_OF(&g->dice, computed));
  return multiply_by(g, x, narrow_weights, one_in(&g->dice, 2));
}

static cx_def *as_bytes(generator *g, cx_def *x) {
  static const cx_dtype stored[] = {CX_I8, CX_I8, CX_U8, CX_U8, CX_I4, CX_BOOL};
  return cx_build_convert(&g->b, cx_build_convert(&g->b, x, ONE_OF(&g->dice, stored)), CX_I32);
}

static cx_def *byte_weights(generator *g, cx_shape shape, cx_ints contracting) {
  return as_bytes(g, any_weights(g, shape, contracting));
}

static cx_def *make_byte_dot(generator *g, cx_def *x) {
  return multiply_by(g, as_bytes(g, x), byte_weights, one_in(&g->dice, 2));
}

// A small matrix from outside a loop, times each of the vectors in the loop's state.
cx_def *apply_matrix(generator *g, cx_def *matrix, cx_def *x) {
  bool is_left = x->shape.rank == 1 && one_in(&g->dice, 2);
  cx_ints last = CX_INTS(x->shape.rank - 1), side = CX_INTS(!one_in(&g->dice, 4));
  return build_as(
      g, CX_OP_DOT, is_left ? CX_DEFS(matrix, x) : CX_DEFS(x, matrix),
      CX_ATTRS({CX_ATTR_LHS_CONTRACTING, is_left ? side : last}, {CX_ATTR_RHS_CONTRACTING, is_left ? last : side}),
      x->shape);
}

static cx_def *make_dot_with_epilogue(generator *g, cx_def *x) { return make_arithmetic(g, make_dot(g, x)); }
static cx_def *make_transposed_dot(generator *g, cx_def *x) { return make_transpose(g, make_dot(g, x)); }

static int64_t any_divisor(generator *g, int64_t number) {
  int64_t divisor = one_in(&g->dice, 2) ? cx_max(number, 1) : 1 + below(&g->dice, number);
  while (number % divisor) divisor--;
  return divisor;
}

static cx_def *make_convolution(generator *g, cx_def *x) {
  enum { BATCH, FEATURE, SPATIAL, LARGEST_WINDOW = 27, MOST_MOVING = 3 };
  int rank = x->shape.rank;
  cx_list input = any_order(g, rank), kernel = any_order(g, rank), output = any_order(g, rank), reversal = {0};
  cx_list sizes = permuted(cx_shape_dims(x->shape), &input);
  windows w = {0};
  for (int i = SPATIAL; i < rank; i++) {
    add_window(g, &w, sizes.items[i], i < SPATIAL + MOST_MOVING ? room_beside(LARGEST_WINDOW, CX_LIST(w.sizes)) : 1,
               true);
    cx_list_push(&reversal, one_in(&g->dice, 6));
  }
  int64_t groups[] = {[BATCH] = 1, [FEATURE] = 1}, grouped = one_in(&g->dice, 3) ? BATCH : FEATURE;
  if (one_in(&g->dice, 2)) groups[grouped] = any_divisor(g, sizes.items[grouped]);
  int64_t features = sizes.items[FEATURE] / groups[FEATURE], volume = product_of(&w.sizes);
  int64_t room = room_for_columns(g, x, count_of(x) / cx_max(features, 1), features * volume * groups[grouped]);
  cx_list dims = {.count = rank};
  dims.items[kernel.items[0]] = groups[grouped] * any_size(g, room_beside(room, CX_INTS(volume / 4)));
  dims.items[kernel.items[1]] = features;
  for (int i = SPATIAL; i < rank; i++) dims.items[kernel.items[i]] = w.sizes.items[i - SPATIAL];
  cx_def *y = cx_build_op(
      &g->b, CX_OP_CONVOLUTION, CX_DEFS(x, any_value(g, shape_of(x->shape.dtype, &dims))),
      CX_ATTRS({CX_ATTR_INPUT_DIMS, CX_LIST(input)}, {CX_ATTR_KERNEL_DIMS, CX_LIST(kernel)},
               {CX_ATTR_OUTPUT_DIMS, CX_LIST(output)}, {CX_ATTR_STRIDES, CX_LIST(w.strides)},
               {CX_ATTR_PADDING, CX_LIST(w.padding)}, {CX_ATTR_BASE_DILATION, CX_LIST(w.base_dilations)},
               {CX_ATTR_WINDOW_DILATION, CX_LIST(w.window_dilations)}, {CX_ATTR_REVERSE, CX_LIST(reversal)},
               {CX_ATTR_FEATURE_GROUPS, {&groups[FEATURE], 1}}, {CX_ATTR_BATCH_GROUPS, {&groups[BATCH], 1}}));
  return one_in(&g->dice, 3) && count_of(y) <= 2 * g->room ? make_arithmetic(g, y) : y;
}

// Products with a normalisation between them, as in an attention or a block of a network: the stuff of tile groups.
static cx_def *make_product_chain(generator *g, cx_def *x) {
  x = x->shape.rank > 2 && one_in(&g->dice, 3) ? make_convolution(g, x) : make_dot(g, x);
  if (x->shape.rank < 2 || count_of(x) > 2 * g->room || !has_kind(x, CX_KIND_INTEGER | CX_KIND_FLOAT)) return x;
  if (one_in(&g->dice, 4)) x = make_transpose(g, x);
  x = make_normalization(g, x);
  return one_in(&g->dice, 4) ? x : (one_in(&g->dice, 3) ? make_transposed_dot : make_dot)(g, x);
}

static cx_def *make_fft(generator *g, cx_def *x) {
  cx_fft_type type = below(&g->dice, CX_IRFFT + 1);
  cx_dtype dtype = any_dtype(g, CX_KIND_COMPLEX);
  x = cx_build_convert(&g->b, x, type == CX_RFFT ? cx_dtypes[dtype].part : dtype);
  int count = 1 + (int)below(&g->dice, cx_min(3, x->shape.rank));
  cx_list lengths = cx_list_of((cx_ints){x->shape.dims + x->shape.rank - count, count});
  int64_t *last = &lengths.items[count - 1];
  if (type == CX_IRFFT && *last) *last = cx_max(2 * (*last - 1) + below(&g->dice, 2), 1);
  return cx_build_op(&g->b, CX_OP_FFT, CX_DEFS(x),
                     CX_ATTRS({CX_ATTR_FFT_TYPE, CX_INTS(type)}, {CX_ATTR_FFT_LENGTH, CX_LIST(lengths)}));
}

// Square matrices with x's batch. Most have a large diagonal, so that they are positive definite and well conditioned.
static cx_def *any_squares(generator *g, const cx_def *x, int64_t size) {
  int rank = x->shape.rank;
  cx_list dims = cx_list_of(cx_shape_dims(x->shape));
  dims.items[rank - 2] = dims.items[rank - 1] = size;
  cx_shape shape = shape_of(x->shape.dtype, &dims), places = shape_of(CX_I32, &dims);
  cx_def *a = any_value(g, shape);
  if (!below(&g->dice, 8)) return a;
  cx_def *rows = cx_build_iota(&g->b, places, rank - 2), *columns = cx_build_iota(&g->b, places, rank - 1);
  cx_def *large = cx_build_filled(&g->b, shape, cx_float_bits(cx_dtypes[shape.dtype].part, 5.0 * (double)size));
  return cx_build_select(&g->b, cx_build_compare(&g->b, CX_EQ, rows, columns), large, a);
}

static int64_t largest_square(const generator *g, const cx_def *x) {
  enum { LARGEST = 150 };
  int64_t room = room_beside(2 * g->room, (cx_ints){x->shape.dims, x->shape.rank - 2});
  return cx_min((int64_t)sqrt((double)room), LARGEST);
}

static cx_def *make_cholesky(generator *g, cx_def *x) {
  cx_def *a = any_squares(g, x, any_size(g, largest_square(g, x)));
  return cx_build_op(&g->b, CX_OP_CHOLESKY, CX_DEFS(a), CX_ATTRS({CX_ATTR_LOWER, CX_INTS(below(&g->dice, 2))}));
}

static cx_def *make_triangular_solve(generator *g, cx_def *x) {
  int64_t flags = below(&g->dice, 8), is_left = flags & 1, size = x->shape.dims[x->shape.rank - 1 - is_left];
  if (size > largest_square(g, x)) return x;
  cx_def *a = any_squares(g, x, size);
  return cx_build_op(&g->b, CX_OP_TRIANGULAR_SOLVE, CX_DEFS(a, x),
                     CX_ATTRS({CX_ATTR_LEFT_SIDE, CX_INTS(is_left)}, {CX_ATTR_LOWER, CX_INTS(flags >> 1 & 1)},
                              {CX_ATTR_UNIT_DIAGONAL, CX_INTS(flags >> 2)},
                              {CX_ATTR_TRANSPOSE, CX_INTS(below(&g->dice, CX_ADJOINT + 1))}));
}

static const maker rows[] = {
    {make_dot, 12, CX_KIND_ANY, 1},
    {make_dot_with_epilogue, 7, CX_KIND_ANY, 2},
    {make_narrow_dot, 8, CX_KIND_ANY, 1},
    {make_byte_dot, 3, CX_KIND_ANY, 1},
    {make_transposed_dot, 3, CX_KIND_ANY, 2},
    {make_convolution, 10, CX_KIND_NUMBER, 3},
    {make_convolution, 2, CX_KIND_ANY, 2},
    {make_fft, 3, CX_KIND_ANY, 1},
    {make_cholesky, 2, CX_KIND_INEXACT, 2},
    {make_triangular_solve, 3, CX_KIND_INEXACT, 2},
    {make_product_chain, 6, CX_KIND_INTEGER | CX_KIND_FLOAT, 2},
};

const makers algebra_makers = MAKERS(rows);
