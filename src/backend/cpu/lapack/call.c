// cxla.library_call: sizes the workspaces once, then hands each problem of the batch to its driver.
#include <math.h>

#include "backend/cpu/lapack/drivers.h"
#include "backend/cpu/routine.h"

enum {
  // LAPACK sizes its workspace in 32 bits, as some squares and some blocks of rows or columns.
  LONGEST_BLOCKED = INT32_MAX / 128,
  WORK_PER_COLUMN = 256,
  REFUSED = -4, // The status with which LAPACK itself refuses a NaN.
  // In scalar operations.
  PROBLEM_COST = 2000,
  ELEMENT_COST = 100,
  SMALLEST_TASK = 1 << 17,
};

typedef struct {
  int index;  // Among the node's operands or results, or -1.
  int source; // As in cx_library_tensor.
  bool is_inexact;
  int64_t bytes; // Of one problem.
} tensor;

typedef struct {
  const cx_driver *driver;
  cx_problem problem; // All but its pointers.
  tensor operands[CX_MOST_TENSORS], results[CX_MOST_TENSORS];
  int64_t offsets[CX_SPACE_COUNT], task_bytes; // Each task has scratch of its own.
  int64_t batch, tasks;
} lapack_plan;

typedef struct {
  const lapack_plan *plan;
  const cx_routine_call *call;
} lapack_job;

// Empty tensors and spaces point at `nothing`, since a NULL would be left out of the call.
static cx_problem start_problem(const lapack_plan *plan, char *nothing) {
  cx_problem p = plan->problem;
  for (int i = 0; i < CX_MOST_TENSORS; i++) {
    p.operands[i] = nothing;
    p.results[i] = plan->results[i].index < 0 ? NULL : nothing;
  }
  for (int i = 0; i < CX_SPACE_COUNT; i++) p.spaces[i] = i == CX_REAL_WORK && !p.is_complex ? NULL : nothing;
  return p;
}

static void refuse(const lapack_plan *plan, cx_problem *p) {
  p->info = REFUSED;
  for (int i = 0; i < CX_MOST_TENSORS; i++)
    if (plan->results[i].is_inexact)
      for (int64_t j = 0; j < plan->results[i].bytes / (p->is_double ? 8 : 4); j++)
        cx_store_part(p, p->results[i], j, NAN);
}

static void solve_one(const lapack_plan *plan, const cx_routine_call *call, cx_problem *p, int64_t number) {
  for (int i = 0; i < CX_MOST_TENSORS; i++)
    if (plan->operands[i].bytes) p->operands[i] = (const char *)call->operands[i] + number * plan->operands[i].bytes;
  for (int i = 0; i < CX_MOST_TENSORS; i++) {
    const tensor *result = &plan->results[i];
    if (!result->bytes) continue;
    p->results[i] = (char *)call->results[result->index] + number * result->bytes;
    if (result->source >= 0)
      memcpy(p->results[i], p->operands[result->source], result->bytes);
    else
      memset(p->results[i], 0, result->bytes);
  }
  const cx_driver *driver = plan->driver;
  p->info = 0;
  if (!driver->accepts || driver->accepts(p))
    driver->solve(p);
  else
    refuse(plan, p);
  if (driver->info) memcpy(p->results[driver->info], &p->info, sizeof p->info);
}

static void run_task(void *context, int64_t task, int worker) {
  (void)worker;
  const lapack_job *job = context;
  const lapack_plan *plan = job->plan;
  double nothing[2] = {0};
  cx_problem p = start_problem(plan, (char *)nothing);
  for (int i = 0; i < CX_SPACE_COUNT; i++)
    if (p.sizes[i]) p.spaces[i] = (char *)job->call->scratch + task * plan->task_bytes + plan->offsets[i];
  for (int64_t i = plan->batch * task / plan->tasks; i < plan->batch * (task + 1) / plan->tasks; i++)
    solve_one(plan, job->call, &p, i);
}

static void run(const void *context, const cx_routine_call *call) {
  const lapack_plan *plan = context;
  cx_pool_run(plan->tasks > 1 ? call->pool : NULL, plan->tasks, run_task, &(lapack_job){plan, call});
}

// Preparing

static void require_fit(const cx_node *node, const cx_library_call *call, int64_t size, int64_t limit) {
  if (size > limit)
    cx_node_raise(node, CX_UNSUPPORTED, "%s: %" PRId64 " by %" PRId64 " is too large for LAPACK's 32-bit integers",
                  cx_attr_string(node, CX_ATTR_CALLEE), call->m, call->n);
}

static tensor describe_tensor(const cx_library_call *call, cx_library_tensor from, int index) {
  if (!from.def) return (tensor){-1};
  cx_shape shape = from.def->shape;
  return (tensor){index, from.source, shape.dtype != CX_I32, cx_shape_bytes(shape) / cx_max(call->batch, 1)};
}

static cx_problem describe_problem(const cx_library_call *call) {
  cx_problem p = {.is_complex = cx_dtype_is(call->dtype, CX_KIND_COMPLEX),
                  .is_double = cx_dtypes[call->dtype].part == CX_F64,
                  .element_size = cx_dtype_size(call->dtype),
                  .m = call->m,
                  .n = call->n,
                  .reflectors = call->reflectors,
                  .rows = call->rows,
                  .columns = call->columns,
                  .lead = cx_max(call->m, 1)};
  for (int i = 0; i < CX_MOST_OPTIONS; i++) {
    p.options[i] = call->options[i];
    p.letters[i] = (char)call->options[i];
  }
  return p;
}

// The answer is a float, which may have been rounded down. For an empty matrix, some routines ask for less than they
// then insist on.
static int64_t ask_for_work(const lapack_plan *plan) {
  double nothing[2] = {0}, answer[2] = {0};
  cx_problem p = start_problem(plan, (char *)nothing);
  p.spaces[CX_WORK] = (char *)answer;
  p.sizes[CX_WORK] = -1;
  plan->driver->solve(&p);
  int64_t work = (int64_t)cx_load_part(&p, answer, 0);
  return cx_max(work + (work >> 22), 1 + (p.m ? 0 : 3LL * p.n));
}

static void plan_spaces(const cx_node *node, const cx_library_call *call, lapack_plan *plan) {
  cx_problem *p = &plan->problem;
  cx_needs needs = plan->driver->needs ? plan->driver->needs(p) : (cx_needs){0};
  int64_t counts[] = {0, p->is_complex ? needs.reals : 0, needs.integers, needs.copies};
  int64_t sizes[] = {p->element_size, p->element_size / 2, sizeof(int32_t), p->element_size};
  if (needs.most_work) require_fit(node, call, needs.most_work + WORK_PER_COLUMN * cx_min(p->m, p->n), INT32_MAX);
  for (int i = CX_SPACE_COUNT; i--;) { // The query for CX_WORK reads the other sizes.
    if (i == CX_WORK && plan->driver->asks_for_work) counts[i] = ask_for_work(plan);
    if (i != CX_COPIES) require_fit(node, call, counts[i], INT32_MAX);
    p->sizes[i] = cx_min(counts[i], INT32_MAX);
    plan->offsets[i] = plan->task_bytes;
    plan->task_bytes += cx_round_up(counts[i] * sizes[i], CX_ALIGNMENT);
  }
}

static int64_t estimate_cost(const lapack_plan *plan) {
  const cx_problem *p = &plan->problem;
  int64_t elements = (int64_t)p->rows * (p->columns ? p->columns : p->n);
  int64_t cost = cx_saturating_mul(elements, ELEMENT_COST + plan->driver->cost * cx_min(p->m, p->n));
  return cx_saturating_mul(cx_saturating_add(cost, PROBLEM_COST), plan->batch * (p->is_complex ? 4 : 1));
}

cx_routine cx_prepare_library_call(const cx_routine_request *request) {
  const cx_node *node = request->node;
  cx_library_call call;
  if (!cx_read_library_call(node, &call) || !cx_drivers[call.target].solve)
    cx_node_raise(node, CX_UNSUPPORTED, "the target is not supported");
  const cx_driver *driver = &cx_drivers[call.target];
  int64_t longest = cx_max(cx_max(call.m, call.n), cx_max(call.rows, call.columns));
  require_fit(node, &call, longest, driver->asks_for_work ? LONGEST_BLOCKED : INT32_MAX);

  lapack_plan *plan = CX_NEW(request->arena, lapack_plan);
  *plan = (lapack_plan){driver, describe_problem(&call), .batch = call.batch};
  plan->problem.routine = cx_lapack_find(request->arena, node, call.dtype, call.routine);
  if (driver->second_routine)
    plan->problem.second_routine = cx_lapack_find(request->arena, node, call.dtype, driver->second_routine);
  for (int i = 0; i < CX_MOST_TENSORS; i++) {
    plan->operands[i] = describe_tensor(&call, call.operands[i], i);
    plan->results[i] = describe_tensor(&call, call.results[i], call.results[i].def ? call.results[i].def->index : -1);
  }
  plan_spaces(node, &call, plan);
  int64_t cost = estimate_cost(plan), threads = cx_min(request->threads, cx_lapack_most_threads());
  plan->tasks = cx_max(cx_min(cx_min(threads, call.batch), cost / SMALLEST_TASK), 1);
  return (cx_routine){run, plan, plan->tasks * plan->task_bytes, .cost = cost};
}
