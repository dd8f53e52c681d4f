// Every dot and convolution is brought to one form, a contraction:
//
//   c[batch, row, column] = sum over k of a[batch, row, k] * b[batch, k, column]
//
// where each of the four indices is an axis. A plan says how to cut it up. No choice in a plan changes a bit of the
// result, since every path keeps the order of docs/products.md.
#ifndef CX_BACKEND_CPU_PRODUCT_PLAN_H
#define CX_BACKEND_CPU_PRODUCT_PLAN_H

#include "backend/cpu/product/direct/filter.h"
#include "backend/cpu/product/padding.h"
#include "backend/cpu/routine.h"

typedef struct {
  cx_axis batch, rows, columns, depth;
  cx_dtype dtypes[CX_ROLE_COUNT];
  int64_t origins[CX_ROLE_COUNT]; // The offset of index zero in each tensor.
  cx_padding padding;             // If there is any, a's strides and origin refer to the padded tensor.
  bool subtracts;                 // c -= the sum.
  bool has_scales;                // b is i8, and is multiplied by scales that are the same for all k.
  bool is_steady[2];              // a or b stays the same for many calls.
} cx_contraction;

typedef enum {
  CX_PATH_TILES,  // A task sums a tile over the whole depth.
  CX_PATH_SMALL,  // A task runs through a batch of small matrices, with one call of a kernel for each.
  CX_PATH_DEEP,   // A task sums a tile over one group, and a second job adds the groups.
  CX_PATH_INNER,  // The same for a handful of results, with a block in each lane of a vector.
  CX_PATH_DIRECT, // A task sums all the features of some positions: see direct/direct.h.
} cx_product_path;

// The buffers of one worker.
typedef enum {
  CX_BUFFER_A,      // A strip, packed.
  CX_BUFFER_B,      // The panels of a pass, packed.
  CX_BUFFER_SCALES, // Those of a tile's columns.
  CX_BUFFER_PADDED, // The range of the padded input that a tile reaches in one group.
  CX_BUFFER_CHAINS, // A tile's sums over a block, while b streams.
  CX_BUFFER_GROUP,  // A tile's sums over a group, if that takes several passes.
  CX_BUFFER_TOTAL,  // A tile's sums, when they cannot be formed in c.
  CX_BUFFER_COUNT
} cx_product_buffer;

typedef struct {
  cx_contraction form;     // Turned so that the columns are the axis that suits vectors best.
  cx_contraction unpacked; // Where b comes from, if it is prepacked.
  const cx_product_kernels *kernels;
  int64_t element_size;
  bool swaps;       // a is the second operand, and b the first.
  bool is_lanewise; // The columns came from the batch or the rows, so they have a stride in a too.

  cx_product_path path;
  const cx_filter_kernel *filter; // Of a direct plan, whose path may also be the deep one. Else NULL.
  cx_chains_kind kind;
  bool packs_a, packs_b, streams_b, buffers_c;
  bool packs_a_by_rows;            // Otherwise each k has a column of the strip.
  bool is_b_prepacked;             // It comes as panels, each over the whole depth, entry after entry.
  bool shares_b;                   // A first job prepacks it. Otherwise the caller has.
  bool is_b_far;                   // It is not expected in the cache.
  bool keeps_b_close;              // A tile is so narrow that its panels of b stay in the level 2 cache.
  bool prefetches_a, prefetches_b; // The next strip, and the next block.
  bool pads_at_once;               // Tasks would pad the same parts over and over, so a first job pads the whole input.
  int64_t pass_depth;              // What a kernel takes at once: a block or a group.
  int64_t panel;                   // The columns of a register tile.
  int64_t tile_entries, tile_rows, tile_columns; // A task takes a tile in each of some entries of the batch.
  int64_t chains_stride, packed_a_stride; // Odd numbers of lines, so that the rows spread over the sets of a cache.
  int64_t row_tiles, column_tiles, tiles, groups;
  int workers;

  // The scratch memory, in bytes: the padded input or the shared b, the sums of each group, then the buffers of each
  // worker.
  int64_t group_sums_at, workers_at, worker_bytes, buffers_at[CX_BUFFER_COUNT], scratch_bytes;
} cx_product_plan;

// The most elements in a buffer. What one block uses is sized for a level 2 cache of 512 KiB or more.
enum {
  CX_MAX_PACKED_A = CX_STRIP_ROWS * CX_BLOCK_DEPTH, // Of a lane-wise product.
  CX_MAX_PACKED_B_BYTES = 256 * 1024,               // Of one block.
  CX_MAX_TILE_SUMS = 64 * 1024,
  CX_MAX_GROUP_SUMS = 256 * 1024,
};

enum { CX_FAR_BYTES = 1024 * 1024 }; // An operand that is larger may well come from memory.

// For one worker's panels of b. Several blocks at once no longer fit the cache, so they may as well be twice as wide.
static inline int64_t cx_most_packed_bytes(int64_t depth) {
  int64_t blocks = cx_ceil_div(cx_min(depth, CX_GROUP_DEPTH), CX_BLOCK_DEPTH);
  return (blocks > 1 ? 2 * blocks : 1) * CX_MAX_PACKED_B_BYTES;
}

static inline int64_t cx_prepacked_bytes(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  int64_t step = form->batch.size * cx_round_up(form->columns.size, plan->panel) * plan->element_size;
  return cx_saturating_mul(step, form->depth.size);
}

// Empties the axes and the padding, for a caller that goes on to fill them.
void cx_contraction_start(cx_contraction *form, cx_dtype a, cx_dtype b, cx_dtype c);
// The multiplications and additions.
int64_t cx_contraction_cost(const cx_contraction *form);

// Completes a plan whose `form` is filled in. It allocates nothing.
void cx_product_plan_make(cx_product_plan *plan, cx_isa isa, int threads);
// The part of that which turns the form. Gives an estimate of the cycles that the product takes.
double cx_product_plan_turn(cx_product_plan *plan);
// A few rows use each element of b so little that it is transposed on its way to the FMA, and never stored.
bool cx_transposes_in_registers(const cx_contraction *form, const cx_axis *rows, const cx_axis *columns, cx_role b);

#endif
