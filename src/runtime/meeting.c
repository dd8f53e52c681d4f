// One mutex guards all the mailboxes, and is let go while bytes are copied. News of other hosts comes only by polling,
// which one of the waiting processes does for all.
#include "runtime/meeting.h"

#include <pthread.h>
#include <sched.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "runtime/courier.h"

struct cx_meeting {
  atomic_int references;
  atomic_bool must_stop;
  pthread_mutex_t mutex;
  pthread_cond_t has_news;
  uint64_t news; // Counts the changes that a process may be waiting for.
  int size, present, left;
  int waiting; // Those that have seen the latest news, and still cannot go on.
  cx_status failure;
  cx_courier *courier; // NULL if all are present.
  bool has_poller;
  cx_parcel *mailboxes[]; // By receiver, oldest first.
};

cx_meeting *cx_meeting_create(int size, int present) {
  cx_meeting *m = cx_allocate_zeroed(sizeof *m + size * sizeof(cx_parcel *));
  if (!m) return NULL;
  m->references = 1;
  m->size = size;
  m->present = present;
  pthread_mutex_init(&m->mutex, NULL);
  pthread_cond_init(&m->has_news, NULL);
  return m;
}

void cx_meeting_hire(cx_meeting *m, cx_courier *courier) { m->courier = courier; }

cx_meeting *cx_meeting_retain(cx_meeting *m) {
  m->references++;
  return m;
}

void cx_meeting_release(cx_meeting *m) {
  if (!m || --m->references) return;
  for (int i = 0; i < m->size; i++) // Only copies are left.
    for (cx_parcel *parcel; (parcel = m->mailboxes[i]); cx_free(parcel)) m->mailboxes[i] = parcel->next;
  cx_courier_free(m->courier);
  cx_status_free(m->failure);
  pthread_cond_destroy(&m->has_news);
  pthread_mutex_destroy(&m->mutex);
  cx_free(m);
}

atomic_bool *cx_meeting_stop_flag(cx_meeting *m) { return &m->must_stop; }

static void announce(cx_meeting *m) {
  m->news++;
  m->waiting = 0;
  pthread_cond_broadcast(&m->has_news);
}

// Takes the status. It is for a failure that the other hosts know of, or cannot be told.
static void note_failure(cx_meeting *m, cx_status status) {
  if (!status) return;
  if (m->failure)
    cx_status_free(status);
  else
    m->failure = status;
  m->must_stop = true;
  announce(m);
}

static void fail(cx_seat seat, cx_status status) {
  cx_meeting *m = seat.meeting;
  bool must_tell = m->courier && !m->failure;
  note_failure(m, cx_status_prefix(status, "process %d: ", seat.process));
  if (must_tell) note_failure(m, cx_courier_tell_failure(m->courier, m->failure));
}

static void put_in_mailbox(cx_meeting *m, cx_parcel *parcel) {
  cx_parcel **link = &m->mailboxes[parcel->peer];
  while (*link) link = &(*link)->next;
  *link = parcel;
}

// After a failure nobody asks for them, and their senders would wait.
static void drop_foreign_parcels(cx_meeting *m) {
  for (int i = 0; i < m->size; i++) {
    for (cx_parcel **link = &m->mailboxes[i], *parcel; (parcel = *link);) {
      if (cx_courier_serves(m->courier, parcel->sender)) {
        *link = parcel->next;
        note_failure(m, cx_courier_fetch(m->courier, parcel, NULL));
      } else {
        link = &parcel->next;
      }
    }
  }
}

static void pause_polling(cx_meeting *m, int64_t duration_ns) {
  pthread_mutex_unlock(&m->mutex);
  if (duration_ns)
    cx_sleep(duration_ns);
  else
    sched_yield();
  pthread_mutex_lock(&m->mutex);
}

// Returns false if no process of any host can go on.
static bool poll_until_news(cx_seat seat) {
  cx_meeting *m = seat.meeting;
  cx_tidings tidings = {0};
  m->has_poller = true;
  for (uint64_t seen = m->news; m->news == seen && !(tidings.is_deadlock && !m->failure);) {
    if (m->must_stop && !m->failure && m->left < m->present) fail(seat, cx_fail(CX_CANCELLED, "the run was cancelled"));
    if (m->failure) drop_foreign_parcels(m);
    cx_status status = cx_courier_poll(m->courier, m->waiting + m->left == m->present, &tidings);
    if (tidings.arrived) put_in_mailbox(m, tidings.arrived);
    note_failure(m, tidings.failure);
    note_failure(m, status);
    if (tidings.has_news) announce(m);
    if (m->news == seen && !tidings.is_deadlock) pause_polling(m, tidings.pause_ns);
  }
  m->has_poller = false;
  pthread_cond_broadcast(&m->has_news);
  return !tidings.is_deadlock;
}

// Returns false if none can come.
static bool wait_or_poll(cx_seat seat) {
  cx_meeting *m = seat.meeting;
  for (uint64_t seen = m->news; m->news == seen;) {
    if (cx_courier_is_done(m->courier) || m->has_poller)
      pthread_cond_wait(&m->has_news, &m->mutex);
    else if (!poll_until_news(seat))
      return false;
  }
  return true;
}

static void await_news(cx_seat seat, const char *deed, int64_t peer) {
  cx_meeting *m = seat.meeting;
  bool is_last = ++m->waiting + m->left == m->size && !m->failure;
  if (is_last || !wait_or_poll(seat))
    fail(seat, cx_fail(CX_INVALID_ARGUMENT,
                       "it waits to %s process %" PRId64 ", and every other has ended or waits too: "
                       "their collectives and transfers do not match",
                       deed, peer));
}

static void deliver(cx_seat seat, cx_parcel *parcel) {
  cx_meeting *m = seat.meeting;
  parcel->sender = seat.process;
  if (cx_courier_serves(m->courier, parcel->peer))
    note_failure(m, cx_courier_send(m->courier, parcel));
  else
    put_in_mailbox(m, parcel);
}

static cx_parcel *take_out(cx_parcel **mailbox, int64_t sender, int64_t channel) {
  while (*mailbox && ((*mailbox)->sender != sender || (*mailbox)->channel != channel)) mailbox = &(*mailbox)->next;
  cx_parcel *parcel = *mailbox;
  if (parcel) *mailbox = parcel->next;
  return parcel;
}

static void receive(cx_seat seat, cx_parcel *wanted) {
  cx_meeting *m = seat.meeting;
  cx_parcel *found = NULL;
  while (!m->failure && !(found = take_out(&m->mailboxes[seat.process], wanted->peer, wanted->channel)))
    await_news(seat, "hear from", wanted->peer);
  if (!found) return;
  bool fits = found->bytes == wanted->bytes;
  if (!fits)
    fail(seat, cx_fail(CX_INVALID_ARGUMENT, "expected %" PRId64 " bytes from process %d, found %" PRId64, wanted->bytes,
                       found->sender, found->bytes));
  if (cx_courier_serves(m->courier, found->sender)) {
    note_failure(m, cx_courier_fetch(m->courier, found, fits ? wanted : NULL));
    return;
  }
  if (fits) {
    found->state = CX_BEING_READ;
    pthread_mutex_unlock(&m->mutex);
    memcpy(wanted->data, found->data, wanted->bytes);
    pthread_mutex_lock(&m->mutex);
  }
  found->state = CX_TAKEN;
  if (found->is_copy)
    cx_free(found);
  else
    announce(m);
}

// Even after a failure, its memory must outlast a read that has begun.
static void see_off(cx_seat seat, const cx_parcel *parcel) {
  cx_meeting *m = seat.meeting;
  while (parcel->state == CX_BEING_READ || (parcel->state == CX_POSTED && !m->failure))
    await_news(seat, "hand over to", parcel->peer);
  if (parcel->state != CX_POSTED) return;
  cx_parcel **link = &m->mailboxes[parcel->peer];
  while (*link != parcel) link = &(*link)->next;
  *link = parcel->next;
}

static cx_status check_peers(cx_seat seat, cx_parcels parcels) {
  if (!seat.meeting) return cx_fail(CX_INVALID_ARGUMENT, "a program on one device has no other process to meet");
  CX_EACH (parcel, parcels)
    if (parcel->peer < 0 || parcel->peer >= seat.meeting->size)
      return cx_fail(CX_INVALID_ARGUMENT, "the run has no process %" PRId64, parcel->peer);
  return CX_OK;
}

static cx_status unlock_with_outcome(cx_meeting *m) {
  cx_status status = cx_status_copy(m->failure);
  pthread_mutex_unlock(&m->mutex);
  return status;
}

cx_status cx_meeting_exchange(cx_seat seat, cx_parcels outgoing, cx_parcels incoming) {
  CX_TRY(check_peers(seat, outgoing));
  CX_TRY(check_peers(seat, incoming));
  pthread_mutex_lock(&seat.meeting->mutex);
  CX_EACH (parcel, outgoing) deliver(seat, parcel);
  announce(seat.meeting);
  CX_EACH (parcel, incoming) receive(seat, parcel);
  CX_EACH (parcel, incoming)
    while (parcel->state == CX_BEING_READ) await_news(seat, "hear from", parcel->peer);
  CX_EACH (parcel, outgoing) see_off(seat, parcel);
  return unlock_with_outcome(seat.meeting);
}

cx_status cx_meeting_post(cx_seat seat, cx_parcel parcel) {
  CX_TRY(check_peers(seat, (cx_parcels){&parcel, 1}));
  cx_parcel *copy = &parcel; // The courier makes its own.
  parcel.is_copy = true;
  if (!cx_courier_serves(seat.meeting->courier, parcel.peer)) {
    if (!(copy = cx_allocate(sizeof *copy + parcel.bytes))) return cx_out_of_memory();
    *copy = parcel;
    copy->data = memcpy(copy + 1, parcel.data, parcel.bytes);
  }
  pthread_mutex_lock(&seat.meeting->mutex);
  deliver(seat, copy);
  announce(seat.meeting);
  return unlock_with_outcome(seat.meeting);
}

cx_status cx_meeting_leave(cx_seat seat, cx_status status) {
  cx_meeting *m = seat.meeting;
  pthread_mutex_lock(&m->mutex);
  if (status) fail(seat, status);
  if (++m->left == m->present && m->courier) note_failure(m, cx_courier_leave(m->courier));
  announce(m);
  while (m->left < m->present) pthread_cond_wait(&m->has_news, &m->mutex);
  while (!cx_courier_is_done(m->courier)) wait_or_poll(seat);
  return unlock_with_outcome(m);
}
