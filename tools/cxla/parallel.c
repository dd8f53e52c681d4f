// The reader keeps the op as a custom call, with its attributes as text: {infeed = [@a, @b], programs = [[@f], [@f]]}.
// It becomes a function in which each process takes the branch that calls its own program.
#include "parallel.h"

#include "base/text.h"
#include "host_queue.h"
#include "ir/calls.h"
#include "ir/defs.h"

typedef struct {
  CX_VECTOR(const char *) names;
  int lists; // How many were opened.
} name_list;

// Every @name in the value of one attribute.
static name_list find_names(cx_arena *arena, const cx_node *node, const char *attribute) {
  name_list list = {0};
  const char *at = cx_attr_string(node, CX_ATTR_ARGUMENTS);
  at = strstr(at, attribute);
  for (at = at ? at + strlen(attribute) : ""; *at && *at != '='; at++) {
    list.lists += *at == '[';
    if (*at == '@') CX_PUSH(arena, list.names, cx_arena_string(arena, at + 1, strcspn(at + 1, ",] \t\r\n")));
  }
  return list;
}

static const cx_function *find_program(const cx_graph *graph, const cx_node *node, const char *name,
                                       int operands_left) {
  const cx_function *program = cx_graph_find_function(graph, name);
  if (!program) cx_node_raise(node, CX_INVALID_ARGUMENT, "@%s is not defined", name);
  if (program->body->parameters.count > operands_left)
    cx_node_raise(node, CX_INVALID_ARGUMENT, "run_parallel has too few operands for @%s", name);
  return program;
}

// Calls a program in one process, and adds its results as the first process gets them.
static void add_program(cx_builder *b, const cx_function *program, cx_defs arguments, cx_def *self, int process,
                        cx_def_list *results) {
  cx_arena *arena = &b->graph->arena;
  cx_node call = {CX_OP_CALL, arguments, .attrs = CX_ATTRS({CX_ATTR_CALLEE, .string = program->name})};
  cx_def *is_own = cx_build_compare(b, CX_EQ, self, cx_build_scalar(b, CX_U32, process));
  cx_defs given = cx_build_only_if(b, is_own, call, cx_defs_shapes(arena, program->body->results));
  CX_EACH (result, given) CX_PUSH(arena, *results, *result);
}

// It comes after all the programs, so that it cannot be taken for a part of one.
static cx_def *bring_home(cx_builder *b, cx_def *result, int process) {
  if (!process || result->shape.dtype == CX_TOKEN || !cx_shape_count(result->shape)) return result;
  return cx_build_op(b, CX_OP_SHIFT, CX_DEFS(result), CX_ATTRS({CX_ATTR_GROUPS, CX_INTS(2, process, 0)}));
}

static const char *add_grid_function(cx_graph *graph, const cx_node *node, name_list programs) {
  cx_arena *arena = &graph->arena;
  cx_builder b = {graph, cx_region_create(graph, cx_defs_shapes(arena, node->operands)), node->location};
  cx_def *self = cx_build_op(&b, CX_OP_PROCESS, (cx_defs){0}, CX_NO_ATTRS);
  cx_defs left = b.region->parameters;
  cx_def_list results = {0};
  CX_VECTOR(int) owners = {0};
  for (int process = 0; process < programs.names.count; process++) {
    const cx_function *program = find_program(graph, node, programs.names.items[process], left.count);
    int taken = program->body->parameters.count;
    add_program(&b, program, cx_defs_slice(left, 0, taken), self, process, &results);
    left = cx_defs_slice(left, taken, left.count - taken);
    while (owners.count < results.count) CX_PUSH(arena, owners, process);
  }
  for (int i = 0; i < results.count; i++) results.items[i] = bring_home(&b, results.items[i], owners.items[i]);
  cx_region_set_results(graph, b.region, cx_listed(results));
  cx_text name = {arena};
  cx_text_printf(&name, "run_parallel %d", node->id);
  return cx_graph_add_function(graph, cx_text_string(&name), false, b.region)->name;
}

static void become_call(job *j, cx_node *node, cx_assignment *grid) {
  name_list programs = find_names(&j->arena, node, "programs = ");
  int count = programs.names.count, replicas = programs.lists - 1;
  if (!count) cx_node_raise(node, CX_INVALID_ARGUMENT, "run_parallel names no program");
  if (replicas < 1 || count % replicas) cx_node_raise(node, CX_INVALID_ARGUMENT, "the programs do not make a grid");
  if (grid->replicas && (grid->replicas != replicas || grid->partitions != count / replicas))
    cx_node_raise(node, CX_UNSUPPORTED, "run_parallel has another grid than the one before it");
  *grid = (cx_assignment){replicas, count / replicas};
  const char *callee = count == 1 ? programs.names.items[0] : add_grid_function(j->graph, node, programs);
  node->op = CX_OP_CALL;
  node->attrs = cx_attrs_copy(&j->graph->arena, CX_ATTRS({CX_ATTR_CALLEE, .string = callee}));
}

static void feed_results(job *j, const cx_run_options *host, const char *function) {
  cx_compile_options options = job_compile_options(j);
  options.entry = function;
  job_compile(j, options);
  job_execute(j);
  for (int i = 0; i < j->results.count; i++) {
    const cx_tensor *tensor = job_fetch_result(j, i);
    cx_raise_on_failure(host->send(host->context, 0, cx_tensor_shape(tensor), cx_tensor_data(tensor)));
  }
  job_free_tensors(j);
}

static bool runs_parallel(const cx_node *node) {
  return node->op == CX_OP_CUSTOM_CALL && !strcmp(cx_attr_string(node, CX_ATTR_CALLEE), "op:interpreter.run_parallel");
}

cx_assignment parallel_prepare(job *j) {
  CX_VECTOR(const char *) feeders = {0};
  cx_assignment grid = {0};
  for (int i = 0, count = j->graph->functions.count; i < count; i++) {
    CX_EACH_NODE (node, j->graph->functions.items[i]->body) {
      if (!runs_parallel(node)) continue;
      name_list own = find_names(&j->arena, node, "infeed = ");
      CX_EACH (name, own.names) CX_PUSH(&j->arena, feeders, *name);
      become_call(j, node, &grid);
    }
  }
  if (!grid.replicas) return grid;
  cx_verify_calls(j->graph, &j->arena, &(cx_location){0});
  const cx_run_options *host = host_queue_create(&j->arena);
  CX_EACH (name, feeders) feed_results(j, host, *name);
  j->run_options = host;
  return grid;
}
