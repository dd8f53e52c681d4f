// Copying a function through the rules. It recurses into regions and calls, never along data edges.
#include "base/quantization.h"
#include "ir/defs.h"
#include "passes/refine/refine.h"

typedef CX_VECTOR(cx_shape) shape_vector;

typedef struct {
  cx_builder builder;
  const cx_pass *pass;
  const cx_graph *source;
  cx_def **copies; // By the id of a value in the source. Each call of a function overwrites those of its body.
  cx_sharing sharing;
  int depth, branch_depth;
  cx_def_list leaves; // What copied_leaves and leaf_shapes gave last.
  shape_vector shapes;
  int *uses;                  // By the id of a value in the source, if the pass optimises.
  const cx_def *sole_operand; // The first operand of the node being copied, if nothing else uses it.
  bool has_met[CX_OP_COUNT];
  cx_rules rules[CX_OP_COUNT]; // The pass's rules for each op that it has met.
} rewriter;

static cx_arena *arena_of(rewriter *r) { return &r->builder.graph->arena; }

bool cx_has_no_other_user(const cx_builder *b, const cx_def *def) { return ((const rewriter *)b)->sole_operand == def; }

bool cx_is_in_branch(const cx_builder *b) { return ((const rewriter *)b)->branch_depth > 0; }

cx_process_grid cx_grid_of(const cx_builder *b) { return ((const rewriter *)b)->pass->grid; }

static cx_rules gather_rules(cx_arena *arena, const cx_rules *const *tables, cx_op op) {
  CX_VECTOR(cx_rule) found = {0};
  for (; *tables; tables++)
    CX_EACH (rule, **tables)
      if (rule->op == op || rule->op == CX_ANY_OP) CX_PUSH(arena, found, *rule);
  return (cx_rules){found.items, found.count};
}

static cx_defs try_rules(cx_builder *b, cx_rules rules, const cx_node *node) {
  CX_EACH (rule, rules) {
    cx_def *one = rule->one && node->results.count == 1 ? rule->one(b, node) : NULL;
    if (one) return (cx_defs){CX_CLONE(&b->graph->arena, &one, 1), 1};
    cx_defs all = rule->all ? rule->all(b, node) : CX_NO_MATCH;
    if (all.count) return all;
  }
  return CX_NO_MATCH;
}

cx_defs cx_first_rewrite(cx_builder *b, const cx_rules *const *tables, const cx_node *node) {
  return try_rules(b, gather_rules(&b->graph->arena, tables, node->op), node);
}

static cx_defs apply_rules(rewriter *r, const cx_node *node) {
  if (!r->pass->tables) return CX_NO_MATCH;
  if (!r->has_met[node->op]) r->rules[node->op] = gather_rules(arena_of(r), r->pass->tables, node->op);
  r->has_met[node->op] = true;
  cx_defs rewritten = try_rules(&r->builder, r->rules[node->op], node);
  if (rewritten.count) return rewritten;
  return r->pass->evaluator && r->pass->folds(node) ? cx_fold(&r->builder, node, r->pass->evaluator) : CX_NO_MATCH;
}

static cx_defs observe(cx_builder *builder, cx_node *node) {
  rewriter *r = (rewriter *)builder;
  bool is_shareable = r->pass->optimizes && !cx_op_is(node->op, CX_EFFECT | CX_BARRIER);
  const cx_defs *earlier = is_shareable ? cx_sharing_find(&r->sharing, builder->region, node) : NULL;
  cx_defs results = earlier ? *earlier : apply_rules(r, node);
  if (results.count)
    cx_region_remove(builder->region, node);
  else
    results = node->results;
  if (is_shareable && !earlier) cx_sharing_add(&r->sharing, arena_of(r), builder->region, node, results);
  return results;
}

// Tuples exist only between the nodes that make and open them: wherever values cross into or out of a region, their
// leaves go instead.

static void flatten_shape(cx_arena *arena, cx_shape shape, shape_vector *leaves) {
  if (shape.dtype != CX_TUPLE)
    CX_PUSH(arena, *leaves, cx_stored_shape(shape));
  else
    CX_EACH (element, shape.detail->elements) flatten_shape(arena, *element, leaves);
}

cx_shapes cx_signature_of(cx_arena *arena, cx_defs defs) {
  shape_vector leaves = {0};
  CX_EACH (def, defs) flatten_shape(arena, (*def)->shape, &leaves);
  return (cx_shapes){leaves.items, leaves.count};
}

static cx_shapes leaf_shapes(rewriter *r, cx_defs defs) {
  r->shapes.count = 0;
  CX_EACH (def, defs) flatten_shape(arena_of(r), (*def)->shape, &r->shapes);
  return (cx_shapes){r->shapes.items, r->shapes.count};
}

static cx_defs copied_leaves(rewriter *r, cx_defs originals) {
  r->leaves.count = 0;
  CX_EACH (original, originals) cx_push_leaves(arena_of(r), &r->leaves, r->copies[(*original)->id]);
  return cx_listed(r->leaves);
}

static void bind_leaves(rewriter *r, cx_defs originals, cx_defs leaves) {
  CX_EACH (original, originals)
    r->copies[(*original)->id] = cx_build_tree(&r->builder, (*original)->shape, &leaves.items);
}

static void require_static_shapes(rewriter *r, const cx_node *node, cx_shapes shapes) {
  CX_EACH (shape, shapes)
    if (node && !cx_shape_is_static(*shape))
      cx_node_raise(node, CX_UNSUPPORTED, "nothing tells the sizes of %s", cx_shape_name(*shape).string);
  if (r->builder.graph->def_count > CX_MAX_OPS)
    cx_raise(CX_UNSUPPORTED, "the program has more than %d ops once its calls are inlined", CX_MAX_OPS);
}

static void copy_node(rewriter *r, const cx_node *node);

// Copies a region's nodes to where the builder stands, and returns the leaves of its results.
static cx_defs copy_nodes(rewriter *r, const cx_node *owner, const cx_region *region) {
  if (++r->depth > CX_MAX_NESTING && owner)
    cx_node_raise(owner, CX_UNSUPPORTED, "calls are recursive, or calls and regions nest more than %d deep",
                  CX_MAX_NESTING);
  CX_EACH_NODE (node, region) copy_node(r, node);
  r->depth--;
  return copied_leaves(r, region->results);
}

// A state that the body hands back unchanged is its initial value throughout. cx_prune then drops it.
static void bind_invariants(rewriter *r, const cx_node *node, cx_defs states) {
  if (!r->pass->optimizes || !node || node->op != CX_OP_WHILE) return;
  const cx_region *body = node->regions.items[1];
  for (int i = 0; i < states.count; i++)
    if (body->results.items[i] == body->parameters.items[i])
      r->copies[states.items[i]->id] = r->copies[cx_operand(node, i)->id];
}

// While refining, the entry has the sizes of its arguments, and a loop's state has those that it starts with.
static cx_shapes parameter_shapes(rewriter *r, const cx_node *owner, const cx_region *original) {
  const cx_shapes *arguments = r->pass->arguments;
  if (arguments && owner && owner->op == CX_OP_WHILE) return leaf_shapes(r, copied_leaves(r, owner->operands));
  cx_shapes shapes = leaf_shapes(r, original->parameters);
  if (!arguments || !arguments->count || owner) return shapes;
  for (int i = 0; i < shapes.count; i++) r->shapes.items[i].dims = arguments->items[i].dims;
  return shapes;
}

static void keep_shardings(const rewriter *r, cx_defs originals, cx_defs copies) {
  for (int i = 0; r->pass->keeps_shardings && originals.count == copies.count && i < copies.count; i++)
    copies.items[i]->sharding = originals.items[i]->sharding;
}

static cx_region *copy_region(rewriter *r, const cx_node *owner, const cx_region *original) {
  cx_builder outer = r->builder;
  const cx_pass *outer_pass = r->pass;
  // The form of a reduction's body decides the order of the reduction, so it is not for an optimiser to change.
  static const cx_pass verbatim = {0};
  bool is_body = owner && owner->op != CX_OP_WHILE && owner->op != CX_OP_CASE;
  if (is_body && r->pass->optimizes && !r->pass->arguments) r->pass = &verbatim;
  cx_shapes parameters = parameter_shapes(r, owner, original);
  require_static_shapes(r, owner, parameters);
  cx_region *region = r->builder.region = cx_region_create(outer.graph, parameters);
  bind_leaves(r, original->parameters, region->parameters);
  bind_invariants(r, owner, original->parameters);
  if (!owner) keep_shardings(r, original->parameters, region->parameters);
  bool is_branch = owner && (owner->op == CX_OP_IF || owner->op == CX_OP_CASE);
  r->branch_depth += is_branch;
  cx_region_set_results(outer.graph, region, copy_nodes(r, owner, original));
  r->branch_depth -= is_branch;
  r->builder = outer;
  r->pass = outer_pass;
  return region;
}

// The region that takes a node's place: a function that it calls, a branch that a constant picks, or the work of a
// future, which is then just a tuple.
static const cx_region *region_to_inline(rewriter *r, const cx_node *node) {
  if (node->op == CX_OP_ASYNC_START) return node->regions.items[0];
  if (node->op == CX_OP_CALL || (node->op == CX_OP_COMPOSITE && !cx_is_native(node))) {
    const char *name = cx_attr_string(node, CX_ATTR_CALLEE);
    const cx_function *callee = cx_graph_find_function(r->source, name);
    if (!callee) cx_node_raise(node, CX_INVALID_ARGUMENT, "@%s is not defined", name);
    return callee->body;
  }
  if ((node->op != CX_OP_CASE && node->op != CX_OP_IF) || !r->pass->evaluator) return NULL;
  const void *index = cx_constant_data(r->copies[cx_operand(node, 0)->id]);
  if (index && node->op == CX_OP_IF) return node->regions.items[!cx_load_bits(CX_BOOL, index)];
  return index ? node->regions.items[cx_min((int64_t)cx_load_bits(CX_I32, index), node->regions.count - 1)] : NULL;
}

static cx_defs copy_op(rewriter *r, const cx_node *node) {
  cx_node draft = *node;
  if (node->regions.count) draft.regions.items = CX_NEW_ARRAY(arena_of(r), cx_region *, node->regions.count);
  for (int i = 0; i < node->regions.count; i++) draft.regions.items[i] = copy_region(r, node, node->regions.items[i]);
  const cx_function *computation = cx_find_computation(arena_of(r), r->source, node);
  cx_region *computed = computation ? copy_region(r, node, computation->body) : NULL;
  if (computed) draft.regions = (cx_regions){&computed, 1};
  draft.operands = copied_leaves(r, node->operands);
  cx_defs unquantized = cx_unquantize(&r->builder, node, &draft);
  if (unquantized.count) return unquantized;
  cx_shapes results = leaf_shapes(r, node->results);
  if (r->pass->arguments)
    results = cx_refined_results(arena_of(r), &draft, results);
  else
    require_static_shapes(r, node, results);
  const cx_def *first = r->uses && node->operands.count ? cx_operand(node, 0) : NULL;
  bool is_sole = first && r->uses[first->id] == 1 && first->node && cx_producer(r->copies[first->id], first->node->op);
  r->sole_operand = is_sole ? r->copies[first->id] : NULL;
  cx_node *copy = cx_region_add_verified(r->builder.graph, r->builder.region, &draft, results);
  if (cx_op_is(node->op, CX_EFFECT)) keep_shardings(r, node->results, copy->results);
  cx_defs copies = observe(&r->builder, copy);
  if (r->pass->arguments) require_static_shapes(r, node, leaf_shapes(r, copies));
  return copies;
}

static void copy_node(rewriter *r, const cx_node *node) {
  r->builder.location = node->location;
  const cx_region *inlined = region_to_inline(r, node);
  if (inlined) {
    for (int i = 0; i < inlined->parameters.count; i++)
      r->copies[inlined->parameters.items[i]->id] = r->copies[cx_operand(node, i)->id];
    bind_leaves(r, node->results, copy_nodes(r, node, inlined));
  } else if (node->op == CX_OP_TUPLE || node->op == CX_OP_ASYNC_DONE) {
    bind_leaves(r, node->results, copied_leaves(r, node->operands));
  } else if (node->op == CX_OP_TUPLE_ELEMENT) {
    const cx_node *tuple = r->copies[cx_operand(node, 0)->id]->node;
    r->copies[cx_result(node, 0)->id] = cx_operand(tuple, (int)cx_attr_int(node, CX_ATTR_INDEX));
  } else {
    bind_leaves(r, node->results, copy_op(r, node));
    bind_invariants(r, node, node->results);
  }
}

static void count_uses(const cx_region *region, int *uses) {
  CX_EACH_NODE (node, region) {
    CX_EACH (operand, node->operands) uses[(*operand)->id]++;
    CX_EACH (inner, node->regions) count_uses(*inner, uses);
  }
  CX_EACH (result, region->results) uses[(*result)->id]++;
}

static bool has_tuples(cx_defs defs) {
  CX_EACH (def, defs)
    if ((*def)->shape.dtype == CX_TUPLE) return true;
  return false;
}

void cx_rewrite(const cx_pass *pass, const cx_graph *graph, const cx_function *entry, cx_graph *out) {
  rewriter r = {{.graph = out, .observe = observe}, pass, graph, CX_NEW_ARRAY(&out->arena, cx_def *, graph->def_count)};
  if (pass->optimizes) count_uses(entry->body, r.uses = CX_NEW_ARRAY(&out->arena, int, graph->def_count));
  cx_function *function = cx_graph_add_function(out, "main", true, copy_region(&r, NULL, entry->body));
  if (!has_tuples(entry->body->parameters) && !has_tuples(entry->body->results)) function->donations = entry->donations;
}
