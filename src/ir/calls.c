// A walk that descends into each callee once, and remembers how many levels and ops lie below it.
#include "ir/calls.h"

typedef struct {
  const cx_function *function;
  int height; // Zero while the walk is inside the function.
  int64_t ops;
} visit;

typedef struct {
  const cx_graph *graph;
  cx_arena *scratch;
  cx_location *fault;
  cx_table visits;
  int64_t ops; // So far in the function at hand, with its calls inlined.
} walk;

static bool is_visit_of(const void *item, const void *function) { return ((const visit *)item)->function == function; }

static int region_height(walk *state, const cx_region *region, int depth);

// Zero for a function that the walk is already inside.
static int function_height(walk *state, const cx_function *function, int depth) {
  uint64_t hash = cx_hash_mix(0, (uintptr_t)function);
  visit *seen = cx_table_find(&state->visits, hash, is_visit_of, function);
  if (!seen) {
    int64_t outer_ops = state->ops;
    seen = CX_NEW(state->scratch, visit);
    seen->function = function;
    cx_table_add(&state->visits, state->scratch, hash, seen);
    state->ops = 0;
    seen->height = region_height(state, function->body, depth);
    seen->ops = state->ops;
    state->ops = outer_ops;
  }
  state->ops += seen->ops;
  return seen->height;
}

static void check_signature(const cx_node *call, const char *what, cx_defs ours, cx_defs theirs) {
  const char *name = cx_attr_string(call, CX_ATTR_CALLEE);
  if (ours.count != theirs.count)
    cx_node_raise(call, CX_INVALID_ARGUMENT, "@%s has %d %s%s, not %d", name, theirs.count, what,
                  theirs.count == 1 ? "" : "s", ours.count);
  for (int i = 0; i < ours.count; i++)
    if (!cx_shape_equal(ours.items[i]->shape, theirs.items[i]->shape))
      cx_node_raise(call, CX_INVALID_ARGUMENT, "%s %d of @%s is %s, not %s", what, i, name,
                    cx_shape_name(theirs.items[i]->shape).string, cx_shape_name(ours.items[i]->shape).string);
}

static void check_depth(walk *state, const cx_node *node, int depth) {
  *state->fault = node->location;
  if (depth > CX_MAX_NESTING)
    cx_node_raise(node, CX_UNSUPPORTED, "regions and calls nest more than %d deep", CX_MAX_NESTING);
}

static int callee_height(walk *state, const cx_node *call, int depth) {
  check_depth(state, call, depth);
  const char *name = cx_attr_string(call, CX_ATTR_CALLEE);
  const cx_function *callee = cx_graph_find_function(state->graph, name);
  if (!callee) cx_node_raise(call, CX_INVALID_ARGUMENT, "there is no function @%s", name);
  check_signature(call, "parameter", call->operands, callee->body->parameters);
  check_signature(call, "result", call->results, callee->body->results);
  int height = function_height(state, callee, depth);
  if (!height) cx_node_raise(call, CX_UNSUPPORTED, "@%s is recursive, which is not supported", name);
  check_depth(state, call, depth + height - 1);
  return height;
}

// A function's body has depth 1, and a region with nothing nested in it has height 1.
static int region_height(walk *state, const cx_region *region, int depth) {
  int64_t below = 0;
  CX_EACH_NODE (node, region) {
    if (node->op == CX_OP_CALL || node->op == CX_OP_COMPOSITE)
      below = cx_max(below, callee_height(state, node, depth + 1));
    CX_EACH (inner, node->regions) {
      check_depth(state, node, depth + 1);
      below = cx_max(below, region_height(state, *inner, depth + 1));
    }
    if (++state->ops <= CX_MAX_OPS) continue;
    *state->fault = node->location;
    cx_node_raise(node, CX_UNSUPPORTED, "the program has more than %d ops once its calls are inlined", CX_MAX_OPS);
  }
  return (int)below + 1;
}

void cx_verify_calls(const cx_graph *graph, cx_arena *scratch, cx_location *fault) {
  walk state = {graph, scratch, fault};
  CX_EACH (function, graph->functions) function_height(&state, *function, 1);
}
