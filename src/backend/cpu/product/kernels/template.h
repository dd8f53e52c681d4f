// The kernels of one element type. The file that includes this one defines SCALAR and SCALAR_BITS, for an element or
// for each part of a complex one; and IS_FLOAT and IS_COMPLEX, of which integers are neither.
#ifndef CX_BACKEND_CPU_PRODUCT_KERNELS_TEMPLATE_H
#define CX_BACKEND_CPU_PRODUCT_KERNELS_TEMPLATE_H

#include "backend/cpu/product/kernels/copy.h"
#include "backend/cpu/product/kernels/multiply.h"
#include "backend/cpu/product/kernels/paired.h"
#include "backend/cpu/product/kernels/stream.h"
#include "backend/cpu/product/kernels/transposed.h"

static void multiply(const cx_chains *chains) {
  (chains->kind == CX_CHAINS_TRANSPOSED ? multiply_transposed : multiply_panels)(chains);
}

static void scale(void *panel, int64_t depth, int64_t stride, int64_t columns, cx_scales scales) {
  for (int64_t j = 0; j < columns; j += LANES) {
    vector factors = read_scales(scales, j, columns - j, FROM_I8_SCALED);
    for (element *at = (element *)panel + j; at < (element *)panel + depth * stride; at += stride) {
      vector value = load_some(at, columns - j);
      store(at, scaled(value, factors, scales.dtype == CX_BF16 ? FROM_I8_SCALED_IN_BF16 : FROM_I8_SCALED));
    }
  }
}

static void fold(void *to, const void *from, int64_t step, int64_t terms, int64_t count) {
  for (int64_t j = 0; j < count; j += LANES) {
    const element *first = (const element *)from + j;
    vector sum = load_some(first, count - j);
    for (int64_t term = 1; term < terms; term++) sum += load_some(first + term * step, count - j);
    store_some((element *)to + j, sum, count - j);
  }
}

static void add(void *to, const void *from, int64_t count, bool subtracts) {
  for (int64_t j = 0; j < count; j += LANES)
    settle((element *)to + j, load_some((const element *)from + j, count - j), count - j,
           subtracts ? CX_CHAIN_SUBTRACT : CX_CHAIN_ADD);
}

#define KERNELS                                                                                                        \
  {                                                                                                                    \
    LANES, MAX_VECTORS, MAX_LANEWISE_VECTORS, HAS_FMA_IN_PLACE, OUTRUNS_LEVEL_3, multiply, stream, sum_blocks,         \
        copy_matrix, scale, fold, add                                                                                  \
  }

#endif
