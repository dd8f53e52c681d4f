// Constants, whose elements are copied into the graph.
#include "base/tensor.h"
#include "ops/record.h"

static cx_def *build_constant(cx_graph *graph, const cx_tensor *tensor) {
  cx_builder *b = &graph->recorder->builder;
  cx_shape shape = tensor->shape;
  if (tensor->elements) {
    cx_defs elements = {CX_NEW_ARRAY(&graph->arena, cx_def *, shape.detail->elements.count)};
    for (; elements.count < shape.detail->elements.count; elements.count++)
      elements.items[elements.count] = build_constant(graph, tensor->elements[elements.count]);
    return cx_build_op(b, CX_OP_TUPLE, elements, CX_NO_ATTRS);
  }
  if (!cx_dtype_is(shape.dtype, CX_KIND_ANY) || !cx_shape_is_static(shape))
    cx_raise(CX_INVALID_ARGUMENT, "constant: %s is not the static shape of a tensor", cx_shape_name(shape).string);
  int64_t bytes = cx_shape_bytes(shape);
  if (bytes && !tensor->data)
    cx_raise(CX_INVALID_ARGUMENT, "constant: the elements of %s are NULL", cx_shape_name(shape).string);
  return cx_build_constant(b, shape, cx_arena_copy(&graph->arena, tensor->data, bytes, 1));
}

static cx_value add_constant(cx_graph *graph, cx_arena *scratch, void *context) {
  (void)scratch;
  const cx_tensor *tensor = context;
  if (!tensor) cx_raise(CX_INVALID_ARGUMENT, "constant: the tensor is NULL");
  cx_raise_on_failure(cx_status_prefix(cx_shape_check(tensor->shape), "constant: "));
  return cx_value_of(graph, build_constant(graph, tensor));
}

cx_value cx_constant_of(cx_graph *graph, const cx_tensor *tensor) {
  return cx_guarded(graph, add_constant, (void *)tensor);
}

cx_value cx_constant(cx_graph *graph, cx_shape shape, const void *data) {
  return cx_constant_of(graph, &(cx_tensor){shape, (void *)data});
}

cx_value cx_scalar(cx_graph *graph, cx_dtype dtype, double number) {
  CX_USE_IEEE_MODE();
  uint64_t element[2];
  if ((unsigned)dtype < CX_DTYPE_COUNT && cx_dtype_is(dtype, CX_KIND_ANY)) cx_store_number(dtype, element, number);
  return cx_constant(graph, (cx_shape){dtype}, element);
}

cx_value cx_scalar_like(cx_value like, double number) {
  CX_NEEDS_TENSORS("scalar_like", like);
  return cx_scalar(cx_value_graph(like), cx_value_shape(like).dtype, number);
}
