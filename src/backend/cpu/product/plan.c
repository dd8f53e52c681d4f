// Decides what is packed, how large a tile is, how tasks share the work, and where the buffers lie.
#include "backend/cpu/product/plan.h"

#include <stdlib.h>

enum {
  WORKER_CYCLES = 20 * 1000, // Less work does not pay for a second thread.
  TASKS_PER_WORKER = 8,      // With this many, an uneven share costs little.
  FEW_ROWS = 16,             // With no more, packing b costs more than it saves.
  MANY_ROWS = 4 * CX_STRIP_ROWS,
  MANY_COLUMNS = 128,
  MAX_TILE_ROWS = 11 * CX_STRIP_ROWS,
  NEAR_STRIDE_BYTES = 1024, // Rows that lie no further apart spread over the sets of a cache.
  PAGE_BYTES = 4096,
  CACHED_BYTES = 256 * 1024,         // An operand that is larger is not expected in the level 2 cache.
  UNCACHED_BYTES = 16 * 1024 * 1024, // Nor is one of this size in any other.
  CLOSE_BYTES = 512 * 1024,          // Half of a large level 2 cache.
  FEW_STREAMS = 8,
  MIN_STREAMED_DEPTH = 32,
  STREAMED_SUMS_BYTES = 96 * 1024, // Enough for long streams, also with many rows.
  MAX_INNER_RESULTS = 3,
  MAX_PADDED_COPIES = 3,
};

static const cx_product_kernels *const kernels_by_dtype[CX_DTYPE_COUNT][CX_ISA_COUNT] = {
    [CX_F32] = CX_ISA_TABLE(cx_product_f32), [CX_F64] = CX_ISA_TABLE(cx_product_f64),
    [CX_C64] = CX_ISA_TABLE(cx_product_c64), [CX_C128] = CX_ISA_TABLE(cx_product_c128),
    [CX_I32] = CX_ISA_TABLE(cx_product_i32), [CX_I64] = CX_ISA_TABLE(cx_product_i64),
};

void cx_contraction_start(cx_contraction *form, cx_dtype a, cx_dtype b, cx_dtype c) {
  cx_axis_clear(&form->batch);
  cx_axis_clear(&form->rows);
  cx_axis_clear(&form->columns);
  cx_axis_clear(&form->depth);
  form->dtypes[CX_A] = a;
  form->dtypes[CX_B] = b;
  form->dtypes[CX_C] = c;
  memset(form->origins, 0, sizeof form->origins);
  form->padding.rank = 0;
  form->subtracts = form->has_scales = form->is_steady[CX_A] = form->is_steady[CX_B] = false;
}

static int64_t result_count(const cx_contraction *form) {
  return form->batch.size * form->rows.size * form->columns.size;
}

int64_t cx_contraction_cost(const cx_contraction *form) {
  return cx_saturating_mul(result_count(form), 2 * cx_max(form->depth.size, 1));
}

static int64_t depth_of_pass(const cx_product_plan *plan) {
  return cx_max(cx_min(plan->form.depth.size, plan->pass_depth), 1);
}

// The size of the fewest even pieces, each a multiple of `unit` and at most about `limit`, that cover `size`.
static int64_t even_piece(int64_t size, int64_t limit, int64_t unit) {
  int64_t units = cx_ceil_div(size, unit), pieces = cx_ceil_div(units, cx_max(limit / unit, 1));
  return cx_ceil_div(units, pieces) * unit;
}

static bool must_widen(const cx_contraction *form, cx_role role) {
  return form->dtypes[role] != form->dtypes[CX_C] && !(role == CX_A && form->padding.rank);
}

static int64_t step_bytes(const cx_product_plan *plan, cx_role role) {
  return llabs(cx_axis_stride(&plan->form.depth, role)) * plan->element_size;
}

// Whether a matrix of this many rows or columns, over the whole depth, is likely to come from afar.
static bool is_large(const cx_product_plan *plan, const cx_axis *axis) {
  return cx_saturating_mul(axis->size * plan->element_size, plan->form.depth.size) > CACHED_BYTES;
}

// Whether all the rows or columns fall into the same sets of the level 1 cache.
static bool shares_sets(const cx_contraction *form, const cx_axis *axis, cx_role role) {
  return cx_axis_stride(axis, role) * cx_dtype_size(form->dtypes[role]) % PAGE_BYTES == 0;
}

// The kernels read a in place, unless each step would touch a cache line of its own and use little of it.
static bool should_pack_a(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  if (must_widen(form, CX_A)) return true;
  if (plan->kind == CX_CHAINS_TRANSPOSED)
    return !cx_axis_is_contiguous(&form->depth, CX_A) || (form->rows.size > 1 && shares_sets(form, &form->rows, CX_A));
  if (plan->is_lanewise) return !cx_axis_is_contiguous(&form->columns, CX_A);
  return step_bytes(plan, CX_A) > NEAR_STRIDE_BYTES / 4 && form->depth.size > 32 && form->rows.size > 4 &&
         form->columns.size > plan->kernels->lanes;
}

// A tile reads rows as a few streams, but takes only a part of each line of a column. So a strip is transposed as it
// is packed, unless few panels use it.
static bool should_pack_a_by_rows(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  if (plan->kind == CX_CHAINS_TRANSPOSED || cx_axis_stride(&form->depth, CX_A) == 1) return true;
  return form->columns.size >= MANY_COLUMNS;
}

static bool has_rows_of_b(const cx_contraction *form) {
  return cx_axis_is_contiguous(&form->columns, CX_B) && cx_axis_is_linear(&form->depth, CX_B);
}

// A lone row has too few chains for a register tile, wherever b is.
static bool should_stream_b(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  return form->rows.size <= CX_MAX_STREAMED_ROWS && !plan->is_lanewise && has_rows_of_b(form) &&
         form->columns.size > plan->panel && form->depth.size >= MIN_STREAMED_DEPTH &&
         (plan->is_b_far || is_large(plan, &form->columns) || form->rows.size == 1);
}

// The further apart the rows of b lie, the fewer uses it takes to pay for packing them.
static bool should_pack_b(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  if (must_widen(form, CX_B) || !has_rows_of_b(form)) return true;
  int64_t step = step_bytes(plan, CX_B);
  if (form->rows.size <= FEW_ROWS || form->depth.size <= 8) return false;
  bool has_panels = form->columns.size > plan->panel && !plan->is_lanewise;
  if (plan->kernels->prefers_panels && has_panels && form->rows.size > 2L * CX_STRIP_ROWS) return true;
  return step > NEAR_STRIDE_BYTES && (step >= PAGE_BYTES || form->rows.size > MAX_TILE_ROWS / 2);
}

static cx_chains_kind choose_kind(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  if (plan->is_lanewise) return CX_CHAINS_LANEWISE;
  return cx_transposes_in_registers(form, &form->rows, &form->columns, CX_B) ? CX_CHAINS_TRANSPOSED : CX_CHAINS_PLAIN;
}

// Whole groups visit c least, and read a in long runs. But if few rows use a large b, long runs of that matter more.
static bool passes_by_groups(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  if (plan->is_lanewise || plan->streams_b) return false;
  return plan->kind == CX_CHAINS_TRANSPOSED || plan->is_b_prepacked || form->rows.size > MANY_ROWS ||
         !is_large(plan, &form->columns);
}

static bool repeats_b(const cx_axis *axis) {
  for (int i = 0; axis->size > 1 && i < axis->rank; i++)
    if (!axis->dims[i].strides[CX_B]) return true;
  return false;
}

static bool may_prepack_b(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  if (plan->is_lanewise || form->has_scales || !form->depth.size || form->columns.size <= MAX_INNER_RESULTS)
    return false;
  return !repeats_b(&form->batch) && !repeats_b(&form->columns) && !repeats_b(&form->depth);
}

// What would be packed in any case gains from being packed once, and so does a small b whose panels are scattered. A
// large one that is narrow, or could be read in place, is not worth a copy.
static bool should_prepack_b(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  if (!form->is_steady[CX_B] || !may_prepack_b(plan)) return false;
  if (plan->is_b_far) return plan->packs_b && !must_widen(form, CX_B);
  if (plan->streams_b) return form->rows.size > 1;
  return plan->packs_b || plan->kind == CX_CHAINS_TRANSPOSED || form->columns.size > plan->panel;
}

// Of all entries, as it is stored.
static int64_t bytes_of_b(const cx_contraction *form) {
  return cx_saturating_mul(form->batch.size * form->columns.size * cx_dtype_size(form->dtypes[CX_B]), form->depth.size);
}

// Narrow tiles go over a more often, which is cheap only if a is read in place.
static bool should_keep_b_close(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  return plan->kernels->outruns_level_3 && plan->is_b_far && form->depth.size > CX_BLOCK_DEPTH &&
         form->rows.size > MANY_ROWS && !plan->is_lanewise && !plan->packs_a && !form->padding.rank;
}

// Workers that share one packed b can take small tiles, and so finish together. It needs no more memory than their own.
static bool should_share_b(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  if (plan->workers == 1 || !plan->packs_b || !may_prepack_b(plan) || form->padding.rank) return false;
  return form->rows.size > (int64_t)MANY_ROWS * plan->workers && form->depth.size > CX_BLOCK_DEPTH &&
         form->depth.size <= (int64_t)CX_GROUP_DEPTH * plan->workers && plan->is_b_far &&
         cx_prepacked_bytes(plan) <= cx_most_packed_bytes(form->depth.size) * plan->workers;
}

// Transposed columns are streams. Memory serves a few best, and a set of the cache holds only a few.
static void choose_kernel(cx_product_plan *plan, cx_chains_kind kind) {
  const cx_contraction *form = &plan->form;
  int64_t lanes = plan->kernels->lanes;
  bool wants_few_streams =
      (bytes_of_b(form) > UNCACHED_BYTES || shares_sets(form, &form->columns, CX_B)) && !must_widen(form, CX_B);
  const int vectors[] = {[CX_CHAINS_PLAIN] = plan->kernels->vectors,
                         [CX_CHAINS_LANEWISE] = plan->kernels->lanewise_vectors,
                         [CX_CHAINS_TRANSPOSED] = wants_few_streams && lanes >= FEW_STREAMS ? 1 : 2};
  plan->kind = kind;
  plan->panel = even_piece(plan->form.columns.size, vectors[kind] * lanes, lanes);
  plan->packs_a = should_pack_a(plan);
  plan->packs_a_by_rows = should_pack_a_by_rows(plan);
}

// Many panels of several blocks each. A strip of a fills much of the level 2 cache.
static bool has_long_passes(const cx_product_plan *plan) {
  return (plan->packs_b || plan->is_b_prepacked) && plan->is_b_far && depth_of_pass(plan) > CX_BLOCK_DEPTH &&
         !plan->buffers_c;
}

static void restride_b(cx_axis *axis, int64_t stride) {
  for (cx_axis_dim *dim = axis->dims; dim < axis->dims + axis->rank; stride *= dim++->size) dim->strides[CX_B] = stride;
}

// From here on b is the packed copy, which is read in place. Its strides hold for the first column of each panel.
static void prepack_b(cx_product_plan *plan) {
  cx_contraction *form = &plan->form;
  plan->unpacked = *form;
  plan->packs_b = plan->streams_b = false;
  choose_kernel(plan, CX_CHAINS_PLAIN);
  form->dtypes[CX_B] = form->dtypes[CX_C];
  form->origins[CX_B] = 0;
  restride_b(&form->depth, plan->panel);
  restride_b(&form->columns, form->depth.size);
  restride_b(&form->batch, form->depth.size * cx_round_up(form->columns.size, plan->panel));
}

static void choose_access(cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  plan->is_b_far = bytes_of_b(form) > CX_FAR_BYTES;
  choose_kernel(plan, choose_kind(plan));
  plan->streams_b = should_stream_b(plan);
  plan->packs_b = plan->kind != CX_CHAINS_TRANSPOSED && !plan->streams_b && should_pack_b(plan);
  bool is_b_kept = should_prepack_b(plan);
  plan->keeps_b_close = should_keep_b_close(plan);
  plan->shares_b = !is_b_kept && !plan->keeps_b_close && should_share_b(plan);
  plan->is_b_prepacked = is_b_kept || plan->shares_b;
  if (plan->is_b_prepacked) prepack_b(plan);
  plan->pass_depth = passes_by_groups(plan) ? CX_GROUP_DEPTH : CX_BLOCK_DEPTH;
  bool is_one_pass = form->depth.size <= plan->pass_depth && !plan->streams_b;
  plan->buffers_c = !cx_axis_is_contiguous(&form->columns, CX_C) || (form->subtracts && !is_one_pass);
  plan->prefetches_a =
      !plan->is_lanewise && !form->padding.rank && is_large(plan, &form->rows) && !has_long_passes(plan);
  plan->prefetches_b =
      is_large(plan, &form->columns) && form->rows.size > FEW_ROWS && plan->pass_depth == CX_BLOCK_DEPTH;
}

static void count_tiles(cx_product_plan *plan) {
  plan->row_tiles = cx_ceil_div(plan->form.rows.size, plan->tile_rows);
  plan->column_tiles = cx_ceil_div(plan->form.columns.size, plan->tile_columns);
  plan->tiles = cx_ceil_div(plan->form.batch.size, plan->tile_entries) * plan->row_tiles * plan->column_tiles;
}

static bool buffers_groups(const cx_product_plan *plan) {
  return plan->groups > 1 && plan->pass_depth < CX_GROUP_DEPTH;
}

// The largest tiles that the caches and the buffers allow.
static void choose_tiles(cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  int64_t size = plan->element_size, rows = form->rows.size;
  int64_t block = cx_max(cx_min(form->depth.size, CX_BLOCK_DEPTH), 1);
  int64_t max_columns = CX_MAX_PACKED_B_BYTES / size / cx_max(block, 64);
  if (has_long_passes(plan))
    max_columns = cx_most_packed_bytes(CX_GROUP_DEPTH) / size / CX_GROUP_DEPTH;
  else if (plan->streams_b)
    max_columns = STREAMED_SUMS_BYTES / size / rows;
  else if (plan->kind == CX_CHAINS_TRANSPOSED && plan->groups > 1 && !plan->packs_a)
    max_columns = plan->panel; // Each column is then read from end to end.
  else if (rows <= FEW_ROWS && plan->packs_b && !cx_axis_is_contiguous(&form->columns, CX_B))
    max_columns = cx_min(max_columns, CX_MAX_PACKED_A / block); // Read back at once, from level 1.
  if (plan->keeps_b_close) max_columns = cx_min(max_columns, CLOSE_BYTES / size / depth_of_pass(plan));
  plan->tile_columns = even_piece(form->columns.size, max_columns, plan->panel);

  int64_t max_rows = plan->packs_b || form->depth.size > CX_BLOCK_DEPTH ? MAX_TILE_ROWS : 4 * MAX_TILE_ROWS;
  if (has_long_passes(plan)) max_rows = plan->shares_b ? 2 * CX_STRIP_ROWS : 4 * MAX_TILE_ROWS;
  if (plan->buffers_c || buffers_groups(plan)) max_rows = cx_min(max_rows, CX_MAX_TILE_SUMS / plan->tile_columns);
  if (form->padding.rank)
    while (max_rows > 4 * CX_STRIP_ROWS && cx_axis_reach_bound(&form->rows, CX_A, max_rows) * size > CACHED_BYTES / 2)
      max_rows = max_rows * 3 / 4;
  plan->tile_rows = cx_min(rows, even_piece(rows, max_rows, 8));
  plan->tile_entries = 1;
  count_tiles(plan);
}

static cx_product_path choose_path(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  int64_t results = result_count(form), groups = plan->groups, workers = plan->workers;
  if (results <= MAX_INNER_RESULTS && groups > 1 && form->depth.rank == 1 && !form->padding.rank && !form->has_scales)
    return CX_PATH_INNER;
  bool lacks_tiles = workers > 1 && plan->tiles < 2 * workers;
  bool has_groups = groups >= 3 * workers || (groups > 1 && results <= 4096) || (groups % workers == 0 && groups > 2);
  bool sums_fit = cx_saturating_mul(results, groups) <= cx_max(CX_MAX_GROUP_SUMS, form->depth.size / 4);
  if (lacks_tiles && has_groups && sums_fit) return CX_PATH_DEEP;
  bool is_one_call =
      form->rows.size <= CX_STRIP_ROWS && form->depth.size <= plan->pass_depth && plan->column_tiles == 1;
  bool is_in_place = !plan->packs_a && !plan->packs_b && !plan->streams_b && !plan->buffers_c && !form->padding.rank &&
                     !form->has_scales;
  return is_one_call && is_in_place && (workers == 1 || form->batch.size >= workers) ? CX_PATH_SMALL : CX_PATH_TILES;
}

// Cuts tiles further, until the workers get even shares.
static void share_tiles(cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  int64_t workers = plan->workers, enough = TASKS_PER_WORKER * workers;
  if (plan->tiles == form->batch.size) plan->tile_entries = cx_ceil_div(form->batch.size, enough);
  count_tiles(plan);
  for (;;) {
    int64_t tasks = plan->tiles * (plan->path == CX_PATH_DEEP ? plan->groups : 1);
    int64_t idle = cx_round_up(tasks, workers) - tasks;
    if (plan->path == CX_PATH_SMALL || tasks >= enough || idle * TASKS_PER_WORKER < tasks) return;
    // A cut between rows has b read once more, and a cut between columns has a read once more.
    bool may_cut_rows = plan->tile_rows > FEW_ROWS, may_cut_columns = plan->tile_columns > plan->panel;
    if (may_cut_rows && (!may_cut_columns || 2 * plan->tile_rows >= plan->tile_columns))
      plan->tile_rows = even_piece(form->rows.size, plan->tile_rows - 1, 2);
    else if (may_cut_columns)
      plan->tile_columns = even_piece(form->columns.size, plan->tile_columns - 1,
                                      plan->is_b_prepacked ? plan->panel : plan->kernels->lanes);
    else
      return;
    count_tiles(plan);
  }
}

// The most elements of the padded input that a tile reaches in one group, in whole lines.
static int64_t padded_reach(const cx_product_plan *plan) {
  const cx_contraction *form = &plan->form;
  int64_t reach = cx_axis_reach_bound(&form->rows, CX_A, plan->tile_rows) +
                  cx_axis_reach_bound(&form->columns, CX_A, plan->tile_columns) +
                  cx_axis_reach_bound(&form->depth, CX_A, CX_GROUP_DEPTH);
  return cx_min(reach + 2 * form->padding.dims[0].size, form->padding.size);
}

static int64_t odd_lines(const cx_product_plan *plan, int64_t count) {
  int64_t line = CX_ALIGNMENT / plan->element_size;
  return (cx_ceil_div(count, line) | 1) * line;
}

static void lay_out_scratch(cx_product_plan *plan, int threads) {
  const cx_contraction *form = &plan->form;
  bool is_inner = plan->path == CX_PATH_INNER, sums_groups = is_inner || plan->path == CX_PATH_DEEP;
  int64_t reach = form->padding.rank ? padded_reach(plan) : 0, tile = plan->tile_rows * plan->tile_columns;
  int64_t visits = cx_saturating_mul(form->batch.size * plan->row_tiles * plan->column_tiles, plan->groups);
  plan->pads_at_once = reach && cx_saturating_mul(reach, visits) > MAX_PADDED_COPIES * form->padding.size;

  plan->chains_stride = odd_lines(plan, plan->tile_columns);
  plan->packed_a_stride = odd_lines(plan, depth_of_pass(plan));
  int64_t strip = plan->is_lanewise ? CX_MAX_PACKED_A : CX_STRIP_ROWS * plan->packed_a_stride;
  int64_t counts[CX_BUFFER_COUNT] = {
      [CX_BUFFER_A] = plan->packs_a ? strip : 0,
      [CX_BUFFER_B] = plan->packs_b ? depth_of_pass(plan) * cx_round_up(plan->tile_columns, plan->panel) : 0,
      [CX_BUFFER_SCALES] = form->has_scales ? plan->tile_columns : 0,
      [CX_BUFFER_PADDED] = plan->pads_at_once ? 0 : reach,
      [CX_BUFFER_CHAINS] = plan->streams_b ? plan->tile_rows * plan->chains_stride : 0,
      [CX_BUFFER_GROUP] = (buffers_groups(plan) && !sums_groups) || (form->subtracts && plan->buffers_c) ? tile : 0,
      [CX_BUFFER_TOTAL] = plan->buffers_c && !sums_groups ? tile : 0,
  };
  if (is_inner) counts[CX_BUFFER_A] = counts[CX_BUFFER_B] = (int64_t)CX_INNER_BLOCKS * CX_BLOCK_DEPTH;

  int64_t size = plan->element_size;
  plan->worker_bytes = 0;
  for (int i = 0; i < CX_BUFFER_COUNT; i++) {
    plan->buffers_at[i] = plan->worker_bytes;
    plan->worker_bytes += cx_round_up(counts[i] * size, CX_ALIGNMENT);
  }
  int64_t shared_bytes = plan->pads_at_once ? form->padding.size * size : plan->shares_b ? cx_prepacked_bytes(plan) : 0;
  plan->group_sums_at = cx_round_up(shared_bytes, CX_ALIGNMENT);
  plan->workers_at =
      plan->group_sums_at + (sums_groups ? cx_round_up(plan->groups * result_count(form) * size, CX_ALIGNMENT) : 0);
  // Any worker of the pool may take a task.
  plan->scratch_bytes = plan->workers_at + plan->worker_bytes * (plan->workers > 1 ? threads : 1);
}

void cx_product_plan_make(cx_product_plan *plan, cx_isa isa, int threads) {
  cx_dtype dtype = plan->form.dtypes[CX_C];
  plan->kernels = kernels_by_dtype[dtype][isa];
  plan->element_size = cx_dtype_size(dtype);
  plan->filter = NULL;
  plan->groups = cx_max(cx_ceil_div(plan->form.depth.size, CX_GROUP_DEPTH), 1);
  // Each result is given a little time for an epilogue.
  double cycles = (double)result_count(&plan->form) / 2;
  double shares = (cycles + cx_product_plan_turn(plan)) / WORKER_CYCLES;
  plan->workers = shares >= threads ? threads : (int)shares;
  if (plan->workers < 1) plan->workers = 1;
  choose_access(plan);
  choose_tiles(plan);
  plan->path = choose_path(plan);
  if (plan->path != CX_PATH_INNER) share_tiles(plan);
  lay_out_scratch(plan, threads);
}
