// Starting a run. It first claims its arguments, as a reader or as the one that they are donated to, so that calls from
// other threads either come wholly before it or see the donation.
#include "runtime/launch.h"

static cx_status check_argument(int index, const cx_buffer *argument, const cx_device *device, cx_shape shape) {
  if (!argument || argument->device->client != device->client)
    return cx_fail(CX_INVALID_ARGUMENT, "argument %d %s", index, argument ? "belongs to another client" : "is NULL");
  if (argument->device != device)
    return cx_fail(CX_INVALID_ARGUMENT, "argument %d is on %s, not on %s", index, argument->device->name, device->name);
  return cx_shape_equal(argument->shape, shape) ? CX_OK : cx_refuse_argument(index, shape, argument->shape);
}

static cx_status check_arguments(const cx_launch *l) {
  cx_shapes parameters = l->program->parameters;
  for (int device = 0, index = 0; device < l->executable->device_count; device++)
    for (int i = 0; i < parameters.count; i++, index++)
      CX_TRY(check_argument(index, l->arguments[index], l->executable->devices[device], parameters.items[i]));
  return CX_OK;
}

static bool is_donor(const cx_launch *l, int index) {
  int count = l->program->parameters.count;
  return l->program->donations[index < count ? index : index % count] >= 0 &&
         !(l->event->options.is_kept && l->event->options.is_kept[index]);
}

static cx_status claim_arguments(cx_launch *l) {
  for (; l->claimed < l->argument_count; l->claimed++) {
    cx_buffer *argument = l->arguments[l->claimed];
    bool donates = is_donor(l, l->claimed);
    int before =
        donates ? atomic_fetch_or(&argument->claims, CX_DONATED) : atomic_fetch_add(&argument->claims, CX_READER);
    if (before & CX_DONATED) {
      if (!donates) argument->claims -= CX_READER;
      return cx_fail(CX_INVALID_ARGUMENT, "argument %d has been donated", l->claimed);
    }
    cx_event_hold(l->event, argument);
    // Its memory is taken only if no one else can be looking at it.
    l->event->is_kept[l->claimed] = !donates || before || !argument->owns_memory || cx_is_within_run();
  }
  return CX_OK;
}

static void drop_claims(const cx_launch *l, bool has_started) {
  for (int i = 0; i < l->claimed; i++)
    if (!is_donor(l, i) || !has_started) l->arguments[i]->claims -= is_donor(l, i) ? CX_DONATED : CX_READER;
}

static void hold_results(const cx_launch *l) {
  for (int i = 0; i < l->result_count; i++) {
    cx_event_hold(l->event, l->results[i]);
    l->results[i]->ready = cx_event_retain(l->event);
  }
}

static void note_beginning(cx_event *event) {
  if (event->device->client->timeline) event->begin_ns = cx_now_ns();
}

// In the runtime's queue

// The program expects a donated argument in its result's memory, so one whose memory was not taken is copied there.
static cx_status run_on_device(cx_event *event) {
  const cx_program *program = event->executable->program;
  cx_client *client = event->device->client;
  note_beginning(event);
  for (int i = 0; i < program->parameters.count; i++) {
    if (event->buffers[i]->ready) CX_TRY(cx_buffer_outcome(event->buffers[i]));
    if (program->donations[i] < 0) continue;
    void *result = event->memories[program->parameters.count + program->donations[i]];
    if (result != event->memories[i])
      CX_TRY(cx_copy_now(client, CX_BETWEEN_DEVICES, result, event->memories[i],
                         cx_shape_bytes(event->buffers[i]->shape)));
  }
  if (event->device == event->executable->devices[0]) client->runs++;
  cx_run run = {program,    event->memories, &event->options, cx_event_stop_flag(event), event->device->entry.handle,
                event->seat};
  return client->backend->blocking->run(client->state, &run);
}

static cx_status perform(cx_event *event) {
  cx_status status = run_on_device(event);
  return event->seat.meeting ? cx_meeting_leave(event->seat, status) : status;
}

static cx_status allocate_results(const cx_launch *l) {
  const cx_shape *shapes = l->program->results.items;
  for (int i = 0; i < l->argument_count; i++) {
    int result = l->program->donations[i];
    if (!l->event->is_kept[i])
      l->results[result] = cx_buffer_over(l->event->device, shapes[result], l->arguments[i]->memory);
  }
  for (int i = 0; i < l->result_count; i++)
    if (!l->results[i]) CX_TRY(cx_buffer_create(l->event->device, shapes[i], &l->results[i]));
  return CX_OK;
}

bool cx_launch_hand_over(const cx_launch *l) {
  bool has_any = false;
  for (int i = 0; i < l->argument_count; i++) {
    cx_buffer *result = l->event->is_kept[i] ? NULL : l->results[l->program->donations[i]];
    if (!result || result->owns_memory) continue;
    l->arguments[i]->owns_memory = false;
    has_any = result->owns_memory = true;
  }
  return has_any;
}

static bool arguments_are_ready(const cx_launch *l) {
  for (int i = 0; i < l->argument_count; i++)
    if (l->arguments[i]->ready && !l->arguments[i]->ready->is_done) return false;
  return true;
}

cx_status cx_launch_prepare(cx_launch *l) {
  CX_TRY(claim_arguments(l));
  if (cx_is_within_run() && !arguments_are_ready(l))
    return cx_fail(CX_INVALID_ARGUMENT, "a callback cannot use the result of a run that is queued behind its own");
  CX_TRY(allocate_results(l));
  hold_results(l);
  return CX_OK;
}

// A callback's run cannot go to the queue, whose first run is waiting for the callback. A brief one need not.
static cx_status start_here(cx_launch *l) {
  cx_device *device = l->event->device;
  CX_TRY(cx_launch_prepare(l));
  bool must_follow_readers = cx_launch_hand_over(l) && device->queued;
  if (must_follow_readers) {
    cx_device_take_place(device, l->program);
    cx_device_enqueue(l->event);
  } else {
    cx_event_perform(l->event);
    l->event->is_done = true;
  }
  return CX_OK;
}

// In the back end's own queue

static cx_status hand_to_backend(cx_launch *l) {
  cx_event *event = l->event;
  cx_client *client = event->device->client;
  CX_TRY(claim_arguments(l));
  cx_shapes shapes = l->program->results;
  for (int i = 0; i < l->result_count; i++) {
    l->results[i] = cx_buffer_over(l->executable->devices[i / shapes.count], shapes.items[i % shapes.count], NULL);
    if (!l->results[i]) return cx_out_of_memory();
  }
  hold_results(l);
  note_beginning(event);
  cx_run_options options = event->options;
  options.is_kept = event->is_kept;
  CX_TRY(client->backend->queue->launch(client->state,
                                        &(cx_run){l->program, event->memories, &options, &event->is_cancelled}, event));
  for (int i = 0; i < l->result_count; i++) {
    l->results[i]->memory = event->memories[l->argument_count + i];
    l->results[i]->owns_memory = true;
  }
  client->runs++;
  return CX_OK;
}

static cx_status start(cx_launch *l) {
  cx_device *device = l->event->device;
  bool blocks = device->client->backend->blocking;
  bool is_brief = l->program->is_brief && !device->client->max_in_flight;
  if (blocks && (cx_is_within_run() || (is_brief && arguments_are_ready(l)))) return start_here(l);
  cx_device_take_place(device, l->program);
  cx_status status = blocks ? cx_launch_prepare(l) : hand_to_backend(l);
  if (status) {
    cx_device_give_place_back(device, l->program);
    return status;
  }
  if (blocks) cx_launch_hand_over(l);
  cx_device_enqueue(l->event);
  return CX_OK;
}

cx_status cx_launch_begin(cx_launch *l, cx_device *device, const cx_run_options *options) {
  l->event =
      cx_event_create(device, l->argument_count + l->result_count, device->client->backend->blocking ? perform : NULL);
  if (!l->event) return cx_out_of_memory();
  l->executable->references++;
  l->event->executable = l->executable;
  return options ? cx_accept_options(&l->event->options, sizeof l->event->options, options) : CX_OK;
}

void cx_launch_end(const cx_launch *l, bool has_started) {
  if (!l->event) return;
  drop_claims(l, has_started);
  if (has_started) return;
  cx_event_let_go(l->event);
  for (int i = 0; i < l->result_count; i++) {
    cx_buffer_release(l->results[i]);
    l->results[i] = NULL;
  }
}

cx_status cx_execute(cx_executable *executable, cx_buffer *const *arguments, int argument_count,
                     const cx_run_options *options, cx_buffer **out_results, cx_event **out_done) {
  if (out_done) *out_done = NULL;
  CX_GIVEN(executable, "the executable");
  const cx_program *program = executable->program;
  int device_count = executable->device_count;
  cx_launch l = {
      NULL, executable, program, arguments, out_results, argument_count, device_count * program->results.count};
  if (l.result_count) CX_GIVEN(out_results, "`out_results`");
  for (int i = 0; i < l.result_count; i++) out_results[i] = NULL;
  if (argument_count) CX_GIVEN(arguments, "the list of arguments");
  CX_TRY(cx_check_argument_count(device_count * program->parameters.count, argument_count));
  if (executable->family)
    return cx_family_execute(executable, arguments, argument_count, options, out_results, out_done);
  CX_TRY(check_arguments(&l));
  if (executable->place_count > 1 && executable->client->backend->blocking)
    return cx_launch_together(&l, options, out_done);
  cx_status status = cx_launch_begin(&l, executable->devices[0], options);
  if (!status) status = start(&l);
  cx_launch_end(&l, !status);
  if (out_done && !status)
    *out_done = l.event;
  else
    cx_event_release(l.event);
  return status;
}
