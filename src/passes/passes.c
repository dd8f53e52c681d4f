// Which rules each pass runs.
#include "passes/rewriter.h"

void cx_legalize(const cx_graph *graph, const cx_function *entry, cx_process_grid grid, cx_graph *out) {
  static const cx_rules *const tables[] = {
      &cx_refusals,        &cx_native_rules,  &cx_library_rules,    &cx_canonical_rules,
      &cx_ordering_idioms, &cx_promotions,    &cx_decompositions,   &cx_window_decompositions,
      &cx_body_loops,      &cx_batch_norms,   &cx_random_rules,     &cx_collective_rules,
      &cx_special_cases,   &cx_packing_rules, &cx_reduction_blocks, NULL};
  cx_rewrite(&(cx_pass){tables, .grid = grid}, graph, entry, out);
}

void cx_optimize(const cx_graph *graph, const cx_evaluator *evaluator, cx_graph *out) {
  // What a rule builds has to be legal too.
  static const cx_rules *const tables[] = {&cx_canonical_rules, &cx_simplifications, &cx_speed_idioms,
                                           &cx_promotions,      &cx_window_idioms,   &cx_reduction_blocks,
                                           &cx_row_blocks,      &cx_byte_products,   NULL};
  cx_rewrite(&(cx_pass){tables, true, evaluator, cx_is_worth_folding}, graph, graph->functions.items[0], out);
  cx_prune(out, cx_main(out));
}
