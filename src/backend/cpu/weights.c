// The copies for loops and groups lie behind the plan's workspace. Each outermost step has that memory to itself.
#include "backend/cpu/weights.h"

#include "base/os/machine.h"

enum { MOST_BYTES = 64 << 20 }; // In the workspace. Beyond that, memory matters more than the time to pack.

struct cx_packed_copy {
  const cx_routine *product; // The first that asked for it.
  int slot;
  int64_t offset; // In the slot.
  cx_place place;
  int first_address; // Of the operand and the copy, unless it is constant.
  cx_packed_copy *next;
};

bool cx_packer_offers(const cx_packer *p, const cx_binding *operand, bool repeats) {
  if (operand->slot->place.area == CX_IN_CONSTANT) return true;
  return (repeats || operand->steady_loops) && cx_shape_bytes(operand->layout.shape) <= MOST_BYTES - p->bytes;
}

static const cx_packed_copy *find_copy(const cx_packed_copy *list, const cx_packed_copy *wanted) {
  while (list && !(list->slot == wanted->slot && list->offset == wanted->offset &&
                   cx_ints_equal(list->product->packing.layout, wanted->product->packing.layout)))
    list = list->next;
  return list;
}

static cx_place pack_now(cx_packer *p, const cx_routine *product, const void *operand) {
  void *memory = cx_arena_take_aligned(&p->program->arena, product->packing.bytes);
  product->packing.pack(product->plan, operand, memory, NULL);
  return (cx_place){CX_IN_CONSTANT, CX_KEPT_CONSTANT, .data = memory};
}

static cx_place reserve(cx_packer *p, int64_t bytes) {
  int64_t offset = cx_round_up(p->plan->workspace_bytes, CX_ALIGNMENT) + p->bytes;
  p->bytes += cx_round_up(bytes, CX_ALIGNMENT);
  p->program->workspace_bytes = cx_max(p->program->workspace_bytes, offset + bytes);
  return (cx_place){CX_IN_WORKSPACE, .offset = offset};
}

static void settle(cx_packer *p, cx_packed_copy *copy, cx_place operand) {
  if (operand.area == CX_IN_CONSTANT) {
    copy->place = pack_now(p, copy->product, (const char *)operand.data + operand.offset);
    return;
  }
  copy->place = reserve(p, copy->product->packing.bytes);
  copy->first_address = p->program->places.count;
  CX_PUSH(&p->program->arena, p->program->places, operand);
  CX_PUSH(&p->program->arena, p->program->places, copy->place);
}

static cx_packed_copy **list_for(cx_packer *p, const cx_binding *operand) {
  if (operand->slot->place.area != CX_IN_CONSTANT) return &p->waiting[p->loops - operand->steady_loops];
  if (!p->constants) p->constants = CX_NEW_ARRAY(p->scratch, cx_packed_copy *, p->plan->slots.count);
  return &p->constants[operand->slot->id];
}

void cx_packer_serve(cx_packer *p, const cx_routine *product, cx_bindings bindings, int first_address) {
  if (!product->packing.pack) return;
  const cx_binding *operand = &bindings.items[product->packing.operand];
  int address = first_address + product->packing.operand;
  cx_packed_copy **list = list_for(p, operand), wanted = {product, operand->slot->id, operand->offset, .next = *list};
  const cx_packed_copy *copy = find_copy(*list, &wanted);
  if (!copy) {
    settle(p, &wanted, p->program->places.items[address]);
    copy = *list = CX_CLONE(&p->program->arena, &wanted, 1);
  }
  p->program->places.items[address] = copy->place;
}

const cx_packed_copy *cx_packer_finish_step(cx_packer *p) {
  const cx_packed_copy *copies = p->waiting[p->loops];
  p->waiting[p->loops] = NULL;
  if (!p->loops) p->bytes = 0;
  return copies;
}

void cx_pack_weights(const cx_packed_copy *copies, cx_frame *frame) {
  for (const cx_packed_copy *copy = copies; copy; copy = copy->next) {
    int64_t begin = frame->timeline ? cx_now_ns() : 0;
    void **addresses = frame->addresses + copy->first_address;
    copy->product->packing.pack(copy->product->plan, addresses[0], addresses[1], frame->pool);
    if (frame->timeline) cx_timeline_record(frame->timeline, "pack", "step", begin);
  }
}
