// A product of bytes runs in f32, which multiplies several times faster than i32. Every partial sum is a whole number
// that f32 holds exactly, so the order does not matter. A product too deep for that is cut into pieces.
#include "passes/rewriter.h"

enum {
  EXACT_BITS = 24,
  FEWEST_LINES = 8, // With fewer rows or columns, reading the operands takes most of the time.
  MOST_PIECES = 64,
};

typedef struct {
  cx_def *bytes;
  int magnitude_bits; // No element is further from 0 than 2 to this power.
  int64_t terms, lines;
  int64_t longest; // Its place among the contracting dimensions.
  cx_ints contracting;
} factor;

static bool find_factor(const cx_node *dot, int side, factor *f) {
  const cx_node *convert = cx_producer(cx_operand(dot, side), CX_OP_CONVERT);
  if (!convert) return false;
  cx_shape shape = cx_operand(convert, 0)->shape;
  if (!cx_dtype_is(shape.dtype, CX_KIND_LOGICAL) || cx_dtype_size(shape.dtype) > 1) return false;
  cx_ints batching = cx_attr_ints(dot, side ? CX_ATTR_RHS_BATCHING : CX_ATTR_LHS_BATCHING);
  *f = (factor){cx_operand(convert, 0), cx_dtype_bits(shape.dtype) - cx_dtype_is(shape.dtype, CX_KIND_SIGNED), 1, 1,
                .contracting = cx_attr_ints(dot, side ? CX_ATTR_RHS_CONTRACTING : CX_ATTR_LHS_CONTRACTING)};
  for (int i = 0; i < f->contracting.count; i++) {
    int64_t size = shape.dims[f->contracting.items[i]];
    f->terms *= size;
    if (size > shape.dims[f->contracting.items[f->longest]]) f->longest = i;
  }
  for (int i = 0; i < shape.rank; i++)
    if (!cx_ints_contain(f->contracting, i) && !cx_ints_contain(batching, i)) f->lines *= shape.dims[i];
  return f->terms > 1 && f->lines >= FEWEST_LINES;
}

static cx_def *piece_of(cx_builder *b, const factor *f, int64_t start, int64_t limit) {
  cx_shape shape = f->bytes->shape;
  int64_t starts[CX_MAX_RANK] = {0}, limits[CX_MAX_RANK], cut = f->contracting.items[f->longest];
  for (int i = 0; i < shape.rank; i++) limits[i] = i == cut ? limit : shape.dims[i];
  starts[cut] = start;
  return cx_build_convert(b, cx_build_slice(b, f->bytes, starts, limits), CX_F32);
}

static cx_def *multiply_bytes_in_floats(cx_builder *b, const cx_node *dot) {
  cx_shape result = cx_result(dot, 0)->shape, in_floats = cx_shape_as(result, CX_F32);
  factor x, y;
  if (result.dtype != CX_I32 || !find_factor(dot, 0, &x) || !find_factor(dot, 1, &y)) return NULL;
  int64_t length = x.bytes->shape.dims[x.contracting.items[x.longest]];
  int64_t most_terms = (int64_t)1 << (EXACT_BITS - x.magnitude_bits - y.magnitude_bits);
  int64_t step = most_terms / (x.terms / length);
  if (step * MOST_PIECES < length) return NULL;
  cx_def *sum = NULL;
  for (int64_t start = 0; start < length; start += step) {
    int64_t limit = cx_min(start + step, length);
    cx_defs operands = CX_DEFS(piece_of(b, &x, start, limit), piece_of(b, &y, start, limit));
    cx_def *piece = cx_build_convert(b, cx_build_like(b, dot, operands, (cx_shapes){&in_floats, 1}).items[0], CX_I32);
    sum = sum ? cx_build_binary(b, CX_OP_ADD, sum, piece) : piece;
  }
  return sum;
}

static const cx_rule rules[] = {{CX_OP_DOT, multiply_bytes_in_floats}};

const cx_rules cx_byte_products = CX_RULES(rules);
