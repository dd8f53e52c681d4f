// The numbers of a host tensor, one at a time: indexing, converting and comparing.
#include <math.h>

#include "base/tensor.h"

// Where tensor[index] starts. The index may leave out trailing axes only if `is_partial`.
static cx_status locate(const cx_tensor *tensor, cx_dims index, bool is_partial, char **out) {
  CX_TRY(cx_tensor_check_numbers(tensor));
  cx_shape shape = tensor->shape;
  if (index.count < (is_partial ? 0 : shape.rank) || index.count > shape.rank || (index.count && !index.items))
    return cx_fail(CX_INVALID_ARGUMENT, "%s cannot take %d indices", cx_shape_name(shape).string, index.count);
  int64_t offset = 0;
  for (int axis = 0; axis < shape.rank; axis++) {
    int64_t size = shape.dims[axis], at = axis < index.count ? index.items[axis] : 0;
    if (axis < index.count && (at < -size || at >= size))
      return cx_fail(CX_INVALID_ARGUMENT, "the index %s is outside %s", cx_ints_name(index).string,
                     cx_shape_name(shape).string);
    offset = offset * size + (at < 0 ? at + size : at);
  }
  *out = (char *)tensor->data + offset * cx_dtype_size(shape.dtype);
  return CX_OK;
}

static double real_part(cx_dtype dtype, const char *element) { return cx_load_real(cx_dtypes[dtype].part, element); }

static double imaginary_part(cx_dtype dtype, const char *element) {
  return cx_dtype_is(dtype, CX_KIND_COMPLEX) ? real_part(dtype, element + cx_dtype_size(dtype) / 2) : 0;
}

cx_status cx_tensor_get(const cx_tensor *tensor, cx_dims index, double *out) {
  CX_USE_IEEE_MODE();
  char *element = NULL;
  CX_GIVEN(out, "`out`");
  *out = NAN;
  CX_TRY(locate(tensor, index, false, &element));
  *out = real_part(tensor->shape.dtype, element);
  return CX_OK;
}

cx_status cx_tensor_set(cx_tensor *tensor, cx_dims index, double number) {
  CX_USE_IEEE_MODE();
  char *element = NULL;
  CX_TRY(locate(tensor, index, false, &element));
  cx_store_number(tensor->shape.dtype, element, number);
  return CX_OK;
}

cx_status cx_tensor_index(const cx_tensor *tensor, cx_dims index, cx_tensor **out) {
  char *first = NULL;
  CX_CLEAR_OUT(out);
  CX_TRY(locate(tensor, index, true, &first));
  cx_shape shape = tensor->shape;
  return cx_tensor_from_data((cx_shape){shape.dtype, shape.rank - index.count, shape.dims + index.count}, first, out);
}

// A double that rounds to a narrower float as the 64-bit integer does: the bits that it cannot hold become one.
static double sticky_value(cx_dtype dtype, const char *element) {
  enum { DOUBLE_BITS = 53, LOST = (1 << (64 - DOUBLE_BITS)) - 1 };
  int64_t value = cx_load_integer(dtype, element);
  bool is_negative = value < 0 && cx_dtype_is(dtype, CX_KIND_SIGNED);
  uint64_t magnitude = is_negative ? -(uint64_t)value : (uint64_t)value;
  if (magnitude >> DOUBLE_BITS) magnitude = (magnitude | ((magnitude & LOST) + LOST)) & ~(uint64_t)LOST;
  return is_negative ? -(double)magnitude : (double)magnitude;
}

static void convert_element(cx_dtype to, char *target, cx_dtype from, const char *source) {
  bool is_from_integer = cx_dtype_is(from, CX_KIND_INTEGER);
  cx_dtype part = cx_dtypes[to].part;
  if (is_from_integer && cx_dtype_is(to, CX_KIND_INTEGER))
    cx_store_bits(to, target, cx_load_integer(from, source) & cx_dtype_mask(to));
  else
    cx_store_number(to, target,
                    is_from_integer && part != CX_F64 ? sticky_value(from, source) : real_part(from, source));
  if (part != to) cx_store_number(part, target + cx_dtype_size(part), imaginary_part(from, source));
}

cx_status cx_tensor_convert(const cx_tensor *tensor, cx_dtype dtype, cx_tensor **out) {
  CX_USE_IEEE_MODE();
  CX_CLEAR_OUT(out);
  CX_TRY(cx_tensor_check_numbers(tensor));
  if ((unsigned)dtype < CX_DTYPE_COUNT && !cx_dtype_is(dtype, CX_KIND_ANY))
    return cx_fail(CX_INVALID_ARGUMENT, "numbers cannot be converted to a %s", cx_dtypes[dtype].name);
  CX_TRY(cx_tensor_create(cx_shape_as(tensor->shape, dtype), out));
  cx_dtype from = tensor->shape.dtype;
  for (int64_t i = 0, count = cx_shape_count(tensor->shape); i < count; i++)
    convert_element(dtype, (char *)(*out)->data + i * cx_dtype_size(dtype), from,
                    (const char *)tensor->data + i * cx_dtype_size(from));
  return CX_OK;
}

static double difference(double a, double b) { return a == b || (isnan(a) && isnan(b)) ? 0 : a - b; }

static double distance(cx_dtype dtype, const char *a, const char *b) {
  if (cx_dtype_is(dtype, CX_KIND_INEXACT))
    return hypot(difference(real_part(dtype, a), real_part(dtype, b)),
                 difference(imaginary_part(dtype, a), imaginary_part(dtype, b)));
  uint64_t bias = (uint64_t)cx_dtype_is(dtype, CX_KIND_SIGNED) << 63; // Integers differ by less than doubles can tell.
  uint64_t x = cx_load_integer(dtype, a) + bias, y = cx_load_integer(dtype, b) + bias;
  return (double)(x > y ? x - y : y - x);
}

bool cx_tensor_is_close(const cx_tensor *a, const cx_tensor *b, double relative, double absolute) {
  CX_USE_IEEE_MODE();
  if (!a || !b || !cx_shape_equal(a->shape, b->shape)) return false;
  for (int i = 0; i < cx_shape_elements(a->shape).count; i++)
    if (!cx_tensor_is_close(a->elements[i], b->elements[i], relative, absolute)) return false;
  cx_dtype dtype = a->shape.dtype;
  for (int64_t offset = 0, bytes = cx_shape_bytes(a->shape); offset < bytes; offset += cx_dtype_size(dtype)) {
    const char *expected = (const char *)b->data + offset;
    double error = distance(dtype, (const char *)a->data + offset, expected);
    double magnitude = hypot(real_part(dtype, expected), imaginary_part(dtype, expected));
    if (error != 0 && !(isfinite(error) && error <= absolute + relative * magnitude)) return false;
  }
  return true;
}

bool cx_tensor_equal(const cx_tensor *a, const cx_tensor *b) { return cx_tensor_is_close(a, b, 0, 0); }
