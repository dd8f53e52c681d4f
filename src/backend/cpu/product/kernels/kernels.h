// The innermost loops of a product, for one element type and one instruction set. They read and write nothing outside
// the elements that they are given, and need no alignment. Offsets and strides count elements.
#ifndef CX_BACKEND_CPU_PRODUCT_KERNELS_KERNELS_H
#define CX_BACKEND_CPU_PRODUCT_KERNELS_KERNELS_H

#include "base/dtype.h"
#include "base/isa.h"

// The order of a sum: an FMA chain for each block, blocks added in order within a group, and groups added in order.
enum { CX_BLOCK_DEPTH = 256, CX_GROUP_BLOCKS = 4, CX_GROUP_DEPTH = CX_GROUP_BLOCKS * CX_BLOCK_DEPTH };

// The rows that one call of a kernel takes. A strip is a multiple of each tile's height, and of each vector's length.
enum { CX_STRIP_ROWS = 48, CX_MAX_STREAMED_ROWS = 16, CX_MAX_TRANSPOSED_ROWS = 4 };

enum { CX_INNER_BLOCKS = 16 }; // That an inner product takes at once.

typedef enum {
  CX_CHAIN_SET,      // c = chain
  CX_CHAIN_ADD,      // c += chain
  CX_CHAIN_SUBTRACT, // c -= chain
} cx_chain_mode;

typedef enum {
  CX_CHAINS_PLAIN,
  CX_CHAINS_LANEWISE,   // Each column has its own a: j is added to its offset.
  CX_CHAINS_TRANSPOSED, // a is a[a_rows[i] + k]. b is b[j * b_stride + k], and may be narrow.
} cx_chains_kind;

// Memory that will be needed soon. A kernel prefetches a row of it now and then, and counts the rows down.
typedef struct {
  uintptr_t row;
  int64_t rows, row_bytes, stride_bytes;
} cx_lookahead;

// A factor for each column of a b of i8. Each product is rounded to `dtype`, which is f32 or bf16.
typedef struct {
  const void *items; // As f32. NULL if there are none.
  cx_dtype dtype;
} cx_scales;

// A sum for each row i and column j, over up to a group of k, with one chain of multiply-adds for each block:
//
//   c[c_rows[i] + j]  <-  a[a_rows[i] + a_depths[k]] * b[j / panel * b_panel_stride + k * b_stride + j % panel]

typedef struct {
  const void *a, *b;
  void *c;
  const int64_t *a_rows, *a_depths, *c_rows;
  int64_t rows, columns, depth;
  int64_t panel; // A whole number of vectors, up to the kernels' limit.
  int64_t b_stride, b_panel_stride;
  cx_chains_kind kind;
  cx_chain_mode mode;
  bool is_a_dense;         // Each of a_depths is one more than the last.
  bool is_b_close;         // It stays in the level 2 cache from call to call.
  cx_lookahead *lookahead; // May be NULL.
  // These matter only to streams and transposed chains.
  cx_dtype b_dtype;
  cx_scales scales;
} cx_chains;

// A copy between two strided matrices, which widens f16, bf16 and i8.
typedef struct {
  void *to;
  const void *from;
  cx_dtype from_dtype;
  int64_t sizes[2], to_strides[2], from_strides[2];
  int64_t ahead; // A copy that transposes prefetches the source this many elements on.
} cx_matrix_copy;

typedef struct {
  int lanes;                     // Elements in a vector.
  int vectors, lanewise_vectors; // The most in a panel.
  bool prefers_panels;           // It is faster on a packed b, wherever b lies.
  bool outruns_level_3;          // It wants b in level 2, of which CPUs with such vectors have 1 MiB or more.
  void (*multiply)(const cx_chains *chains);
  // The same for a large b that is not packed, and may be narrow. It knows one block, plain chains and CX_CHAIN_SET.
  void (*stream)(const cx_chains *chains);
  // The sum of each of CX_INNER_BLOCKS whole blocks of two dense vectors.
  void (*sum_blocks)(const void *a, const void *b, void *sums);
  void (*copy)(const cx_matrix_copy *copy);
  // Scales the columns of a panel that was packed from i8.
  void (*scale)(void *panel, int64_t depth, int64_t stride, int64_t columns, cx_scales scales);
  // to[j] = from[j] + from[step + j] + from[2 * step + j]..., from the left. `to` may be the first term.
  void (*fold)(void *to, const void *from, int64_t step, int64_t terms, int64_t count);
  // to[j] += from[j], or -=.
  void (*add)(void *to, const void *from, int64_t count, bool subtracts);
} cx_product_kernels;

CX_ISA_DECLARE(const cx_product_kernels, cx_product_f32);
CX_ISA_DECLARE(const cx_product_kernels, cx_product_f64);
CX_ISA_DECLARE(const cx_product_kernels, cx_product_c64);
CX_ISA_DECLARE(const cx_product_kernels, cx_product_c128);
CX_ISA_DECLARE(const cx_product_kernels, cx_product_i32);
CX_ISA_DECLARE(const cx_product_kernels, cx_product_i64);

#endif
