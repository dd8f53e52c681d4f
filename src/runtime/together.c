// A run on several devices is an event in the queue of each. They end together, so the first stands for them all.
#include "base/memory.h"
#include "runtime/courier.h"
#include "runtime/launch.h"

typedef struct {
  cx_launch *parts;
  cx_event **events; // By falling address of their devices, which is the order for places and for mutexes.
  int count;
  int *hosts; // Of each process of the run, of which there are
  int size;   // so many.
} team;

static cx_status begin_parts(const team *t, const cx_launch *whole, const cx_run_options *options) {
  cx_meeting *meeting = cx_meeting_create(t->size, t->count);
  cx_status status = meeting ? CX_OK : cx_out_of_memory();
  int arguments = whole->program->parameters.count, results = whole->program->results.count;
  for (int process = 0, i = 0; process < t->size && !status; process++) {
    cx_device *device = whole->executable->places[process];
    t->hosts[process] = device->entry.info.process_index;
    if (!device->entry.info.is_addressable) continue;
    cx_launch *part = &t->parts[i];
    *part = (cx_launch){NULL, whole->executable, whole->program, .argument_count = arguments, .result_count = results};
    if (arguments) part->arguments = whole->arguments + (ptrdiff_t)i * arguments;
    if (results) part->results = whole->results + (ptrdiff_t)i * results;
    if ((status = cx_launch_begin(part, device, options))) break;
    part->event->seat = (cx_seat){cx_meeting_retain(meeting), process};
    if (part->event->options.is_kept) part->event->options.is_kept += (ptrdiff_t)i * arguments;
    i++;
  }
  cx_meeting_release(meeting);
  return status;
}

static void order_events(const team *t) {
  for (int i = 0, place; i < t->count; i++) {
    cx_event *event = t->parts[i].event;
    for (place = i; place && t->events[place - 1]->device < event->device; place--)
      t->events[place] = t->events[place - 1];
    t->events[place] = event;
  }
}

static cx_status reach_other_hosts(const team *t) {
  if (t->count == t->size) return CX_OK;
  cx_courier *courier = cx_courier_create(t->parts->executable->client->hosts, t->hosts, t->size);
  cx_meeting_hire(t->parts->event->seat.meeting, courier);
  return courier ? CX_OK : cx_out_of_memory();
}

static cx_status start(const team *t) {
  const cx_program *program = t->parts->program;
  order_events(t);
  for (int i = 0; i < t->count; i++) cx_device_take_place(t->events[i]->device, program);
  cx_status status = CX_OK;
  for (int i = 0; i < t->count && !status; i++)
    status = cx_status_prefix(cx_launch_prepare(&t->parts[i]), "%s: ", t->parts[i].event->device->name);
  if (!status) status = reach_other_hosts(t);
  if (!status) status = cx_device_enqueue_together(t->events, t->count);
  for (int i = 0; i < t->count; i++) {
    if (status)
      cx_device_give_place_back(t->events[i]->device, program);
    else
      cx_launch_hand_over(&t->parts[i]);
  }
  return status;
}

cx_status cx_launch_together(const cx_launch *whole, const cx_run_options *options, cx_event **out_done) {
  if (cx_is_within_run()) return cx_fail(CX_INVALID_ARGUMENT, "a callback cannot start a run on several devices");
  team t = {.count = whole->executable->device_count, .size = whole->executable->place_count};
  if (!(t.parts = cx_allocate_zeroed(t.count * (sizeof *t.parts + sizeof(cx_event *)) + t.size * sizeof(int))))
    return cx_out_of_memory();
  t.events = (cx_event **)(t.parts + t.count);
  t.hosts = (int *)(t.events + t.count);
  cx_status status = begin_parts(&t, whole, options);
  if (!status) status = start(&t);
  if (!status && out_done) *out_done = cx_event_retain(t.parts->event);
  for (int i = 0; i < t.count; i++) {
    cx_launch_end(&t.parts[i], !status);
    cx_event_release(t.parts[i].event);
  }
  cx_free(t.parts);
  return status;
}
