// Finds a task's operands, and copies boxes of them run by run.
#include "backend/cpu/product/task.h"

enum { PACKED_ROWS_AT_ONCE = 16 };

static void transfer_runs(const cx_product_plan *plan, cx_source tensor, cx_side outer, cx_side inner, char *buffer,
                          bool packs) {
  cx_matrix_copy copy = {.from_dtype = tensor.dtype};
  int64_t *buffer_strides = packs ? copy.to_strides : copy.from_strides;
  int64_t *tensor_strides = packs ? copy.from_strides : copy.to_strides;
  buffer_strides[0] = outer.stride;
  buffer_strides[1] = inner.stride;
  tensor_strides[0] = cx_axis_stride(outer.axis, tensor.role);
  tensor_strides[1] = cx_axis_stride(inner.axis, tensor.role);
  CX_EACH_RUN (i, outer.axis, outer.stretch) {
    int64_t offset = tensor.offset + cx_axis_offset(outer.axis, tensor.role, i.first);
    CX_EACH_RUN (j, inner.axis, inner.stretch) {
      int64_t place = (i.first - outer.stretch.first) * outer.stride + (j.first - inner.stretch.first) * inner.stride;
      char *in_buffer = buffer + place * plan->element_size;
      char *in_tensor =
          tensor.base + (offset + cx_axis_offset(inner.axis, tensor.role, j.first)) * cx_dtype_size(tensor.dtype);
      copy.to = packs ? in_buffer : in_tensor;
      copy.from = packs ? in_tensor : in_buffer;
      copy.sizes[0] = i.count;
      copy.sizes[1] = j.count;
      plan->kernels->copy(&copy);
    }
  }
}

// The taps of a window are short runs. Then each copy takes one tap, and runs along the outermost dimension.
static void transfer(const cx_product_plan *plan, cx_source tensor, cx_side outer, cx_side inner, char *buffer,
                     bool packs) {
  cx_axis merged[2];
  outer.axis = cx_axis_isolate(outer.axis, tensor.role, &merged[0]);
  inner.axis = cx_axis_isolate(inner.axis, tensor.role, &merged[1]);
  const cx_axis *axis = outer.axis;
  int64_t period = cx_axis_period(axis), first = outer.stretch.first, count = outer.stretch.count;
  if (period == 1 || period * axis->dims[0].size >= count) {
    transfer_runs(plan, tensor, outer, inner, buffer, packs);
    return;
  }
  cx_axis outermost = {axis->size / period, 1, {axis->dims[axis->rank - 1]}};
  for (int64_t tap = 0; tap < period; tap++) {
    cx_source shifted = tensor;
    shifted.offset += cx_axis_offset(axis, tensor.role, first + tap);
    cx_side down = {&outermost, {0, cx_ceil_div(count - tap, period)}, outer.stride * period};
    transfer_runs(plan, shifted, down, inner, buffer + tap * outer.stride * plan->element_size, packs);
  }
}

void cx_pack(const cx_product_plan *plan, cx_source source, cx_side outer, cx_side inner, char *buffer) {
  transfer(plan, source, outer, inner, buffer, true);
}

void cx_unpack(const cx_product_plan *plan, cx_source target, cx_side outer, cx_side inner, char *buffer) {
  transfer(plan, target, outer, inner, buffer, false);
}

// This follows the source: a few of its rows across all panels, or else a panel from top to bottom.
void cx_pack_panels(const cx_product_plan *plan, cx_source b, cx_side depth, cx_side columns, cx_scales scales,
                    char *buffer) {
  int64_t panel = plan->panel, size = plan->element_size, height = depth.stretch.count, width = columns.stretch.count;
  int64_t step = cx_axis_stride(columns.axis, CX_B) == 1 && width > panel ? PACKED_ROWS_AT_ONCE : height;
  for (int64_t k = 0; k < height; k += step) {
    cx_side down = {depth.axis, {depth.stretch.first + k, cx_min(step, height - k)}, panel};
    for (int64_t j = 0; j < width; j += panel) {
      cx_side across = {columns.axis, {columns.stretch.first + j, cx_min(panel, width - j)}, 1};
      char *piece = buffer + (j * height + k * panel) * size;
      cx_pack(plan, b, down, across, piece);
      if (scales.items)
        plan->kernels->scale(piece, down.stretch.count, panel, across.stretch.count,
                             (cx_scales){(const char *)scales.items + j * size, scales.dtype});
    }
  }
}

cx_source cx_task_source(const cx_product_task *task, cx_role role) {
  const cx_contraction *form = &task->job->plan->form;
  int64_t offset = form->origins[role] + cx_axis_offset(&form->batch, role, task->entry);
  return (cx_source){task->job->tensors[role], offset, form->dtypes[role], role};
}

static cx_scales pack_scales(const cx_product_task *task) {
  const cx_product_plan *plan = task->job->plan;
  if (!plan->form.has_scales) return (cx_scales){0};
  char *buffer = cx_task_buffer(task, CX_BUFFER_SCALES);
  cx_side once = {&plan->form.depth, {0, 1}, task->columns.count}, across = {&plan->form.columns, task->columns, 1};
  cx_pack(plan, cx_task_source(task, CX_SCALES), once, across, buffer);
  return (cx_scales){buffer, plan->form.dtypes[CX_SCALES]};
}

cx_chains cx_task_chains(const cx_product_task *task, const cx_chain_tables *tables) {
  const cx_product_plan *plan = task->job->plan;
  int64_t down = cx_axis_stride(&plan->form.depth, CX_B), across = cx_axis_stride(&plan->form.columns, CX_B);
  return (cx_chains){
      .a_rows = tables->a_rows,
      .a_depths = tables->a_depths,
      .c_rows = tables->c_rows,
      .columns = task->columns.count,
      .panel = plan->panel,
      .b_stride = plan->packs_b                        ? plan->panel
                  : plan->kind == CX_CHAINS_TRANSPOSED ? across
                                                       : down,
      .b_panel_stride = plan->panel * across,
      .kind = plan->kind,
      .is_a_dense = plan->packs_a ? plan->packs_a_by_rows : cx_axis_is_contiguous(&plan->form.depth, CX_A),
      .is_b_close = plan->keeps_b_close,
      .b_dtype = plan->form.dtypes[CX_B],
      .scales = pack_scales(task),
  };
}

cx_source cx_task_left(const cx_product_task *task, cx_stretch depth) {
  const cx_product_plan *plan = task->job->plan;
  const cx_contraction *form = &plan->form;
  cx_source a = cx_task_source(task, CX_A);
  if (!form->padding.rank) return a;
  if (plan->pads_at_once) return (cx_source){task->job->call->scratch, a.offset, form->dtypes[CX_C], CX_A};

  cx_stretch reaches[] = {cx_axis_reach(&form->rows, CX_A, task->rows),
                          cx_axis_reach(&form->columns, CX_A, task->columns), cx_axis_reach(&form->depth, CX_A, depth)};
  int64_t least = a.offset, greatest = a.offset, line = form->padding.dims[0].size;
  for (int i = 0; i < CX_COUNT(reaches); i++) {
    least += reaches[i].first;
    greatest += reaches[i].first + reaches[i].count - 1;
  }
  cx_stretch lines = {least / line, greatest / line - least / line + 1};
  char *buffer = cx_task_buffer(task, CX_BUFFER_PADDED);
  cx_padding_write(&form->padding, plan->kernels, a.base, a.dtype, lines, buffer, plan->element_size);
  return (cx_source){buffer, a.offset - lines.first * line, form->dtypes[CX_C], CX_A};
}
