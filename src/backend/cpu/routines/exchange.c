// The ops that collectives are composed from. They only move bytes, so each is a list of parcels for the run's meeting.
#include "backend/cpu/routine.h"

typedef struct {
  cx_ints ids; // Rows of processes: groups, or pairs of a source and a target.
  int64_t width, channel;
  int64_t bytes;  // Of one parcel.
  int64_t stride; // From what one member of a group is sent to what the next is.
} route;

// The rest of a row is filled up with -1.
static const int64_t *find_group(const route *r, int process) {
  for (int i = 0; i < r->ids.count; i++)
    if (r->ids.items[i] == process) return r->ids.items + i - i % r->width;
  return NULL;
}

static void exchange(const void *plan, const cx_routine_call *call) {
  const route *r = plan;
  const int64_t *group = find_group(r, call->seat.process);
  cx_parcels outgoing = {call->scratch}, incoming = {outgoing.items + r->width};
  for (int64_t i = 0; i < r->width; i++) {
    char *from = (char *)call->operands[0] + i * r->stride, *to = (char *)call->results[0] + i * r->bytes;
    if (!group || group[i] < 0) {
      memset(to, 0, r->bytes);
      continue;
    }
    outgoing.items[outgoing.count++] = (cx_parcel){group[i], r->channel, from, r->bytes};
    incoming.items[incoming.count++] = (cx_parcel){group[i], r->channel, to, r->bytes};
  }
  *call->failure = cx_meeting_exchange(call->seat, outgoing, incoming);
}

// A parcel for each pair that has this process on one side.
static cx_parcels list_pairs(const route *r, const cx_routine_call *call, bool is_target, cx_parcel *room) {
  cx_parcels parcels = {room};
  void *data = is_target ? call->results[0] : (void *)call->operands[0];
  for (const int64_t *pair = r->ids.items; pair < r->ids.items + r->ids.count; pair += 2)
    if (pair[is_target] == call->seat.process)
      parcels.items[parcels.count++] = (cx_parcel){pair[!is_target], r->channel, data, r->bytes};
  if (is_target && !parcels.count) memset(data, 0, r->bytes);
  return parcels;
}

static void shift(const void *plan, const cx_routine_call *call) {
  cx_parcels outgoing = list_pairs(plan, call, false, call->scratch);
  *call->failure =
      cx_meeting_exchange(call->seat, outgoing, list_pairs(plan, call, true, outgoing.items + outgoing.count));
}

static void post(const void *plan, const cx_routine_call *call) {
  cx_parcels outgoing = list_pairs(plan, call, false, call->scratch);
  CX_EACH (parcel, outgoing)
    if (!*call->failure) *call->failure = cx_meeting_post(call->seat, *parcel);
}

static void collect(const void *plan, const cx_routine_call *call) {
  *call->failure = cx_meeting_exchange(call->seat, (cx_parcels){0}, list_pairs(plan, call, true, call->scratch));
}

cx_routine cx_prepare_exchange(const cx_routine_request *request) {
  static void (*const ways[CX_OP_COUNT])(const void *plan, const cx_routine_call *call) = {
      [CX_OP_EXCHANGE] = exchange, [CX_OP_SHIFT] = shift, [CX_OP_POST] = post, [CX_OP_COLLECT] = collect};
  const cx_node *node = request->node;
  cx_shape shape = (node->results.count ? cx_result(node, 0) : cx_operand(node, 0))->shape;
  cx_ints rows = cx_ints_copy(request->arena, cx_attr_ints(node, CX_ATTR_GROUPS));
  route r = {{rows.items + 1, rows.count - 1},
             rows.items[0],
             cx_attr_at(node, CX_ATTR_CHANNEL, 0, CX_COLLECTIVE_CHANNEL),
             cx_shape_bytes(shape)};
  if (node->op == CX_OP_EXCHANGE) {
    r.bytes /= r.width;
    r.stride = cx_operand(node, 0)->shape.dims[0] > 1 ? r.bytes : 0;
  }
  return (cx_routine){ways[node->op], CX_CLONE(request->arena, &r, 1), 2L * rows.count * (int64_t)sizeof(cx_parcel),
                      .cost = INT64_MAX};
}

static void tell_process(const void *plan, const cx_routine_call *call) {
  (void)plan;
  *(uint32_t *)call->results[0] = call->seat.process;
}

cx_routine cx_prepare_process(const cx_routine_request *request) {
  (void)request;
  return (cx_routine){tell_process, .cost = 1};
}
