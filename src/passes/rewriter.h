// The one driver of the passes. It copies a function node by node, inlining calls and flattening tuples on the way.
// Each new node, whether copied or made by a rule, is offered to the rules in turn. Its operands are already final, so
// one sweep reaches a fixed point and a rule needs to look only one or two nodes up.
#ifndef CX_PASSES_REWRITER_H
#define CX_PASSES_REWRITER_H

#include "ir/build.h"
#include "ir/match.h"
#include "passes/passes.h"

#define CX_ANY_OP CX_OP_COUNT

// A rule returns what replaces the node, or NULL or an empty list if it does not apply.
typedef struct {
  cx_op op;
  cx_def *(*one)(cx_builder *b, const cx_node *node); // Tried on nodes that have one result.
  cx_defs (*all)(cx_builder *b, const cx_node *node);
} cx_rule;

typedef struct {
  const cx_rule *items;
  int count;
} cx_rules;

#define CX_RULES(array)                                                                                                \
  { array, CX_COUNT(array) }
#define CX_NO_MATCH ((cx_defs){0})

typedef struct {
  const cx_rules *const *tables;      // Ends with NULL. The first rule that applies wins.
  bool optimizes;                     // Share equal nodes, and take what does not change out of a loop's state.
  const cx_evaluator *evaluator;      // Folds constants. May be NULL.
  bool (*folds)(const cx_node *node); // Which nodes it is offered. Their operands must all be constants.
  const cx_shapes *arguments; // Set to refine: each node is inferred again, from these shapes of the parameters.
  bool keeps_shardings;       // Of the entry's parameters, and of the results of effects such as custom calls.
  cx_process_grid grid;       // For cx_collective_rules.
} cx_pass;

void cx_rewrite(const cx_pass *pass, const cx_graph *graph, const cx_function *entry, cx_graph *out);

// What the first rule that applies makes of one node, or CX_NO_MATCH.
cx_defs cx_first_rewrite(cx_builder *b, const cx_rules *const *tables, const cx_node *node);

extern const cx_rules cx_refusals;        // What is read, but has no meaning.
extern const cx_rules cx_size_rules;      // Ops whose sizes are values, once those are constants.
extern const cx_rules cx_native_rules;    // Ops of ours that arrive as composites or custom calls.
extern const cx_rules cx_library_rules;   // The custom calls that JAX makes to LAPACK.
extern const cx_rules cx_canonical_rules; // One spelling for what has several, and nothing on empty tensors.
extern const cx_rules cx_ordering_idioms; // Those that set the order of a result, and so always run.
extern const cx_rules cx_promotions;      // The types that sums and products run in.
extern const cx_rules cx_decompositions;  // Ops that are composed from others.
extern const cx_rules cx_window_decompositions;
extern const cx_rules cx_body_loops; // Ops whose bodies no kernel can hold.
extern const cx_rules cx_batch_norms;
extern const cx_rules cx_random_rules;
extern const cx_rules cx_collective_rules;
extern const cx_rules cx_special_cases;    // Ops that are a broadcast, a gather or a dot in other words.
extern const cx_rules cx_packing_rules;    // Bitcasts to and from elements of less than a byte.
extern const cx_rules cx_reduction_blocks; // Long sums become sums of sums.
extern const cx_rules cx_row_blocks;       // Exact folds down long columns take a few rows at a time.
extern const cx_rules cx_simplifications;
extern const cx_rules cx_speed_idioms;
extern const cx_rules cx_window_idioms;
extern const cx_rules cx_byte_products;

// Whether cx_native_rules replace a composite, which must then not be inlined.
bool cx_is_native(const cx_node *node);
// Whether a node is a custom call that only says where its one operand lives.
bool cx_is_placement(const cx_node *node);
// A custom call to a registered target, with its layouts made plain.
cx_defs cx_build_foreign_call(cx_builder *b, const cx_node *node);
// The function that a custom call compares or reduces with, or NULL. Rules expect its body as the node's one region.
const cx_function *cx_find_computation(cx_arena *arena, const cx_graph *graph, const cx_node *node);

// `draft` is a copy of a node, with operands that are no longer quantised. Returns the results that the node would
// have, as integers; or nothing if the draft gives those, perhaps after a change to its operands.
cx_defs cx_unquantize(cx_builder *b, const cx_node *original, cx_node *draft);

// A list of values in the graph's arena, for a rule to fill and return.
static inline cx_defs cx_new_defs(cx_builder *b, int count) {
  return (cx_defs){CX_NEW_ARRAY(&b->graph->arena, cx_def *, count), count};
}

// For a rule that would otherwise duplicate work: whether its node's first operand is known to have no other user.
bool cx_has_no_other_user(const cx_builder *b, const cx_def *def);

// Whether the builder stands within a branch of an if or a case, which may never run.
bool cx_is_in_branch(const cx_builder *b);

cx_process_grid cx_grid_of(const cx_builder *b);

// Whether a node's operands are constants, and they and its results are small.
bool cx_is_worth_folding(const cx_node *node);
// The results of a node on constants, as constants, unless it has effects. Its regions must use no outer value.
cx_defs cx_fold(cx_builder *b, const cx_node *node, const cx_evaluator *evaluator);

// The nodes that a pass has seen, and what became of each. All zeros is empty.
typedef struct {
  CX_VECTOR(struct cx_shared *) first_users; // By the id of a value.
  cx_table others;
} cx_sharing;

// What stands for an earlier node of the same region that gives the same results, or NULL.
const cx_defs *cx_sharing_find(const cx_sharing *sharing, const cx_region *region, const cx_node *node);
void cx_sharing_add(cx_sharing *sharing, cx_arena *arena, const cx_region *region, const cx_node *node,
                    cx_defs results);

// Sorts the operands of a sort by an argsort of `keys`, which have their dims. Without a comparator, the first key
// decides, then the next.
cx_defs cx_permute_operands(cx_builder *b, const cx_node *sort, cx_defs keys, cx_regions comparator);

#endif
