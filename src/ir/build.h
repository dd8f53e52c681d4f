// Writing IR as formulas. Every function verifies its node, and raises if it is wrong.
#ifndef CX_IR_BUILD_H
#define CX_IR_BUILD_H

#include "ir/graph.h"

typedef struct cx_builder {
  cx_graph *graph;
  cx_region *region; // Nodes go to its end.
  cx_location location;
  // Sees each new node, and returns the values that stand for its results. NULL leaves every node as it is.
  cx_defs (*observe)(struct cx_builder *builder, cx_node *node);
} cx_builder;

// `declared` is as for cx_region_add.
cx_defs cx_build(cx_builder *b, cx_node draft, cx_shapes declared);
// A node with one result, which its operands and attributes determine.
cx_def *cx_build_op(cx_builder *b, cx_op op, cx_defs operands, cx_attrs attrs);
// The same op, attributes and regions on other operands.
cx_defs cx_build_like(cx_builder *b, const cx_node *node, cx_defs operands, cx_shapes declared);

cx_def *cx_build_unary(cx_builder *b, cx_op op, cx_def *x);
cx_def *cx_build_binary(cx_builder *b, cx_op op, cx_def *x, cx_def *y);
// The same, where y may be a scalar; and where each element of y has these bits.
cx_def *cx_build_with(cx_builder *b, cx_op op, cx_def *x, cx_def *y);
cx_def *cx_build_with_bits(cx_builder *b, cx_op op, cx_def *x, uint64_t bits);
cx_def *cx_build_compare(cx_builder *b, cx_direction direction, cx_def *x, cx_def *y);
cx_def *cx_build_select(cx_builder *b, cx_def *condition, cx_def *on_true, cx_def *on_false);
cx_def *cx_build_convert(cx_builder *b, cx_def *x, cx_dtype dtype);

// `data` is dense, and must live as long as the graph.
cx_def *cx_build_constant(cx_builder *b, cx_shape shape, const void *data);
// A scalar with these bits. Of a complex type, they are the real part.
cx_def *cx_build_scalar(cx_builder *b, cx_dtype dtype, uint64_t bits);
cx_def *cx_build_filled(cx_builder *b, cx_shape shape, uint64_t bits);
// Zeros, or a new token.
cx_def *cx_build_blank(cx_builder *b, cx_shape shape);
// A node that runs only if the condition holds. Its results are otherwise blanks.
cx_defs cx_build_only_if(cx_builder *b, cx_def *condition, cx_node draft, cx_shapes shapes);
cx_def *cx_build_iota(cx_builder *b, cx_shape shape, int64_t dimension);

// Dimension i of x becomes dimension places[i] of the result.
cx_def *cx_build_broadcast(cx_builder *b, cx_def *x, cx_ints dims, cx_ints places);
cx_def *cx_build_reshape(cx_builder *b, cx_def *x, cx_ints dims);
cx_def *cx_build_move_dimension(cx_builder *b, cx_def *x, int from, int to);
cx_def *cx_build_slice(cx_builder *b, cx_def *x, const int64_t *starts, const int64_t *limits);
cx_def *cx_build_pad(cx_builder *b, cx_def *x, cx_def *value, const int64_t *low, const int64_t *high,
                     const int64_t *interior);
// Cuts one dimension in two, the second of size `block`. It is padded first if that does not divide it.
cx_def *cx_build_cut(cx_builder *b, cx_def *x, int dimension, int64_t block, cx_def *filler);
// result[..., i] = x[..., indices[..., i]]
cx_def *cx_build_take(cx_builder *b, cx_def *x, cx_def *indices);

// The body of a reduction that applies one op.
cx_region *cx_build_combiner(cx_builder *b, cx_op op, cx_dtype dtype);
cx_def *cx_build_reduce(cx_builder *b, cx_op op, cx_def *x, cx_def *initial, cx_ints dimensions);

// Applies a scalar program (see ir/match.h) to each element of tensors that have the same dims, and returns what
// `wanted`, one of its values, becomes.
cx_def *cx_build_lifted(cx_builder *b, const cx_region *program, cx_defs arguments, cx_def *wanted);

#define CX_NO_INTS ((cx_ints){0})
#define CX_NO_ATTRS ((cx_attrs){0})
#define CX_INFERRED ((cx_shapes){0})

#endif
