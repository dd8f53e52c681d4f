// From a plan to a program: acquires the kernels, prepares the routines, and cuts each step's work into tasks.
#include "backend/cpu/program.h"

#include "backend/cpu/weights.h"
#include "base/memory.h"
#include "kernel/tile.h"

// In the units of cx_stage_work.
enum {
  LARGEST_TASK = 1 << 24, // Between tasks, a kernel can change tier.
  TASKS_PER_THREAD = 4,
  STEP_COST = 1000, // Of starting one.
  BRIEF_RUN = 1 << 19,
  COMPARISON_COST = 500,
  VECTOR_GRAIN = 64, // Tasks cut the vector axis only at multiples of this, if it is long enough.
  LONG_ROW = 64,     // Of a product's result.
};

typedef struct {
  cx_cpu *cpu;
  cx_cpu_program *program;
  cx_arena *arena, *scratch;
  bool runs_once;
  cx_packer packer;
  int64_t cost;        // Of the whole run.
  bool may_share_work; // Between threads.
  bool has_state;      // A handler may keep some.
} assembler;

static cx_prepare_fn *const routines[CX_OP_COUNT] = {
    [CX_OP_DOT] = cx_prepare_dot,
    [CX_OP_CONVOLUTION] = cx_prepare_convolution,
    [CX_OP_FFT] = cx_prepare_fft,
    [CX_OP_CHOLESKY] = cx_prepare_cholesky,
    [CX_OP_ARGSORT] = cx_prepare_argsort,
    [CX_OP_TRIANGULAR_SOLVE] = cx_prepare_triangular_solve,
    [CX_OP_SCAN] = cx_prepare_scan,
    [CX_OP_LIBRARY_CALL] = cx_prepare_library_call,
    [CX_OP_FOREIGN_CALL] = cx_prepare_foreign_call,
    [CX_OP_NEXT_SEED] = cx_prepare_next_seed,
    [CX_OP_HOST_CALL] = cx_prepare_host_call,
    [CX_OP_PROCESS] = cx_prepare_process,
    [CX_OP_EXCHANGE] = cx_prepare_exchange,
    [CX_OP_SHIFT] = cx_prepare_exchange,
    [CX_OP_POST] = cx_prepare_exchange,
    [CX_OP_COLLECT] = cx_prepare_exchange,
};

static int add_address(assembler *a, const cx_slot *slot, int64_t offset) {
  cx_place place = slot->place;
  if (place.area == CX_IN_CONSTANT) place.index = slot->id;
  place.offset += offset;
  CX_PUSH(a->arena, a->program->places, place);
  return a->program->places.count - 1;
}

static int add_addresses(assembler *a, cx_bindings bindings) {
  CX_EACH (binding, bindings) add_address(a, binding->slot, binding->offset);
  return a->program->places.count - bindings.count;
}

// The graph will not last. Constants that are only read in a packed form have left the table by now.
static void keep_constants(assembler *a, const cx_plan *plan) {
  const void **copies = CX_NEW_ARRAY(a->scratch, const void *, plan->slots.count);
  CX_EACH (place, a->program->places) {
    if (place->area != CX_IN_CONSTANT || place->index == CX_KEPT_CONSTANT) continue;
    const cx_slot *slot = plan->slots.items[place->index];
    if (!copies[slot->id])
      copies[slot->id] = memcpy(cx_arena_take_aligned(a->arena, slot->bytes), place->data, slot->bytes);
    place->data = copies[slot->id];
  }
}

static cx_cpu_stage assemble_stage(assembler *a, const cx_stage *stage, const cx_kernel *kernel) {
  cx_cpu_program *program = a->program;
  CX_PUSH(a->arena, program->runners, NULL);
  cx_runner **runner = &program->runners.items[program->runners.count - 1];
  cx_raise_on_failure(cx_runner_acquire(a->cpu->tiers, kernel, a->runs_once, runner));
  program->runner_bytes = cx_max(program->runner_bytes, cx_runner_scratch_bytes(*runner));
  program->widest_stage = (int)cx_max(program->widest_stage, stage->bindings.count);
  a->cost = cx_saturating_add(a->cost, cx_stage_work(stage));
  return (cx_cpu_stage){*runner,
                        kernel->outer_count,
                        kernel->vector_axis,
                        CX_CLONE(a->arena, kernel->extents, kernel->outer_count),
                        add_addresses(a, stage->bindings),
                        stage->bindings.count};
}

static const cx_cpu_stage *only_stage(assembler *a, const cx_step *from, const cx_kernel *kernel) {
  cx_cpu_stage stage = assemble_stage(a, from->stages.items, kernel);
  return CX_CLONE(a->arena, &stage, 1);
}

static int64_t count_tasks(const assembler *a, int64_t cost) {
  int threads = a->program->workers;
  int64_t for_balance = threads > 1 ? cx_min(cost / CX_JOB_WORK, (int64_t)TASKS_PER_THREAD * threads) : 1;
  int64_t tasks = cx_max(cx_max(for_balance, cx_min(cost / LARGEST_TASK, 1 << 16)), 1);
  return tasks > threads ? tasks - tasks % threads : tasks;
}

// Outer axes first, so that each task has a stretch of memory to itself.
static void assemble_kernel(assembler *a, const cx_step *from, cx_cpu_step *step) {
  const cx_kernel *kernel = from->stages.items[0].kernel;
  int64_t *parts = CX_NEW_ARRAY(a->arena, int64_t, kernel->outer_count);
  int64_t wanted = from->is_solitary ? 1 : count_tasks(a, cx_stage_work(&from->stages.items[0]));
  step->tasks = 1;
  for (int axis = 0; axis < kernel->outer_count; axis++) {
    int64_t extent = kernel->extents[axis], most = extent, missing = cx_ceil_div(wanted, step->tasks);
    bool cuts_finely = step->tasks == 1 && !cx_kernel_scatters(kernel);
    if (axis == kernel->vector_axis)
      most = cx_max(extent / VECTOR_GRAIN, cuts_finely ? cx_min(extent / CX_LANES, a->program->workers) : 1);
    else if (cx_kernel_is_tiled_along(kernel, axis))
      most = extent / CX_LANES;
    parts[axis] = cx_max(cx_min(most, missing), 1);
    step->tasks *= parts[axis];
  }
  step->parts = parts;
  step->stages = only_stage(a, from, kernel);
}

static cx_routine prepare(assembler *a, const cx_node *node, cx_bindings bindings, int threads, const bool *is_steady) {
  cx_layout *layouts = CX_NEW_ARRAY(a->scratch, cx_layout, bindings.count);
  for (int i = 0; i < bindings.count; i++) layouts[i] = bindings.items[i].layout;
  cx_routine_request request = {a->arena, node, layouts, a->cpu->isa, threads};
  if (node->op == CX_OP_DOT) request.result_strides = layouts[bindings.count - 1].strides;
  request.has_scales = cx_has_scales(node, bindings);
  memcpy(request.is_steady, is_steady, sizeof request.is_steady);
  if (!routines[node->op]) cx_node_raise(node, CX_UNSUPPORTED, "the CPU has no routine for this op");
  a->has_state |= node->op == CX_OP_FOREIGN_CALL;
  return routines[node->op](&request);
}

// A product's tile is a box of an epilogue whose last axis is one row of the result.
static const cx_kernel *with_rows_of(assembler *a, const cx_kernel *kernel, int64_t columns) {
  int last = kernel->axis_count - 1;
  bool splits = columns >= LONG_ROW && last >= 0 && last + 1 < CX_MAX_AXES && kernel->extents[last] > columns &&
                kernel->extents[last] % columns == 0;
  return splits ? cx_kernel_split_axis(a->scratch, kernel, last, columns) : kernel;
}

static void assemble_routine(assembler *a, const cx_step *from, cx_cpu_step *step) {
  bool is_steady[2] = {0};
  for (int i = 0; cx_is_product(from) && !a->runs_once && i < 2; i++)
    is_steady[i] = cx_packer_offers(&a->packer, &from->bindings.items[i], false);
  step->tasks = from->is_solitary ? 1 : a->program->workers;
  cx_routine routine = prepare(a, from->node, from->bindings, (int)step->tasks, is_steady);
  step->operand_count = from->bindings.count - from->node->results.count;
  step->routine = CX_CLONE(a->arena, &routine, 1);
  cx_packer_serve(&a->packer, step->routine, from->bindings, step->first_address);
  if (from->stages.count)
    step->stages = only_stage(a, from, with_rows_of(a, from->stages.items->kernel, routine.columns));
  a->program->routine_bytes = cx_max(a->program->routine_bytes, routine.scratch_bytes);
  a->cost = cx_saturating_add(a->cost, routine.cost);
}

// Every tile must read the same elements. Packing them first pays in a group whose workers take several tiles each.
static bool is_steady_on_tiles(assembler *a, const cx_step *from, const cx_stage *stage, int operand, int64_t tiles) {
  const cx_binding *binding = &stage->bindings.items[operand];
  for (int cut = 0; cut < from->cuts.count; cut++)
    if (binding->footprint.most[stage->notches[cut].axis]) return false;
  bool repeats = from->cuts.count && tiles >= 2L * a->program->workers;
  return !a->runs_once && cx_packer_offers(&a->packer, binding, repeats);
}

// The two share their addresses, so this is false if they ask for different copies.
static bool prepare_on_tiles(assembler *a, const cx_step *from, const cx_stage *stage, const bool *is_steady,
                             cx_routine *products) {
  cx_cut last = from->cuts.count ? from->cuts.items[from->cuts.count - 1] : (cx_cut){1, 1};
  const int64_t counts[] = {last.tile, last.extent % last.tile};
  for (int i = 0; i < CX_COUNT(counts) && counts[i]; i++) {
    cx_stage fitted = cx_product_on_tile(a->scratch, from, stage, counts[i]);
    products[i] = prepare(a, fitted.root, fitted.bindings, 1, is_steady);
  }
  cx_packing whole = products[0].packing, rest = products[1].packing;
  return !counts[1] || (whole.operand == rest.operand && cx_ints_equal(whole.layout, rest.layout));
}

static cx_cpu_stage assemble_product_on_tiles(assembler *a, const cx_step *from, const cx_stage *stage,
                                              cx_cpu_step *step) {
  cx_routine *products = CX_NEW_ARRAY(a->arena, cx_routine, 2);
  bool is_steady[2];
  for (int i = 0; i < 2; i++) is_steady[i] = is_steady_on_tiles(a, from, stage, i, step->tasks);
  if (!prepare_on_tiles(a, from, stage, is_steady, products)) prepare_on_tiles(a, from, stage, (bool[2]){0}, products);
  int64_t scratch_bytes = cx_max(products[0].scratch_bytes, products[1].scratch_bytes);
  step->group.scratch_bytes = cx_max(step->group.scratch_bytes, cx_round_up(scratch_bytes, CX_ALIGNMENT));
  a->program->widest_stage = (int)cx_max(a->program->widest_stage, stage->bindings.count);
  a->cost = cx_saturating_add(a->cost, cx_stage_work(stage));
  int first_address = add_addresses(a, stage->bindings);
  cx_packer_serve(&a->packer, products, stage->bindings, first_address);
  return (cx_cpu_stage){.first_address = first_address, stage->bindings.count, products};
}

static cx_cpu_stage assemble_kernel_on_tiles(assembler *a, const cx_step *from, const cx_stage *stage) {
  cx_stage fitted = cx_kernel_on_tiles(a->scratch, from, stage);
  cx_cpu_stage made = assemble_stage(a, stage, fitted.kernel);
  made.notches = CX_CLONE(a->arena, fitted.notches, from->cuts.count);
  return made;
}

static const int64_t *list_shifts(assembler *a, const cx_step *from, const cx_stage *stage) {
  int64_t *shifts = CX_NEW_ARRAY(a->arena, int64_t, stage->bindings.count * (from->cuts.count + 1L)), *next = shifts;
  CX_EACH (binding, stage->bindings) {
    for (int cut = 0; cut < from->cuts.count; cut++) *next++ = cx_tile_shift(from, stage, binding, cut);
    *next++ = binding->slot->place.area == CX_IN_TILE ? from->tile_bytes : 0;
  }
  return shifts;
}

// A task is a tile of a group, or a strand.
static void assemble_merged(assembler *a, const cx_step *from, cx_cpu_step *step) {
  step->name = from->kind == CX_STEP_GROUP ? "group" : "strands";
  step->group.cuts = CX_CLONE(a->arena, from->cuts.items, from->cuts.count);
  step->group.cut_count = from->cuts.count;
  step->group.strip = from->strip;
  step->group.scratch_bytes = 0;
  step->tasks = from->stages.items[from->stages.count - 1].strand + 1;
  CX_EACH (cut, from->cuts) step->tasks *= cx_ceil_div(cut->extent, cut->tile);
  cx_cpu_stage *stages = CX_NEW_ARRAY(a->arena, cx_cpu_stage, from->stages.count);
  for (int i = 0; i < from->stages.count; i++) {
    const cx_stage *stage = &from->stages.items[i];
    stages[i] =
        stage->kernel ? assemble_kernel_on_tiles(a, from, stage) : assemble_product_on_tiles(a, from, stage, step);
    stages[i].shifts = list_shifts(a, from, stage);
    stages[i].strand = stage->strand;
  }
  step->stages = stages;
  a->program->routine_bytes = cx_max(a->program->routine_bytes, step->group.scratch_bytes * a->program->workers);
}

static void assemble_sort(assembler *a, const cx_step *from, cx_cpu_step *step) {
  cx_shape shape = cx_operand(from->node, 0)->shape;
  int *sizes = CX_NEW_ARRAY(a->arena, int, from->node->operands.count);
  for (int i = 0; i < from->node->operands.count; i++) sizes[i] = cx_dtype_size(cx_operand(from->node, i)->shape.dtype);
  step->sort.length = shape.dims[shape.rank - 1];
  step->sort.rows = cx_shape_count(shape) / step->sort.length;
  step->sort.kept = cx_attr_int(from->node, CX_ATTR_COUNT);
  step->sort.sizes = sizes;
  step->stages = only_stage(a, from, from->stages.items->kernel);
  int64_t cost =
      cx_saturating_mul(cx_shape_count(shape), COMPARISON_COST * (64LL - __builtin_clzll(step->sort.length)));
  step->tasks = cx_min(count_tasks(a, cost), step->sort.rows);
  int64_t orders_bytes = 2 * step->sort.length * (int64_t)sizeof(int32_t);
  a->program->routine_bytes =
      cx_max(a->program->routine_bytes, orders_bytes * (step->tasks > 1 ? a->program->workers : 1));
  a->cost = cx_saturating_add(a->cost, cost);
}

static void assemble_copy(assembler *a, const cx_step *from, cx_cpu_step *step) {
  step->name = "copy";
  step->bytes = from->bindings.items[0].slot->bytes;
  step->tasks = count_tasks(a, step->bytes);
  a->cost = cx_saturating_add(a->cost, step->bytes);
}

static void assemble_transfer(assembler *a, const cx_step *from, cx_cpu_step *step) {
  cx_shape *shapes = CX_NEW_ARRAY(a->arena, cx_shape, from->bindings.count);
  for (int i = 0; i < from->bindings.count; i++)
    shapes[i] = cx_shape_copy(a->arena, from->bindings.items[i].layout.shape);
  step->transfer.op = from->node->op;
  step->transfer.channel = cx_attr_int(from->node, CX_ATTR_CHANNEL);
  step->transfer.shapes = shapes;
  a->cost = INT64_MAX;
}

static cx_cpu_block assemble_block(assembler *a, const cx_block *block);

static void assemble_control(assembler *a, const cx_step *from, cx_cpu_step *step) {
  cx_cpu_block *blocks = CX_NEW_ARRAY(a->arena, cx_cpu_block, from->blocks.count);
  a->packer.loops += from->kind == CX_STEP_WHILE;
  for (int i = 0; i < from->blocks.count; i++) blocks[i] = assemble_block(a, &from->blocks.items[i]);
  a->packer.loops -= from->kind == CX_STEP_WHILE;
  step->blocks = blocks;
  step->block_count = from->blocks.count;
  if (from->kind != CX_STEP_WHILE) return;
  a->cost = INT64_MAX;
  if (!a->runs_once) add_addresses(a, cx_cpu_offer_loop(a->cpu, a->program, from, step, a->scratch));
}

static void assemble_step(assembler *a, const cx_step *from, cx_cpu_step *step) {
  static const struct {
    void (*assemble)(assembler *a, const cx_step *from, cx_cpu_step *step);
    cx_run_fn *run;
  } kinds[CX_STEP_KIND_COUNT] = {
      [CX_STEP_KERNEL] = {assemble_kernel, cx_run_kernel},   [CX_STEP_GROUP] = {assemble_merged, cx_run_group},
      [CX_STEP_STRANDS] = {assemble_merged, cx_run_strands}, [CX_STEP_ROUTINE] = {assemble_routine, cx_run_routine},
      [CX_STEP_SORT] = {assemble_sort, cx_run_sort},         [CX_STEP_COPY] = {assemble_copy, cx_run_copy},
      [CX_STEP_WRITE_BACK] = {assemble_copy, cx_run_copy},   [CX_STEP_TRANSFER] = {assemble_transfer, cx_run_transfer},
      [CX_STEP_WHILE] = {assemble_control, cx_run_while},    [CX_STEP_CASE] = {assemble_control, cx_run_case},
  };
  *step = (cx_cpu_step){kinds[from->kind].run, from->node ? cx_op_name(from->node->op) : NULL,
                        add_addresses(a, from->bindings), from->bindings.count, .stage_count = from->stages.count};
  kinds[from->kind].assemble(a, from, step);
  step->weights = cx_packer_finish_step(&a->packer);
  a->cost = cx_saturating_add(a->cost, STEP_COST);
  a->may_share_work |= step->tasks > 1;
}

static cx_cpu_block assemble_block(assembler *a, const cx_block *block) {
  cx_cpu_step *steps = CX_NEW_ARRAY(a->arena, cx_cpu_step, block->steps.count);
  for (int i = 0; i < block->steps.count; i++) assemble_step(a, block->steps.items[i], &steps[i]);
  return (cx_cpu_block){steps, block->steps.count, block->condition ? add_address(a, block->condition, 0) : -1};
}

void cx_cpu_assemble(cx_cpu *cpu, const cx_region *function, const cx_plan *plan, bool runs_once, cx_arena *scratch,
                     cx_cpu_program *program) {
  assembler a = {cpu, program, &program->arena, scratch, runs_once, {program, plan, scratch}};
  program->workers = runs_once ? 1 : cpu->threads;
  program->workspace_bytes = plan->workspace_bytes;
  program->body = assemble_block(&a, &plan->body);
  keep_constants(&a, plan);
  // Each worker costs a run some memory to lay out, and a brief run would be over before one had woken.
  bool is_brief = a.cost <= BRIEF_RUN && cpu->merging != CX_MERGE_ALWAYS;
  if (is_brief || !a.may_share_work) program->workers = 1;
  program->base = cx_program_of_plan(a.arena, plan, function);
  program->base.is_brief = is_brief;
  program->base.has_state = a.has_state;
}

void cx_cpu_program_free(cx_cpu_program *program) {
  if (!program) return;
  CX_EACH (runner, program->runners)
    if (*runner) cx_runner_release(*runner);
  cx_arena_free(&program->arena);
  cx_free(program);
}
