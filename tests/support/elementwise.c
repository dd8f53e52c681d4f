// The kernel is assembled by hand, so that no pass stands between a test and the expansion.
#include "support/elementwise.h"

#include <math.h>
#include <stdlib.h>

#include "backend/cpu/tiers/tiers.h"

enum { OUTPUT = 3 }; // The buffer that follows the operands.

typedef struct {
  elementwise *job;
  cx_arena arena;
  cx_kernel kernel;
} assembly;

static uint64_t access_to(cx_assembler *as, int buffer, cx_dtype dtype, int part) {
  int64_t stride = cx_dtype_is(dtype, CX_KIND_COMPLEX) ? 2 : 1;
  return cx_asm_access(as, (cx_access){buffer, part, &stride}, 1);
}

static cx_reg load(cx_assembler *as, int buffer, cx_dtype dtype, int part) {
  if (part && !cx_dtype_is(dtype, CX_KIND_COMPLEX)) return CX_NO_REG;
  uint64_t access = access_to(as, buffer, dtype, part);
  return cx_asm(as, (cx_instruction){CX_DO_LOAD, cx_element_type(dtype), CX_NO_REG, CX_NO_REG, CX_NO_REG, access});
}

static void store(cx_assembler *as, cx_dtype dtype, int part, cx_reg reg) {
  assert_int_equal(cx_asm_type(as, reg), cx_element_type(dtype));
  uint64_t access = access_to(as, OUTPUT, dtype, part);
  cx_asm(as, (cx_instruction){CX_DO_STORE, cx_element_type(dtype), CX_NO_REG, CX_NO_REG, reg, access});
}

static void assemble(void *context) {
  assembly *work = context;
  const elementwise *job = work->job;
  cx_assembler as = {&work->arena};
  cx_element operands[3];
  for (int i = 0; i < cx_ops[job->op].arity; i++) {
    cx_dtype dtype = job->op == CX_OP_SELECT && i == 0 ? CX_BOOL : job->from;
    operands[i] = job->is_constant[i] ? cx_element_constant(&as, dtype, job->operands[i])
                                      : (cx_element){dtype, load(&as, i, dtype, 0), load(&as, i, dtype, 1)};
  }
  cx_def def = {.shape = {.dtype = job->to}};
  cx_element result =
      cx_element_apply(&as, &(cx_node){.op = job->op, .results = CX_DEFS(&def), .attrs = job->attrs}, operands);
  assert_int_equal(result.dtype, job->to);
  store(&as, job->to, 0, result.real);
  if (result.imag != CX_NO_REG) store(&as, job->to, 1, result.imag);
  cx_asm_finish(&as, &work->arena, &work->kernel);
}

static int count_arithmetic(const cx_kernel *kernel) {
  int count = 0;
  for (int i = 0; i < kernel->instruction_count; i++)
    count += kernel->instructions[i].opcode >= CX_DO_ADD && kernel->instructions[i].opcode != CX_DO_BITCAST;
  return count;
}

static void interpret(const cx_kernel *kernel, const elementwise *job, void *out) {
  cx_tiers *tiers;
  cx_runner *runner;
  cx_isa isa;
  assert_ok(cx_isa_choose(getenv("CXLA_ISA"), &isa));
  assert_ok(cx_tiers_create(isa, CX_JIT_OFF, NULL, &tiers));
  assert_ok(cx_runner_acquire(tiers, kernel, true, &runner));
  cx_worker worker = {aligned_alloc(CX_ALIGNMENT, cx_round_up(cx_runner_scratch_bytes(runner) + 1, CX_ALIGNMENT))};
  void *buffers[] = {(void *)job->operands[0], (void *)job->operands[1], (void *)job->operands[2], out};
  cx_runner_run(runner, buffers, (int64_t[]){0}, kernel->extents, &worker);
  free(worker.scratch);
  cx_runner_release(runner);
  cx_tiers_free(tiers);
}

cx_status run_elementwise(elementwise *job, int64_t count, void *out) {
  assembly work = {job, .kernel = {.outer_count = 1, .axis_count = 1, .extents = &count}};
  cx_status status = cx_guard(assemble, &work);
  if (!status) interpret(&work.kernel, job, out);
  job->arithmetic = count_arithmetic(&work.kernel);
  cx_arena_free(&work.arena);
  return status;
}

static int float_edges(cx_dtype dtype, uint64_t *edges) {
  uint64_t one = cx_float_bits(dtype, 1), half = cx_float_bits(dtype, 0.5), infinity = cx_float_bits(dtype, INFINITY);
  uint64_t normal = (uint64_t)1 << cx_dtypes[dtype].mantissa_bits, all_whole = cx_float_bits(dtype, (double)normal);
  const uint64_t patterns[] = {0,
                               1,
                               3,
                               normal - 1,
                               normal,
                               half - 1,
                               half,
                               one - 1,
                               one + 1,
                               one,
                               infinity,
                               all_whole - 1,
                               all_whole + 1,
                               infinity - 1,
                               infinity | normal / 2};
  const double values[] = {1.5, 2, 2.5, 3, 127.5, 256, 65520, 0x1p31, 0x1p32, 0x1p63, 0x1p64};
  int count = 0;
  for (int i = 0; i < CX_COUNT(patterns); i++) edges[count++] = patterns[i] & cx_dtype_mask(dtype);
  for (int i = 0; i < CX_COUNT(values); i++) edges[count++] = cx_float_bits(dtype, values[i]);
  for (int i = 0; i < count; i++) edges[count + i] = edges[i] ^ (cx_dtype_mask(dtype) / 2 + 1);
  return 2 * count;
}

int edge_values(cx_dtype dtype, uint64_t edges[MAX_EDGES]) {
  if (cx_dtype_is(dtype, CX_KIND_FLOAT)) return float_edges(dtype, edges);
  uint64_t mask = cx_dtype_mask(dtype), width = cx_dtype_bits(dtype), top = mask / 2 + 1;
  // The last ones lie just past halfway between two bf16, by less than an f32 or an f64 can tell.
  const uint64_t values[] = {0,         1,       2,   3,     7,     width - 1, width,
                             width + 1, top - 1, top, 65519, 65520, 0x1010001, 0x1010000000000001};
  int count = 0;
  for (int i = 0; i < CX_COUNT(values); i++) {
    edges[count++] = values[i] & mask;
    edges[count++] = -values[i] & mask;
  }
  return count;
}

static bool is_nan(cx_dtype dtype, uint64_t bits) { return isnan(cx_load_real(dtype, &bits)); }

static uint64_t operand_at(const elementwise *job, int operand, int64_t index) {
  int64_t offset = job->is_constant[operand] ? 0 : index * cx_dtype_size(job->from);
  return cx_load_bits(job->from, (const char *)job->operands[operand] + offset);
}

static void check_run(elementwise job, int64_t count, exact_rule *expected) {
  char *out = malloc(count * cx_dtype_size(job.to));
  assert_ok(run_elementwise(&job, count, out));
  for (int64_t i = 0; i < count; i++) {
    uint64_t a = operand_at(&job, 0, i), b = operand_at(&job, 1, i);
    uint64_t got = cx_load_bits(job.to, out + i * cx_dtype_size(job.to)),
             want = expected(&job, a, b) & cx_dtype_mask(job.to);
    if (got != want && !(is_nan(job.to, got) && is_nan(job.to, want)))
      fail_msg("%s of %s %#" PRIx64 ", %#" PRIx64 " is %s %#" PRIx64 ", not %#" PRIx64, cx_op_name(job.op),
               cx_dtypes[job.from].name, a, b, cx_dtypes[job.to].name, got, want);
  }
  free(out);
}

// Bits of every size, and often with a long run of zeros at the end, so that there are ties to round.
static uint64_t varied_bits(cx_dtype dtype, uint64_t *seed) {
  uint64_t bits = random_bits(seed), choice = random_bits(seed);
  int shift = (int)((choice >> 8) % cx_dtype_bits(dtype));
  if (choice & 1 && cx_dtype_is(dtype, CX_KIND_FLOAT))
    bits = cx_float_bits(dtype, ldexp(random_uniform(seed, -1, 1), (int)((choice >> 32) % 100) - 32));
  if (choice & 2) bits &= UINT64_MAX << shift;
  return choice & 4 && !cx_dtype_is(dtype, CX_KIND_FLOAT) ? (bits & cx_dtype_mask(dtype)) >> shift
                                                          : bits & cx_dtype_mask(dtype);
}

void check_exactly(elementwise job, exact_rule *expected) {
  enum { ALL_OF_16_BITS = 1 << 16, SAMPLES = 1 << 13 };
  static uint64_t arrays[2][ALL_OF_16_BITS];
  uint64_t edges[MAX_EDGES], seed = job.op;
  int edge_count = edge_values(job.from, edges), size = cx_dtype_size(job.from), arity = cx_ops[job.op].arity;
  int bits = cx_dtype_bits(job.from);
  bool takes_all = bits * arity <= 16;
  int count = takes_all ? 1 << bits * arity : SAMPLES;
  for (int i = 0; i < count; i++) {
    bool is_edge = i < edge_count * edge_count;
    uint64_t a = is_edge ? edges[i % edge_count] : varied_bits(job.from, &seed);
    uint64_t b = is_edge ? edges[i / edge_count] : varied_bits(job.from, &seed);
    cx_store_bits(job.from, (char *)arrays[0] + i * size, takes_all ? (uint64_t)i : a);
    cx_store_bits(job.from, (char *)arrays[1] + i * size, takes_all ? (uint64_t)i >> bits : b);
  }
  job.operands[0] = arrays[0];
  job.operands[1] = arrays[1];
  check_run(job, count, expected);

  for (int i = 0; i < edge_count; i++) cx_store_bits(job.from, (char *)arrays[0] + i * size, edges[i]);
  for (int i = 0; i < arity * edge_count; i++) {
    elementwise fixed = job;
    fixed.operands[0] = fixed.operands[1] = arrays[0];
    fixed.operands[i % arity] = &edges[i / arity];
    fixed.is_constant[i % arity] = true;
    check_run(fixed, edge_count, expected);
  }
}
