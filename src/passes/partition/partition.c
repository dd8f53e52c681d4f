// Copying each node onto shards, once every value has its sharding.
#include "passes/partition/partitioner.h"

// A value under one sharding. The last of a list has the value's own, and the others serve only their region.
struct cx_shard {
  cx_def *def;
  const cx_sharding *sharding;
  const cx_region *region;
  struct cx_shard *next;
};

static const cx_sharding whole;

static bool are_alike(const cx_sharding *a, const cx_sharding *b, int rank) {
  int common = 0;
  for (int i = CX_UNREDUCED; i < rank && a->count; i++) common += cx_common_splits(a, i, b, i);
  return common == a->count && common == b->count;
}

static cx_def *note(cx_partitioner *p, const cx_def *value, cx_def *def, const cx_sharding *sharding) {
  struct cx_shard shard = {def, sharding, p->builder.region, p->shards[value->id]};
  p->shards[value->id] = CX_CLONE(p->arena, &shard, 1);
  return def;
}

static cx_def *shard_of(cx_partitioner *p, const cx_def *value, const cx_sharding *wanted) {
  const struct cx_shard *shard = p->shards[value->id];
  for (; shard->next; shard = shard->next)
    if (shard->region == p->builder.region && are_alike(shard->sharding, wanted, value->shape.rank)) return shard->def;
  cx_def *def = cx_make_terms(p, cx_reshard(p, shard->def, shard->sharding, wanted), wanted);
  return def == shard->def ? def : note(p, value, def, CX_CLONE(p->arena, wanted, 1));
}

static void define(cx_partitioner *p, const cx_def *value, cx_def *def, const cx_sharding *has) {
  note(p, value, cx_reshard(p, def, has, cx_sharding_of(p, value)), cx_sharding_of(p, value));
}

// The terms of a sum are kept too, for a user that takes them as they are. The sum itself may then be pruned.
static void define_from_terms(cx_partitioner *p, const cx_def *value, cx_def *def, const cx_sharding *has) {
  define(p, value, cx_combine_terms(p, def, has, CX_OP_ADD), has);
  if (cx_piece_count(has, CX_UNREDUCED) > 1) note(p, value, def, CX_CLONE(p->arena, has, 1));
}

static void pass_terms_on(cx_partitioner *p, const cx_def *from, const cx_def *to) {
  for (const struct cx_shard *shard = p->shards[from->id]; shard; shard = shard->next)
    if (shard->region == p->builder.region && cx_piece_count(shard->sharding, CX_UNREDUCED) > 1)
      note(p, to, shard->def, shard->sharding);
}

// The shards of values, each sharded as its model is. Without models they are whole.
static cx_defs shards_like(cx_partitioner *p, cx_defs values, cx_defs models) {
  cx_defs shards = cx_new_defs(&p->builder, values.count);
  for (int i = 0; i < values.count; i++)
    shards.items[i] = shard_of(p, values.items[i], models.count ? cx_sharding_of(p, models.items[i]) : &whole);
  return shards;
}

static cx_shapes shard_shapes(cx_partitioner *p, cx_defs values) {
  cx_shape *shapes = CX_NEW_ARRAY(p->arena, cx_shape, values.count);
  for (int i = 0; i < values.count; i++)
    shapes[i] = cx_shard_shape(p->arena, values.items[i]->shape, cx_sharding_of(p, values.items[i]));
  return (cx_shapes){shapes, values.count};
}

static void define_all(cx_partitioner *p, cx_defs values, cx_defs shards) {
  for (int i = 0; i < values.count; i++) note(p, values.items[i], shards.items[i], cx_sharding_of(p, values.items[i]));
}

static void copy_node(cx_partitioner *p, const cx_node *node);

static cx_regions copy_regions(cx_partitioner *p, const cx_node *node) {
  cx_builder outer = p->builder;
  cx_regions copies = {CX_NEW_ARRAY(p->arena, cx_region *, node->regions.count), node->regions.count};
  for (int i = 0; i < copies.count; i++) {
    const cx_region *region = node->regions.items[i];
    p->builder.region = copies.items[i] = cx_region_create(outer.graph, shard_shapes(p, region->parameters));
    define_all(p, region->parameters, copies.items[i]->parameters);
    CX_EACH_NODE (inner, region) copy_node(p, inner);
    bool gives_results = cx_hands_values_on(node) && (node->op != CX_OP_WHILE || i);
    cx_region_set_results(outer.graph, copies.items[i],
                          shards_like(p, region->results, gives_results ? node->results : (cx_defs){0}));
  }
  p->builder = outer;
  return copies;
}

static void copy_control(cx_partitioner *p, const cx_node *node) {
  bool branches = node->op == CX_OP_IF || node->op == CX_OP_CASE;
  cx_node draft = {node->op, shards_like(p, node->operands, branches ? (cx_defs){0} : node->results),
                   .attrs = node->attrs};
  draft.regions = copy_regions(p, node);
  define_all(p, node->results, cx_build(&p->builder, draft, shard_shapes(p, node->results)));
}

static void cross_border(cx_partitioner *p, const cx_node *node) {
  cx_sharding outer, inner;
  cx_read_border(p, node, &outer, &inner);
  bool enters = cx_mark_of(node) == CX_INTO_MANUAL;
  cx_def *x = shard_of(p, cx_operand(node, 0), enters ? &outer : &inner);
  define_from_terms(p, cx_result(node, 0), x, enters ? &inner : &outer);
}

// For an effect that must happen once. The other partitions are then told its results.
static cx_defs build_on_one(cx_partitioner *p, cx_node draft, cx_shapes shapes, int64_t partition) {
  cx_builder *b = &p->builder;
  if (partition >= p->grid.partitions)
    cx_node_raise(&draft, CX_INVALID_ARGUMENT, "there is no partition %" PRId64, partition);
  cx_defs results = cx_build_only_if(b, cx_is_partition(p, partition), draft, shapes);
  cx_defs shared = cx_new_defs(b, shapes.count);
  for (int i = 0; i < shapes.count; i++)
    shared.items[i] =
        shapes.items[i].dtype == CX_TOKEN ? results.items[i] : cx_share_from(p, results.items[i], partition);
  return shared;
}

static cx_defs build(cx_partitioner *p, const cx_node *node, cx_node draft, cx_shapes shapes) {
  if (cx_mark_of(node)) return draft.operands;
  bool may_be_placed = cx_op_is(node->op, CX_EFFECT) && shapes.count;
  int64_t partition = may_be_placed ? cx_read_sole_partition(p->arena, cx_result(node, 0)->sharding) : -1;
  if (partition >= 0) return build_on_one(p, draft, shapes, partition);
  return cx_region_add_verified(p->builder.graph, p->builder.region, &draft, shapes)->results;
}

static void copy_labelled(cx_partitioner *p, const cx_node *node) {
  cx_labelling labelling = cx_label(p->arena, node);
  cx_sharding chosen = cx_choose_splits(p, &labelling);
  cx_node draft = {node->op, cx_new_defs(&p->builder, node->operands.count), .location = node->location};
  cx_shape *shapes = CX_NEW_ARRAY(p->arena, cx_shape, node->results.count);
  for (int t = 0; t < cx_value_count(node); t++) {
    cx_sharding sharding = cx_splits_on(&labelling, &chosen, t);
    if (t < node->operands.count)
      draft.operands.items[t] = shard_of(p, cx_operand(node, t), &sharding);
    else
      shapes[t - node->operands.count] = cx_shard_shape(p->arena, cx_value_at(node, t)->shape, &sharding);
  }
  draft.attrs = chosen.count ? cx_shard_attrs(p->arena, &labelling, draft.operands) : node->attrs;
  draft.regions = copy_regions(p, node);
  cx_defs results = build(p, node, draft, (cx_shapes){shapes, node->results.count});
  for (int i = 0; i < results.count; i++) {
    cx_sharding sharding = cx_splits_on(&labelling, &chosen, node->operands.count + i);
    define(p, cx_result(node, i), cx_combine_terms(p, results.items[i], &sharding, labelling.combiner), &sharding);
  }
}

static void copy_node(cx_partitioner *p, const cx_node *node) {
  p->builder.location = node->location;
  if (cx_hands_values_on(node))
    copy_control(p, node);
  else if (cx_mark_of(node) > CX_CONSTRAINT)
    cross_border(p, node);
  else
    copy_labelled(p, node);
  if (cx_mark_of(node) == CX_CONSTRAINT) pass_terms_on(p, cx_operand(node, 0), cx_result(node, 0));
}

// The function

static cx_sharding without_terms(const cx_sharding *given) {
  cx_sharding sharding = {.closed = CX_ALL_CLOSED};
  CX_EACH (split, *given)
    if (split->dimension != CX_UNREDUCED) cx_add_split(&sharding, *split);
  return sharding;
}

static void open_function(cx_partitioner *p, const cx_region *flat, cx_arena *keep, cx_sharding *given) {
  for (int i = 0; i < flat->parameters.count; i++) {
    const cx_def *parameter = flat->parameters.items[i];
    given[i] = cx_read_sharding(keep, parameter->sharding, parameter->shape.rank, p->grid.partitions);
    cx_sharding own = without_terms(&given[i]);
    p->shardings[parameter->id] = CX_CLONE(p->arena, &own, 1);
  }
  p->builder.region = cx_region_create(p->builder.graph, shard_shapes(p, flat->parameters));
  for (int i = 0; i < flat->parameters.count; i++) {
    cx_def *x = cx_reorder(p, p->builder.region->parameters.items[i], given[i].order, true);
    define_from_terms(p, flat->parameters.items[i], x, &given[i]);
  }
}

// A result is sharded as it comes, unless a constraint gives it that is closed, and that it could keep.
static void close_function(cx_partitioner *p, const cx_region *flat, cx_arena *keep, cx_sharding *given) {
  cx_defs shards = cx_new_defs(&p->builder, flat->results.count);
  for (int i = 0; i < shards.count; i++) {
    const cx_def *result = flat->results.items[i];
    bool is_constrained = result->node && result->sharding && cx_mark_of(result->node) == CX_CONSTRAINT;
    if (is_constrained) given[i] = cx_read_sharding(keep, result->sharding, result->shape.rank, p->grid.partitions);
    const cx_sharding *own = cx_sharding_of(p, result);
    if (given[i].closed != CX_ALL_CLOSED || without_terms(&given[i]).count != own->count)
      given[i] = cx_in_whole_axes(own, result->shape.rank);
    shards.items[i] = cx_reorder(p, shard_of(p, result, &given[i]), given[i].order, false);
  }
  cx_region_set_results(p->builder.graph, p->builder.region, shards);
}

void cx_partition(const cx_graph *graph, const cx_function *entry, cx_process_grid grid, cx_arena *keep,
                  cx_partitioned *out) {
  static const cx_rules *const tables[] = {&cx_refusals, &cx_native_rules, NULL};
  cx_rewrite(&(cx_pass){tables, .keeps_shardings = true}, graph, entry, &out->flat);
  cx_region *flat = cx_main(&out->flat);
  cx_prune(&out->flat, flat);
  cx_arena *arena = &out->local.arena;
  cx_partitioner p = {{&out->local},
                      grid,
                      arena,
                      CX_NEW_ARRAY(arena, cx_sharding *, out->flat.def_count),
                      CX_NEW_ARRAY(arena, struct cx_shard *, out->flat.def_count)};
  out->shardings = CX_NEW_ARRAY(keep, cx_sharding, flat->parameters.count + flat->results.count);
  open_function(&p, flat, keep, out->shardings);
  cx_propagate(&p, flat);
  CX_EACH_NODE (node, flat) copy_node(&p, node);
  close_function(&p, flat, keep, out->shardings + flat->parameters.count);
  cx_graph_add_function(&out->local, "main", true, p.builder.region)->donations =
      out->flat.functions.items[0]->donations;
  cx_prune(&out->local, p.builder.region);
}
