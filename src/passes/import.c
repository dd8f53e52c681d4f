// A graph that was read, as part of one that is being built. The rewriter first inlines its calls and flattens its
// tuples, which is the form that built graphs have.
#include "ir/copy.h"
#include "ir/detach.h"
#include "ops/record.h"
#include "passes/rewriter.h"

typedef struct {
  const cx_graph *callee;
  cx_values arguments;
  cx_graph flat;
} graph_call;

static void check_arguments(cx_defs arguments, cx_defs parameters) {
  if (arguments.count != parameters.count)
    cx_raise(CX_INVALID_ARGUMENT, "call_graph: expected %d arguments, found %d", parameters.count, arguments.count);
  for (int i = 0; i < arguments.count; i++)
    if (!cx_shape_equal(arguments.items[i]->shape, parameters.items[i]->shape))
      cx_raise(CX_INVALID_ARGUMENT, "call_graph: argument %d: expected %s, found %s", i,
               cx_shape_name(parameters.items[i]->shape).string, cx_shape_name(arguments.items[i]->shape).string);
}

static cx_value add_graph(cx_graph *graph, cx_arena *scratch, void *context) {
  static const cx_rules *const tables[] = {&cx_native_rules, NULL};
  graph_call *job = context;
  cx_builder *b = &graph->recorder->builder;
  cx_defs arguments = cx_all_leaves(scratch, cx_require_defs(graph, scratch, job->arguments));
  if (!job->callee || job->callee->recorder)
    cx_raise(CX_INVALID_ARGUMENT, "call_graph: the callee must be a graph that was read");
  const cx_function *entry = cx_graph_entry(job->callee, NULL);
  if (cx_is_external(entry)) cx_raise(CX_INVALID_ARGUMENT, "call_graph: @%s has no body", entry->name);
  if (cx_needs_refinement(job->callee))
    cx_raise(CX_UNSUPPORTED, "call_graph: a callee with unknown sizes is not supported");
  cx_rewrite(&(cx_pass){tables}, job->callee, entry, &job->flat);
  cx_region *body = cx_main(&job->flat);
  check_arguments(arguments, body->parameters);
  cx_prune(&job->flat, body);
  cx_region_detach(body, &graph->arena, scratch);
  cx_defs results = cx_copy_inline(&(cx_copier){*b, {scratch}}, body, arguments);
  return cx_value_of(graph, results.count == 1 ? results.items[0] : cx_build_op(b, CX_OP_TUPLE, results, CX_NO_ATTRS));
}

cx_value cx_call_graph(cx_graph *graph, const cx_graph *callee, cx_values arguments) {
  graph_call job = {callee, arguments};
  cx_value result = cx_guarded(graph, add_graph, &job);
  cx_arena_free(&job.flat.arena);
  return result;
}
