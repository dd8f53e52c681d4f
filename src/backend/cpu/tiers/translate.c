// From a kernel to steps: choose the strip's shape, give each value the least spread that it needs, then share
// registers by liveness so that they stay in the first cache.
#include <stdlib.h>

#include "backend/cpu/tiers/interpreter.h"

enum { STRIP_POINTS = 512, TRANSPOSE_COLUMNS = 32 };

// Roughly what a step costs: to start, and for each element.
#define STEP_NS 2.0
#define ELEMENT_NS 0.04

typedef struct value {
  cx_type type;
  cx_spread spread;
  int index;                               // In the strip's table.
  const void *constant;                    // A block of equal elements, or NULL.
  bool is_pinned, has_lanes;               // It lives across trips; it has a block for each row.
  struct value *expanded[CX_SPREAD_COUNT]; // Copies that were made already.
  int last_use, place;
} value;

typedef struct {
  cx_step step;
  value *result, *operands[3];
  cx_opcode opcode; // Given only for an access.
} draft;

typedef struct {
  cx_arena *arena, *temporary;
  const cx_kernel *kernel;
  cx_strip_program *program;
  const cx_arithmetic_loops *arithmetic;
  const cx_movement_loops *movement;
  const cx_function_table *functions;
  value **of_register; // May be indexed by CX_NO_REG.
  CX_VECTOR(value *) values;
  CX_VECTOR(draft) drafts;
} translator;

// The outer axis along which some access is contiguous, although it strides far along the vector axis.
static int find_transposed_axis(const cx_kernel *kernel) {
  for (const cx_access *access = kernel->accesses; access < kernel->accesses + kernel->access_count; access++) {
    if (access->buffer < 0 || llabs(access->strides[kernel->vector_axis]) < CX_BLOCK) continue;
    for (int axis = 0; axis < kernel->outer_count; axis++)
      if (access->strides[axis] == 1 && kernel->extents[axis] > 1) return axis;
  }
  return -1;
}

// The last outer axis that fills a fair part of a strip, or else the longest.
static int find_row_axis(const cx_kernel *kernel, int64_t columns) {
  int best = -1;
  for (int axis = kernel->outer_count - 1; axis >= 0; axis--) {
    if (axis == kernel->vector_axis) continue;
    if (kernel->extents[axis] >= STRIP_POINTS / 4 / columns) return axis;
    if (best < 0 || kernel->extents[axis] > kernel->extents[best]) best = axis;
  }
  return best;
}

static void choose_strip(const cx_kernel *kernel, cx_strip_program *program) {
  *program = (cx_strip_program){.kernel = kernel, .row_axis = -1, .rows = 1, .columns = 1};
  if (kernel->vector_axis < 0) return;
  int axis = find_transposed_axis(kernel);
  program->columns = cx_min(kernel->extents[kernel->vector_axis], axis < 0 ? STRIP_POINTS : TRANSPOSE_COLUMNS);
  // A load of whole blocks needs no copy, and that is worth a short strip at the end of a long row.
  if (program->columns > STRIP_POINTS / 2) program->columns -= program->columns % CX_BLOCK;
  if (axis < 0) axis = find_row_axis(kernel, program->columns);
  if (axis < 0) return;
  int64_t rows = STRIP_POINTS / program->columns;
  program->rows = cx_min(rows > CX_BLOCK ? rows / CX_BLOCK * CX_BLOCK : rows, kernel->extents[axis]);
  if (program->rows > 1) program->row_axis = axis;
}

static cx_type held_as(cx_type type) { return type == CX_B1 ? CX_W32 : type; }

static const cx_movement_loops *movement_of(const translator *t, cx_type type) {
  return &t->movement[__builtin_ctz(cx_type_size(type))];
}

static value *new_value(translator *t, cx_type type, cx_spread spread) {
  value *result = CX_NEW(t->temporary, value);
  *result = (value){.type = type, .spread = spread};
  CX_PUSH(t->temporary, t->values, result);
  return result;
}

static value *new_constant(translator *t, cx_type type, uint64_t bits) {
  size_t size = cx_type_size(type);
  char *block = cx_arena_take_aligned(t->arena, CX_BLOCK * size);
  for (int lane = 0; lane < CX_BLOCK; lane++) memcpy(block + lane * size, &bits, size);
  value *result = new_value(t, type, CX_ONCE);
  result->constant = block;
  return result->expanded[CX_ONCE] = result;
}

static value *add_step(translator *t, cx_step_fn *run, value *result, value *a, value *b, value *c) {
  assert(run);
  CX_PUSH(t->temporary, t->drafts, (draft){{.run = run, .spread = result->spread}, result, {a, b, c}});
  return result;
}

static cx_step *last_step(translator *t) { return &t->drafts.items[t->drafts.count - 1].step; }

static value *copy_into(translator *t, value *to, value *from) {
  return add_step(t, movement_of(t, to->type)->expand, to, from, NULL, NULL);
}

static value *expanded(translator *t, value *source, cx_spread spread) {
  if (!source->expanded[spread]) source->expanded[spread] = copy_into(t, new_value(t, source->type, spread), source);
  return source->expanded[spread];
}

// With an element for each place of `spread`.
static value *in_full(translator *t, value *source, cx_spread spread) {
  return !source || source->spread == spread ? source : expanded(t, source, spread);
}

// For an arithmetic loop, which can read one block again and again.
static value *in_blocks(translator *t, value *source, cx_spread spread) {
  if (source && source->spread == CX_ONCE && spread != CX_ONCE) return expanded(t, source, CX_ONCE);
  return in_full(t, source, spread);
}

static cx_spread widest(const value *a, const value *b, const value *c) {
  return cx_max(a ? a->spread : CX_ONCE, cx_max(b ? b->spread : CX_ONCE, c ? c->spread : CX_ONCE));
}

static value *compute(translator *t, cx_step_fn *run, cx_type type, value *a, value *b, value *c) {
  cx_spread spread = widest(a, b, c);
  a = in_blocks(t, a, spread);
  b = in_blocks(t, b, spread);
  c = in_blocks(t, c, spread);
  return add_step(t, run, new_value(t, type, spread), a, b, c);
}

static value *cast(translator *t, bool is_signed, cx_type from, cx_type to, value *source) {
  if (!source || from == to) return source;
  return compute(t, (is_signed ? t->arithmetic->signed_cast : t->arithmetic->unsigned_cast)[from][to], to, source, NULL,
                 NULL);
}

static cx_type type_of(const translator *t, cx_reg reg) { return held_as(t->kernel->instructions[reg].type); }

static cx_step_fn *choose_mover(const cx_movement_loops *loops, cx_opcode opcode, cx_spread spread, cx_spread address) {
  bool stores = opcode == CX_DO_STORE;
  if (opcode == CX_DO_INDEX) return loops->index;
  if (spread == CX_ONCE) return stores ? loops->store_one : loops->load_one;
  if (address == CX_ONCE) return stores ? loops->store_tile : loops->load_tile;
  return stores ? loops->store_rows : loops->load_rows;
}

static value *translate_access(translator *t, const cx_instruction *instruction) {
  const cx_access *access = &t->kernel->accesses[instruction->immediate];
  int vector_axis = t->kernel->vector_axis, row_axis = t->program->row_axis;
  int64_t column_stride = vector_axis < 0 ? 0 : access->strides[vector_axis];
  int64_t row_stride = row_axis < 0 ? 0 : access->strides[row_axis];
  value *offset = t->of_register[instruction->a], *mask = t->of_register[instruction->b];
  value *stored = t->of_register[instruction->c];
  cx_spread spread = column_stride ? CX_EACH_POINT : row_stride ? CX_EACH_ROW : CX_ONCE;
  spread = cx_max(spread, widest(offset, mask, stored));

  cx_type held = held_as(instruction->type), type = instruction->type == CX_B1 ? CX_W8 : held;
  cx_step_fn *run = choose_mover(movement_of(t, type), instruction->opcode, spread, widest(offset, mask, NULL));
  stored = in_full(t, cast(t, false, held, type, stored), spread);
  value *result = add_step(t, run, new_value(t, type, spread), offset, mask, stored);
  cx_walk *walk = last_step(t)->walk = CX_NEW(t->arena, cx_walk);
  *walk = (cx_walk){*access, row_stride, spread == CX_EACH_ROW ? row_stride : column_stride,
                    offset ? cx_type_size(offset->type) : 0, mask};
  t->drafts.items[t->drafts.count - 1].opcode = instruction->opcode;
  if (spread == CX_ONCE && instruction->opcode == CX_DO_LOAD) result->expanded[CX_ONCE] = result;
  return stored ? NULL : cast(t, false, type, held, result);
}

static value *translate_call(translator *t, int function, cx_type type, value *a, value *b, value *c) {
  const cx_movement_loops *loops = movement_of(t, type);
  cx_spread spread = widest(a, b, c);
  a = in_full(t, a, spread);
  b = in_full(t, b, spread);
  c = in_full(t, c, spread);
  value *result = add_step(t, c ? loops->call_if : loops->call, new_value(t, type, spread), a, b, c);
  last_step(t)->function = t->functions->entries[function][type == CX_R64];
  return result;
}

static value *translate_fold(translator *t, const cx_instruction *instruction, value *state, value *a) {
  cx_opcode combiner = instruction->immediate;
  if (state->has_lanes)
    return add_step(t, t->arithmetic->fold[combiner][state->type], state, NULL, in_full(t, a, CX_EACH_POINT), NULL);
  return add_step(t, t->arithmetic->plain[combiner][state->type], state, state, in_blocks(t, a, state->spread), NULL);
}

static value *translate_total(translator *t, const cx_instruction *instruction, value *state) {
  if (!state->has_lanes) return state;
  cx_opcode combiner = t->kernel->instructions[instruction->a].immediate;
  value *result = new_value(t, state->type, t->program->row_axis < 0 ? CX_ONCE : CX_EACH_ROW);
  return add_step(t, t->arithmetic->total[combiner][state->type], result, state, NULL, NULL);
}

static value *translate_instruction(translator *t, cx_reg reg) {
  const cx_instruction *instruction = &t->kernel->instructions[reg];
  value *a = t->of_register[instruction->a], *b = t->of_register[instruction->b], *c = t->of_register[instruction->c];
  cx_type type = type_of(t, reg);
  switch (instruction->opcode) {
  case CX_DO_CONSTANT: return new_constant(t, type, instruction->immediate);
  case CX_DO_INDEX:
  case CX_DO_LOAD:
  case CX_DO_STORE: return translate_access(t, instruction);
  case CX_DO_CARRY: return t->of_register[reg];
  case CX_DO_FOLD: return translate_fold(t, instruction, t->of_register[reg], a);
  case CX_DO_TOTAL: return translate_total(t, instruction, a);
  case CX_DO_SCAST:
  case CX_DO_UCAST: return cast(t, instruction->opcode == CX_DO_SCAST, type_of(t, instruction->a), type, a);
  case CX_DO_BITCAST: return a;
  case CX_DO_CALL:
  case CX_DO_CALL_IF: return translate_call(t, (int)instruction->immediate, type, a, b, c);
  case CX_DO_FROM_HALF: return translate_call(t, CX_FN_FROM_HALF, type, a, b, c);
  case CX_DO_TO_HALF: return translate_call(t, CX_FN_TO_HALF, type, a, b, c);
  default:
    return compute(t, t->arithmetic->plain[instruction->opcode][type_of(t, c ? instruction->c : instruction->a)], type,
                   a, b, c);
  }
}

// A copy does not outlive its section, so only the state of the loop is live from one trip to the next.
static void forget_copies(translator *t) {
  CX_EACH (each, t->values) {
    memset((*each)->expanded, 0, sizeof(*each)->expanded);
    if ((*each)->constant) (*each)->expanded[CX_ONCE] = *each;
  }
}

static void translate_section(translator *t, cx_reg begin, cx_reg end) {
  forget_copies(t);
  for (cx_reg reg = begin; reg < end; reg++) t->of_register[reg] = translate_instruction(t, reg);
}

static void start_loop_state(translator *t) {
  const cx_kernel *kernel = t->kernel;
  for (cx_reg reg = kernel->loop_begin; reg < kernel->loop_end; reg++) {
    const cx_instruction *instruction = &kernel->instructions[reg];
    if (instruction->opcode != CX_DO_CARRY && instruction->opcode != CX_DO_FOLD) continue;
    value *state = t->of_register[reg] =
        new_value(t, type_of(t, reg), kernel->vector_axis < 0 ? CX_ONCE : CX_EACH_POINT);
    state->is_pinned = true;
    state->has_lanes = cx_kernel_has_lanes(kernel);
    value *first = instruction->opcode == CX_DO_CARRY
                       ? t->of_register[instruction->a]
                       : new_constant(t, state->type, cx_fold_identity(instruction->immediate, instruction->type));
    const cx_movement_loops *loops = movement_of(t, state->type);
    add_step(t, state->has_lanes ? loops->fill_lanes : loops->expand, state, first, NULL, NULL);
  }
}

// All the carries change at once, so one that feeds another is set aside first.
static void pass_carries_on(translator *t) {
  const cx_kernel *kernel = t->kernel;
  value **next = CX_NEW_ARRAY(t->temporary, value *, kernel->loop_end);
  for (cx_reg reg = kernel->loop_begin; reg < kernel->loop_end; reg++) {
    if (kernel->instructions[reg].opcode != CX_DO_CARRY) continue;
    value *source = t->of_register[kernel->instructions[reg].b];
    next[reg] = source->is_pinned ? expanded(t, source, source->spread) : source;
  }
  for (cx_reg reg = kernel->loop_begin; reg < kernel->loop_end; reg++)
    if (next[reg]) copy_into(t, t->of_register[reg], next[reg]);
}

static void number_values(translator *t) {
  cx_strip_program *program = t->program;
  int count = 0;
  CX_EACH (each, t->values)
    if ((*each)->constant) (*each)->index = count++;
  program->constant_count = count;
  program->constants = CX_NEW_ARRAY(t->arena, const void *, count);
  CX_EACH (each, t->values) {
    if ((*each)->constant)
      program->constants[(*each)->index] = (*each)->constant;
    else
      (*each)->index = count++;
  }
  program->scratch_bytes = cx_round_up(count * (int64_t)sizeof(void *), CX_ALIGNMENT);
}

static void find_last_uses(translator *t) {
  int next_store = t->drafts.count;
  for (int i = t->drafts.count - 1; i >= 0; i--) {
    const draft *step = &t->drafts.items[i];
    if (step->opcode == CX_DO_LOAD) step->step.walk->may_borrow = step->result->last_use <= next_store;
    if (step->opcode == CX_DO_STORE) next_store = i;
    for (int k = 0; k < CX_COUNT(step->operands); k++)
      if (step->operands[k] && !step->operands[k]->last_use) step->operands[k]->last_use = i;
  }
}

// Registers come in one size for each spread and size of element. The one freed last is the warmest.
typedef CX_VECTOR(int) free_places[CX_SPREAD_COUNT][sizeof(uint64_t) + 1];

static void take_place(translator *t, free_places unused, value *result) {
  cx_strip_program *program = t->program;
  int size = cx_type_size(result->type);
  if (!result->is_pinned && unused[result->spread][size].count) {
    result->place = unused[result->spread][size].items[--unused[result->spread][size].count];
    return;
  }
  int64_t counts[] = {0, program->rows, program->rows * (result->has_lanes ? CX_BLOCK : program->columns)};
  if (program->scratch_bytes > INT32_MAX) cx_raise_status(cx_out_of_memory());
  result->place = (int)program->scratch_bytes;
  program->scratch_bytes += cx_round_up((counts[result->spread] + CX_BLOCK) * size, CX_ALIGNMENT);
}

static cx_step *assign_registers(translator *t) {
  cx_step *steps = CX_NEW_ARRAY(t->arena, cx_step, t->drafts.count);
  free_places unused = {0};
  for (int i = 0; i < t->drafts.count; i++) {
    const draft *step = &t->drafts.items[i];
    if (!step->result->place && step->opcode != CX_DO_STORE) take_place(t, unused, step->result);
    steps[i] = step->step;
    steps[i].result = step->result->index;
    steps[i].place = step->result->place;
    for (int k = 0; k < CX_COUNT(step->operands); k++) {
      value *operand = step->operands[k];
      // A loop may look at an operand that it does not use, so a missing one repeats the first.
      steps[i].operands[k] = operand ? operand->index : steps[i].operands[0];
      if (!operand) continue;
      steps[i].operand_spreads[k] = operand->spread;
      if (operand->last_use != i || operand->constant || operand->is_pinned) continue;
      operand->last_use = -1;
      CX_PUSH(t->temporary, unused[operand->spread][cx_type_size(operand->type)], operand->place);
    }
  }
  return steps;
}

void cx_strip_translate(cx_arena *arena, cx_arena *temporary, const cx_kernel *kernel, cx_isa isa,
                        cx_strip_program *out) {
  static const cx_arithmetic_loops *const arithmetic[CX_ISA_COUNT] = CX_ISA_TABLE(cx_arithmetic);
  static const cx_movement_table *const movement[CX_ISA_COUNT] = CX_ISA_TABLE(cx_movement);
  translator t = {arena, temporary, kernel, out, arithmetic[isa], movement[isa]->by_log_size, cx_functions_of(isa)};
  t.of_register = CX_NEW_ARRAY(temporary, value *, kernel->instruction_count + 1) + 1;
  choose_strip(kernel, out);

  translate_section(&t, 0, kernel->loop_begin);
  start_loop_state(&t);
  int loop_begin = t.drafts.count;
  translate_section(&t, kernel->loop_begin, kernel->loop_end);
  pass_carries_on(&t);
  int loop_end = t.drafts.count;
  translate_section(&t, kernel->loop_end, kernel->instruction_count);

  number_values(&t);
  find_last_uses(&t);
  out->steps = assign_registers(&t);
  out->loop_begin = out->steps + loop_begin;
  out->loop_end = out->steps + loop_end;
  out->end = out->steps + t.drafts.count;
  out->point_ns = (double)cx_kernel_point_cost(kernel) * (ELEMENT_NS + STEP_NS / (double)(out->rows * out->columns));
}
