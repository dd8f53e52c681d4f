// Each helper fills in a draft on the stack; the graph copies what it keeps.
#include "ir/build.h"

static cx_defs add(cx_builder *b, cx_node *draft, cx_shapes declared) {
  draft->location = b->location;
  cx_node *node = cx_region_add(b->graph, b->region, draft, declared);
  return b->observe ? b->observe(b, node) : node->results;
}

cx_defs cx_build(cx_builder *b, cx_node draft, cx_shapes declared) { return add(b, &draft, declared); }

cx_def *cx_build_op(cx_builder *b, cx_op op, cx_defs operands, cx_attrs attrs) {
  return add(b, &(cx_node){.op = op, .operands = operands, .attrs = attrs}, CX_INFERRED).items[0];
}

CX_INLINE cx_def *build_shaped(cx_builder *b, cx_op op, cx_defs operands, cx_attrs attrs, cx_shape shape) {
  return add(b, &(cx_node){.op = op, .operands = operands, .attrs = attrs}, (cx_shapes){&shape, 1}).items[0];
}

cx_defs cx_build_like(cx_builder *b, const cx_node *node, cx_defs operands, cx_shapes declared) {
  cx_node draft = {.op = node->op, .operands = operands, .attrs = node->attrs, .regions = node->regions};
  return cx_build(b, draft, declared);
}

cx_def *cx_build_unary(cx_builder *b, cx_op op, cx_def *x) { return cx_build_op(b, op, CX_DEFS(x), CX_NO_ATTRS); }

cx_def *cx_build_binary(cx_builder *b, cx_op op, cx_def *x, cx_def *y) {
  return cx_build_op(b, op, CX_DEFS(x, y), CX_NO_ATTRS);
}

cx_def *cx_build_with(cx_builder *b, cx_op op, cx_def *x, cx_def *y) {
  return cx_build_binary(b, op, x, y->shape.rank ? y : cx_build_broadcast(b, y, cx_shape_dims(x->shape), CX_NO_INTS));
}

cx_def *cx_build_with_bits(cx_builder *b, cx_op op, cx_def *x, uint64_t bits) {
  return cx_build_binary(b, op, x, cx_build_filled(b, x->shape, bits));
}

cx_def *cx_build_compare(cx_builder *b, cx_direction direction, cx_def *x, cx_def *y) {
  return cx_build_op(b, CX_OP_COMPARE, CX_DEFS(x, y), CX_ATTRS({CX_ATTR_DIRECTION, CX_INTS(direction)}));
}

cx_def *cx_build_select(cx_builder *b, cx_def *condition, cx_def *on_true, cx_def *on_false) {
  return cx_build_op(b, CX_OP_SELECT, CX_DEFS(condition, on_true, on_false), CX_NO_ATTRS);
}

cx_def *cx_build_convert(cx_builder *b, cx_def *x, cx_dtype dtype) {
  if (x->shape.dtype == dtype) return x;
  return build_shaped(b, CX_OP_CONVERT, CX_DEFS(x), CX_NO_ATTRS, cx_shape_as(x->shape, dtype));
}

cx_def *cx_build_constant(cx_builder *b, cx_shape shape, const void *data) {
  cx_literal *literal = CX_NEW(&b->graph->arena, cx_literal);
  *literal = (cx_literal){cx_shape_copy(&b->graph->arena, shape), false, data};
  return build_shaped(b, CX_OP_CONSTANT, (cx_defs){0}, CX_ATTRS({CX_ATTR_VALUE, .literal = literal}), shape);
}

cx_def *cx_build_scalar(cx_builder *b, cx_dtype dtype, uint64_t bits) {
  void *data = cx_arena_allocate(&b->graph->arena, 1, cx_dtype_size(dtype));
  cx_store_bits(cx_dtypes[dtype].part, data, bits);
  return cx_build_constant(b, (cx_shape){dtype}, data);
}

cx_def *cx_build_filled(cx_builder *b, cx_shape shape, uint64_t bits) {
  return cx_build_broadcast(b, cx_build_scalar(b, shape.dtype, bits), cx_shape_dims(shape), CX_NO_INTS);
}

cx_def *cx_build_blank(cx_builder *b, cx_shape shape) {
  return shape.dtype == CX_TOKEN ? cx_build_op(b, CX_OP_AFTER_ALL, (cx_defs){0}, CX_NO_ATTRS)
                                 : cx_build_filled(b, shape, 0);
}

cx_defs cx_build_only_if(cx_builder *b, cx_def *condition, cx_node draft, cx_shapes shapes) {
  cx_builder taken = *b, other = *b;
  taken.region = cx_region_create(b->graph, CX_INFERRED);
  other.region = cx_region_create(b->graph, CX_INFERRED);
  cx_defs blanks = {CX_NEW_ARRAY(&b->graph->arena, cx_def *, shapes.count), shapes.count};
  for (int i = 0; i < shapes.count; i++) blanks.items[i] = cx_build_blank(&other, shapes.items[i]);
  cx_region_set_results(b->graph, taken.region, cx_build(&taken, draft, shapes));
  cx_region_set_results(b->graph, other.region, blanks);
  return cx_build(b, (cx_node){CX_OP_IF, CX_DEFS(condition), .regions = CX_REGIONS(taken.region, other.region)},
                  shapes);
}

cx_def *cx_build_iota(cx_builder *b, cx_shape shape, int64_t dimension) {
  return build_shaped(b, CX_OP_IOTA, (cx_defs){0}, CX_ATTRS({CX_ATTR_DIMENSION, CX_INTS(dimension)}), shape);
}

cx_def *cx_build_broadcast(cx_builder *b, cx_def *x, cx_ints dims, cx_ints places) {
  if (!dims.count) return x;
  return build_shaped(b, CX_OP_BROADCAST, CX_DEFS(x), CX_ATTRS({CX_ATTR_DIMENSIONS, places}),
                      cx_shape_make(x->shape.dtype, dims));
}

cx_def *cx_build_reshape(cx_builder *b, cx_def *x, cx_ints dims) {
  return build_shaped(b, CX_OP_RESHAPE, CX_DEFS(x), CX_NO_ATTRS, cx_shape_make(x->shape.dtype, dims));
}

cx_def *cx_build_move_dimension(cx_builder *b, cx_def *x, int from, int to) {
  if (from == to) return x;
  int64_t order[CX_MAX_RANK];
  for (int i = 0, next = 0; i < x->shape.rank; i++) {
    next += next == from;
    order[i] = i == to ? from : next++;
  }
  return cx_build_op(b, CX_OP_TRANSPOSE, CX_DEFS(x), CX_ATTRS({CX_ATTR_DIMENSIONS, {order, x->shape.rank}}));
}

cx_def *cx_build_slice(cx_builder *b, cx_def *x, const int64_t *starts, const int64_t *limits) {
  int rank = x->shape.rank;
  int64_t ones[CX_MAX_RANK];
  for (int i = 0; i < rank; i++) ones[i] = 1;
  return cx_build_op(
      b, CX_OP_SLICE, CX_DEFS(x),
      CX_ATTRS({CX_ATTR_STARTS, {starts, rank}}, {CX_ATTR_LIMITS, {limits, rank}}, {CX_ATTR_STRIDES, {ones, rank}}));
}

cx_def *cx_build_pad(cx_builder *b, cx_def *x, cx_def *value, const int64_t *low, const int64_t *high,
                     const int64_t *interior) {
  int rank = x->shape.rank;
  return cx_build_op(
      b, CX_OP_PAD, CX_DEFS(x, value),
      CX_ATTRS({CX_ATTR_LOW, {low, rank}}, {CX_ATTR_HIGH, {high, rank}}, {CX_ATTR_INTERIOR, {interior, rank}}));
}

cx_def *cx_build_cut(cx_builder *b, cx_def *x, int dimension, int64_t block, cx_def *filler) {
  cx_shape shape = x->shape;
  int64_t none[CX_MAX_RANK] = {0}, high[CX_MAX_RANK] = {0}, dims[CX_MAX_RANK];
  high[dimension] = cx_round_up(shape.dims[dimension], block) - shape.dims[dimension];
  for (int i = 0; i < shape.rank; i++) dims[i + (i > dimension)] = shape.dims[i];
  dims[dimension] = cx_ceil_div(shape.dims[dimension], block);
  dims[dimension + 1] = block;
  return cx_build_reshape(b, cx_build_pad(b, x, filler, none, high, none), (cx_ints){dims, shape.rank + 1});
}

cx_def *cx_build_take(cx_builder *b, cx_def *x, cx_def *indices) {
  int rank = x->shape.rank;
  int64_t leading[CX_MAX_RANK], ones[CX_MAX_RANK];
  for (int i = 0; i < rank; i++) leading[i] = i, ones[i] = 1;
  return cx_build_op(b, CX_OP_GATHER, CX_DEFS(x, indices),
                     CX_ATTRS({CX_ATTR_COLLAPSED_DIMS, CX_INTS(rank - 1)}, {CX_ATTR_INDEXED_DIMS, CX_INTS(rank - 1)},
                              {CX_ATTR_OPERAND_BATCHING, {leading, rank - 1}},
                              {CX_ATTR_INDEX_BATCHING, {leading, rank - 1}}, {CX_ATTR_INDEX_VECTOR_DIM, CX_INTS(rank)},
                              {CX_ATTR_SIZES, {ones, rank}}));
}

cx_region *cx_build_combiner(cx_builder *b, cx_op op, cx_dtype dtype) {
  const cx_shape scalars[] = {{dtype}, {dtype}};
  cx_builder inner = {b->graph, cx_region_create(b->graph, (cx_shapes){scalars, 2}), b->location};
  cx_region_set_results(b->graph, inner.region,
                        CX_DEFS(cx_build_op(&inner, op, inner.region->parameters, CX_NO_ATTRS)));
  return inner.region;
}

cx_def *cx_build_reduce(cx_builder *b, cx_op op, cx_def *x, cx_def *initial, cx_ints dimensions) {
  cx_node draft = {.op = CX_OP_REDUCE,
                   .operands = CX_DEFS(x, initial),
                   .attrs = CX_ATTRS({CX_ATTR_DIMENSIONS, dimensions}),
                   .regions = CX_REGIONS(cx_build_combiner(b, op, x->shape.dtype))};
  return cx_build(b, draft, CX_INFERRED).items[0];
}

// A region's own values have consecutive ids, from its first parameter's on.
typedef struct {
  cx_builder *b;
  cx_ints dims;
  int first_id;
  cx_def **tensors;
} lifting;

static cx_def *lifted(const lifting *lift, cx_def *scalar) {
  if (scalar->id >= lift->first_id) return lift->tensors[scalar->id - lift->first_id];
  return cx_build_broadcast(lift->b, scalar, lift->dims, CX_NO_INTS);
}

static cx_def *lift_node(const lifting *lift, const cx_node *node) {
  cx_shape shape = cx_result(node, 0)->shape;
  if (node->op == CX_OP_CONSTANT)
    return cx_build_broadcast(lift->b, cx_build_constant(lift->b, shape, cx_attr_literal(node)->data), lift->dims,
                              CX_NO_INTS);
  cx_def *operands[3];
  for (int i = 0; i < node->operands.count; i++) operands[i] = lifted(lift, cx_operand(node, i));
  return build_shaped(lift->b, node->op, (cx_defs){operands, node->operands.count}, node->attrs,
                      cx_shape_make(shape.dtype, lift->dims));
}

cx_def *cx_build_lifted(cx_builder *b, const cx_region *program, cx_defs arguments, cx_def *wanted) {
  lifting lift = {b, cx_shape_dims(arguments.items[0]->shape), program->parameters.items[0]->id};
  int count = program->last ? cx_result(program->last, 0)->id - lift.first_id + 1 : arguments.count;
  lift.tensors = CX_NEW_ARRAY(&b->graph->arena, cx_def *, count);
  memcpy(lift.tensors, arguments.items, arguments.count * sizeof(cx_def *));
  CX_EACH_NODE (node, program) lift.tensors[cx_result(node, 0)->id - lift.first_id] = lift_node(&lift, node);
  return lifted(&lift, wanted);
}
