// The microkernel: a tile of chains stays in registers while k runs. Each step loads a few vectors of b, and
// broadcasts one element of a for each row. Since a is read through offset tables, a strided matrix or the windows of
// a convolution need no packing. One function is written, and the compiler makes a copy for each shape of tile.
#ifndef CX_BACKEND_CPU_PRODUCT_KERNELS_MULTIPLY_H
#define CX_BACKEND_CPU_PRODUCT_KERNELS_MULTIPLY_H

#include "backend/cpu/product/kernels/source.h"

enum {
  MAX_VECTORS = IS_FLOAT && REGISTERS == 32 ? 4 : 2,
  MAX_LANEWISE_VECTORS = IS_FLOAT ? 2 : 1,
  OUTRUNS_LEVEL_3 = IS_FLOAT && LANES == 16, // So does f64, but its tiles would be too narrow to gain.
  MAX_HEIGHT = 8,                            // Each row takes a general register too.
  STEPS_PER_PREFETCH = 32,
  UNROLLED_STEPS = 4,
  PIECES_OF_BLOCK = 64,
};

// Known at compile time.
typedef struct {
  int vectors;
  bool is_ragged; // The last vector is a part.
  bool is_lanewise;
} panel_kind;

// The columns of one panel.
typedef struct {
  const element *a, *b;
  element *c;
  int64_t last_lanes; // Of its last vector.
  part last;
} panel_start;

INLINED vector load_in_panel(const element *row, int64_t v, panel_kind kind, part last) {
  return kind.is_ragged && v == kind.vectors - 1 ? load_part(row + v * LANES, last) : load(row + v * LANES);
}

INLINED void store_in_panel(element *row, int64_t v, vector value, panel_kind kind, part last) {
  if (kind.is_ragged && v == kind.vectors - 1)
    store_part(row + v * LANES, value, last);
  else
    store(row + v * LANES, value);
}

INLINED void prefetch_row(cx_lookahead *ahead) {
  for (int64_t i = 0; i < ahead->row_bytes; i += CX_ALIGNMENT) prefetch(ahead->row + i);
  ahead->row += ahead->stride_bytes;
  ahead->rows--;
}

#define EACH_SUM(i, v) UNROLLED for (int i = 0; i < height; i++) UNROLLED for (int64_t v = 0; v < kind.vectors; v++)

typedef vector tile_sums[MAX_HEIGHT][MAX_VECTORS];

// With few registers a step is short, and counting takes a good share of the instructions. So the largest tile takes
// several steps at a time.
INLINED bool unrolls(panel_kind kind, int height) {
  return HAS_FMA_IN_PLACE && !kind.is_lanewise && height * kind.vectors == REGISTERS * 3 / 4;
}

INLINED void take_step_of_tile(const element *const *a, int64_t offset, const element *b, part last, panel_kind kind,
                               int height, tile_sums sums) {
  vector right[MAX_VECTORS];
  UNROLLED for (int v = 0; v < kind.vectors; v++) right[v] = load_in_panel(b, v, kind, last);
  EACH_SUM(i, v) {
    vector left = kind.is_lanewise ? load_in_panel(a[i] + offset, v, kind, last) : splat(a[i][offset]);
    sums[i][v] = unrolls(kind, height) ? multiply_add_in_place(left, right[v], sums[i][v])
                                       : multiply_add(left, right[v], sums[i][v]);
  }
}

INLINED void run_chains(const cx_chains *chains, panel_start at, panel_kind kind, const element *const *a, int height,
                        tile_sums sums) {
  const element *b = at.b;
  int64_t b_stride = chains->b_stride, width = (int64_t)kind.vectors * LANES;
  // A b that is not packed needs one instruction for each stream of loads, whose stride the prefetcher can learn.
  bool is_unrolled = unrolls(kind, height) && b_stride == width;
  for (const int64_t *k = chains->a_depths, *end = k + chains->depth; k < end;) {
    const int64_t *pause = end;
    if (chains->lookahead && chains->lookahead->rows) {
      prefetch_row(chains->lookahead);
      pause = k + cx_min(end - k, STEPS_PER_PREFETCH);
    }
    int64_t rounds = is_unrolled ? (pause - k) / UNROLLED_STEPS : 0;
    if (is_unrolled && chains->is_a_dense) {
      ROLLED for (int64_t offset = *k, stop = offset + rounds * UNROLLED_STEPS; offset < stop;
                  offset += UNROLLED_STEPS) {
        __asm__("" : "+r"(offset)); // One index serves all rows.
        UNROLLED for (int n = 0; n < UNROLLED_STEPS; n++, b += width)
            take_step_of_tile(a, offset + n, b, at.last, kind, height, sums);
      }
      k += rounds * UNROLLED_STEPS;
    } else {
      ROLLED for (const int64_t *stop = k + rounds * UNROLLED_STEPS; k < stop; k += UNROLLED_STEPS) {
        UNROLLED for (int n = 0; n < UNROLLED_STEPS; n++, b += width)
            take_step_of_tile(a, k[n], b, at.last, kind, height, sums);
      }
    }
    ROLLED for (; k < pause; b += b_stride) take_step_of_tile(a, *k++, b, at.last, kind, height, sums);
  }
}

INLINED void multiply_tile(const cx_chains *chains, panel_start at, panel_kind kind, int64_t row, int height) {
  const int64_t *c_rows = chains->c_rows + row;
  const element *a[MAX_HEIGHT] = {0};
  tile_sums sums;
  UNROLLED for (int i = 0; i < height; i++) a[i] = at.a + chains->a_rows[row + i];
  bool combines = chains->mode != CX_CHAIN_SET;
  if (combines) EACH_SUM(i, v) __builtin_prefetch(at.c + c_rows[i] + v * LANES, 1);
  EACH_SUM(i, v) sums[i][v] = (vector){0};
  run_chains(chains, at, kind, a, height, sums);

  if (combines) {
    vector sign = splat_scalar(chains->mode == CX_CHAIN_ADD ? 1 : (scalar)-1);
    EACH_SUM(i, v)
    sums[i][v] = multiply_add_scalars(sums[i][v], sign, load_in_panel(at.c + c_rows[i], v, kind, at.last));
  }
  UNROLLED for (int i = 0; i < height; i++) {
    element *c = at.c + c_rows[i];
    UNROLLED for (int v = 0; v < kind.vectors; v++) store_in_panel(c, v, sums[i][v], kind, at.last);
  }
}

// The tallest tiles that leave a quarter of the registers for operands, then shorter ones for the rows that remain.
INLINED void multiply_panel(const cx_chains *chains, panel_start at, panel_kind kind) {
  int height = (int)cx_min(REGISTERS * 3 / 4 / kind.vectors, IS_FLOAT ? MAX_HEIGHT : 4);
  int64_t row = 0, rows = chains->rows;
  // Two tiles of four rows are faster than one of six and one of two.
  for (; row + height <= rows && (height != 6 || rows - row != 8); row += height)
    multiply_tile(chains, at, kind, row, height);
  for (; height > 4 && row + 4 <= rows; row += 4) multiply_tile(chains, at, kind, row, 4);
  for (; IS_FLOAT && row + 2 <= rows; row += 2) multiply_tile(chains, at, kind, row, 2);
  for (; row < rows; row++) multiply_tile(chains, at, kind, row, 1);
}

typedef void panel_fn(const cx_chains *chains, const element *b, int64_t column, int64_t last_lanes);

#define DEFINE_PANEL(name, ...)                                                                                        \
  static void name(const cx_chains *chains, const element *b, int64_t column, int64_t last_lanes) {                    \
    const panel_kind kind = {__VA_ARGS__};                                                                             \
    const element *a = (const element *)chains->a + (kind.is_lanewise ? column : 0);                                   \
    panel_start at = {a, b, (element *)chains->c + column, last_lanes, first_lanes(last_lanes)};                       \
    if (kind.vectors <= (kind.is_lanewise ? MAX_LANEWISE_VECTORS : MAX_VECTORS)) multiply_panel(chains, at, kind);     \
  }

DEFINE_PANEL(plain_part, 1, true)
DEFINE_PANEL(plain_1, 1, false)
DEFINE_PANEL(plain_2, 2, PARTS_ARE_FREE)
DEFINE_PANEL(plain_3, 3, PARTS_ARE_FREE)
DEFINE_PANEL(plain_4, 4, PARTS_ARE_FREE)
DEFINE_PANEL(lanewise_part, 1, true, .is_lanewise = true)
DEFINE_PANEL(lanewise_1, 1, false, .is_lanewise = true)
DEFINE_PANEL(lanewise_2, 2, PARTS_ARE_FREE, .is_lanewise = true)

// Takes one block, of the panel that starts at `column`.
INLINED void multiply_block(const cx_chains *chains, const element *b, int64_t column) {
  // By the number of vectors. A lone part comes first.
  static panel_fn *const panels[][5] = {
      [CX_CHAINS_PLAIN] = {plain_part, PARTS_ARE_FREE ? plain_part : plain_1, plain_2, plain_3, plain_4},
      [CX_CHAINS_LANEWISE] = {lanewise_part, PARTS_ARE_FREE ? lanewise_part : lanewise_1, lanewise_2},
  };
  panel_fn *const *by_vectors = panels[chains->kind];
  int64_t width = cx_min(chains->panel, chains->columns - column), whole = width / LANES, rest = width % LANES;
  if (PARTS_ARE_FREE && rest) {
    by_vectors[whole + 1](chains, b, column, rest);
    return;
  }
  if (whole) by_vectors[whole](chains, b, column, LANES);
  if (rest) by_vectors[0](chains, b + whole * LANES, column + whole * LANES, rest);
}

// The block that the next call takes, if b is packed. A group of such blocks may exceed the level 2 cache.
static cx_lookahead next_block(const cx_chains *chains, const element *b) {
  int64_t bytes = CX_BLOCK_DEPTH * chains->panel * (int64_t)sizeof(element), piece = bytes / PIECES_OF_BLOCK;
  bool is_packed = chains->b_stride == chains->panel && chains->columns > chains->panel;
  bool outruns_hardware = MAX_VECTORS * CX_VECTOR_BYTES > CX_ALIGNMENT; // It fetches a line for each step in time.
  bool prefetches = is_packed && outruns_hardware && !chains->is_b_close;
  return (cx_lookahead){(uintptr_t)b + bytes, prefetches ? PIECES_OF_BLOCK : 0, piece, piece};
}

// The rows of c that a panel reaches. They are taken to be evenly spaced, which costs only time if they are not.
static cx_lookahead results_of(const cx_chains *chains, const element *c, int64_t columns) {
  int64_t size = sizeof(element), stride = chains->c_rows[chains->rows > 1] - chains->c_rows[0];
  return (cx_lookahead){(uintptr_t)(c + chains->c_rows[0]), chains->rows, columns * size, stride * size};
}

// Takes several blocks of one panel. Their sums gather in the level 1 cache, so c is visited once.
static void multiply_group(const cx_chains *chains, const element *b, int64_t column) {
  vector sums[CX_STRIP_ROWS][MAX_VECTORS];
  int64_t sum_rows[CX_STRIP_ROWS];
  for (int64_t i = 0; i < chains->rows; i++) sum_rows[i] = i * MAX_VECTORS * LANES;
  cx_chains block = *chains;
  block.a = (const element *)chains->a + (chains->kind == CX_CHAINS_LANEWISE ? column : 0);
  block.c = sums;
  block.c_rows = sum_rows;
  block.columns = cx_min(chains->panel, chains->columns - column);
  element *c = (element *)chains->c + column;
  for (int64_t k = 0; k < chains->depth; k += CX_BLOCK_DEPTH, b += CX_BLOCK_DEPTH * chains->b_stride) {
    cx_lookahead ahead = next_block(chains, b);
    if (k + CX_BLOCK_DEPTH >= chains->depth) { // A burst of prefetches stalls, so it is only the second choice.
      cx_lookahead results = results_of(chains, c, block.columns);
      while (ahead.rows && results.rows) prefetch_row(&results);
      if (results.rows) ahead = results;
    }
    block.lookahead = ahead.rows ? &ahead : chains->lookahead;
    block.a_depths = chains->a_depths + k;
    block.depth = cx_min(CX_BLOCK_DEPTH, chains->depth - k);
    block.mode = k ? CX_CHAIN_ADD : CX_CHAIN_SET;
    multiply_block(&block, b, 0);
  }
  for (int64_t i = 0; i < chains->rows; i++)
    for (int64_t j = 0; j < block.columns; j += LANES)
      settle(c + chains->c_rows[i] + j, sums[i][j / LANES], block.columns - j, chains->mode);
}

static void multiply_panels(const cx_chains *chains) {
  const element *b = chains->b;
  for (int64_t column = 0; column < chains->columns; column += chains->panel, b += chains->b_panel_stride) {
    if (chains->depth > CX_BLOCK_DEPTH)
      multiply_group(chains, b, column);
    else
      multiply_block(chains, b, column);
  }
}

#endif
