// An id is a replica, a partition or a process. A row of replicas or partitions stands for one group in each of the
// other kind, or, where it spans the partitions, for one group with all of them.
#include "passes/composed/groups.h"

#include "passes/partition/sharding.h"

typedef struct {
  const char *unit;
  int count, step;       // Of the ids that a row may have.
  int copies, copy_step; // The groups that a row stands for.
  int layers;            // How often a group has the row, in one partition after another.
} naming;

static naming naming_of(const cx_node *node, cx_process_grid grid) {
  bool may_span = node->op == CX_OP_ALL_REDUCE || node->op == CX_OP_ALL_GATHER || node->op == CX_OP_REDUCE_SCATTER ||
                  node->op == CX_OP_COLLECTIVE_REDUCE;
  if (cx_attr_int(node, CX_ATTR_CHANNEL) <= 0)
    return (naming){"replica", grid.replicas, grid.partitions, grid.partitions, 1, 1};
  if (cx_attr_int(node, CX_ATTR_GLOBAL_IDS)) return (naming){"device", cx_grid_size(grid), 1, 1, 0, 1};
  if (may_span) return (naming){"replica", grid.replicas, grid.partitions, 1, 0, grid.partitions};
  return (naming){"partition", grid.partitions, 1, grid.replicas, grid.partitions, 1};
}

static bool has_pairs(const cx_node *node) {
  return node->op == CX_OP_COLLECTIVE_PERMUTE || node->op == CX_OP_SEND || node->op == CX_OP_RECEIVE;
}

// No rows at all mean one group of every id.
static cx_ints named_rows(cx_arena *arena, const cx_node *node, naming n) {
  if (cx_attr_string(node, CX_ATTR_GROUPS)) return cx_read_mesh_groups(arena, cx_attr_string(node, CX_ATTR_GROUPS));
  cx_ints rows = cx_attr_ints(node, CX_ATTR_GROUPS);
  if (rows.count > 1) return rows;
  cx_groups all = {0};
  CX_PUSH(arena, all, has_pairs(node) ? 2 : n.count);
  for (int id = 0; id < n.count && !has_pairs(node); id++) CX_PUSH(arena, all, id);
  return CX_LIST(all);
}

static void check_ids(const cx_node *node, cx_ints rows, naming n) {
  int64_t needed = 0;
  for (int i = 1; i < rows.count; i++) needed = cx_max(needed, cx_saturating_add(cx_max(rows.items[i], 0), 1));
  bool may_leave_out = has_pairs(node) || node->op == CX_OP_COLLECTIVE_BROADCAST || node->op == CX_OP_COLLECTIVE_REDUCE;
  if (needed > n.count || (needed < n.count && !may_leave_out))
    cx_node_raise(node, CX_INVALID_ARGUMENT, "needs %" PRId64 " %s%s, but the program is compiled for %d", needed,
                  n.unit, needed == 1 ? "" : "s", n.count);
}

static void add_group(cx_arena *arena, cx_groups *groups, cx_ints row, naming n, int64_t first) {
  int64_t end = groups->count + cx_group_width(*groups);
  for (int layer = 0; layer < n.layers; layer++)
    CX_EACH (id, row)
      if (*id >= 0) CX_PUSH(arena, *groups, first + *id * n.step + layer);
  while (groups->count < end) CX_PUSH(arena, *groups, -1);
}

cx_groups cx_groups_of(cx_builder *b, const cx_node *node) {
  cx_arena *arena = &b->graph->arena;
  naming n = naming_of(node, cx_grid_of(b));
  cx_ints rows = named_rows(arena, node, n);
  check_ids(node, rows, n);
  int width = (int)rows.items[0];
  cx_groups groups = {0};
  CX_PUSH(arena, groups, (int64_t)width * n.layers);
  for (int at = 1; at < rows.count; at += width)
    for (int64_t copy = 0; copy < n.copies; copy++)
      add_group(arena, &groups, (cx_ints){rows.items + at, width}, n, copy * n.copy_step);
  return groups;
}

cx_def *cx_build_process(cx_builder *b) { return cx_build_op(b, CX_OP_PROCESS, (cx_defs){0}, CX_NO_ATTRS); }

// Of a table with an entry for each process.
static cx_def *own_entry(cx_builder *b, const int32_t *table) {
  int count = cx_grid_size(cx_grid_of(b)), alike = 1;
  while (alike < count && table[alike] == table[0]) alike++;
  if (alike == count) return cx_build_scalar(b, CX_I32, (uint32_t)table[0]);
  cx_defs operands = CX_DEFS(cx_build_constant(b, cx_shape_make(CX_I32, CX_INTS(count)), table), cx_build_process(b));
  return cx_build_reshape(b, cx_build_op(b, CX_OP_DYNAMIC_SLICE, operands, CX_ATTRS({CX_ATTR_SIZES, CX_INTS(1)})),
                          CX_NO_INTS);
}

cx_def *cx_build_place_in_group(cx_builder *b, cx_groups groups) {
  int count = cx_grid_size(cx_grid_of(b));
  int32_t *places = CX_NEW_ARRAY(&b->graph->arena, int32_t, count);
  for (int i = 0; i < count; i++) places[i] = -1;
  for (int i = 1; i < groups.count; i++)
    if (groups.items[i] >= 0) places[groups.items[i]] = (int32_t)((i - 1) % cx_group_width(groups));
  return own_entry(b, places);
}

cx_def *cx_build_size_of_group(cx_builder *b, cx_groups groups) {
  int32_t *sizes = CX_NEW_ARRAY(&b->graph->arena, int32_t, cx_grid_size(cx_grid_of(b)));
  for (const int64_t *row = groups.items + 1; row < groups.items + groups.count; row += cx_group_width(groups)) {
    int32_t size = 0;
    while (size < cx_group_width(groups) && row[size] >= 0) size++;
    for (int i = 0; i < size; i++) sizes[row[i]] = size;
  }
  return own_entry(b, sizes);
}
