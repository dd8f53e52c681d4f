// Where the processes of one run hand each other data. Each has a thread of its own, so it may block.
//
// Between two processes, the parcels of one channel arrive in the order in which they were sent. The first failure of
// any process is that of all. So is a state in which none can go on, so a program whose collectives do not match ends.
#ifndef CX_RUNTIME_MEETING_H
#define CX_RUNTIME_MEETING_H

#include <stdatomic.h>

#include "base/status.h"

typedef struct cx_meeting cx_meeting;
typedef struct cx_courier cx_courier;

// A process's number is `replica * partitions + partition`. On one device there is no meeting, and the number is 0.
typedef struct {
  cx_meeting *meeting;
  int process;
} cx_seat;

enum { CX_COLLECTIVE_CHANNEL = -1 };

typedef struct cx_parcel {
  int64_t peer, channel;
  void *data;
  int64_t bytes;
  // The rest is the meeting's, and starts as zeros.
  int sender;
  enum { CX_POSTED, CX_BEING_READ, CX_TAKEN } state;
  bool is_copy;
  struct cx_parcel *next;
} cx_parcel;

typedef struct {
  cx_parcel *items;
  int count;
} cx_parcels;

// For a run of `size` processes, of which so many are on this host. NULL if there is no memory.
cx_meeting *cx_meeting_create(int size, int present);
// Takes the courier that reaches the others, before any process starts.
void cx_meeting_hire(cx_meeting *meeting, cx_courier *courier);
cx_meeting *cx_meeting_retain(cx_meeting *meeting);
void cx_meeting_release(cx_meeting *meeting);

// Tells the processes that compute to stop. A failure sets it too.
atomic_bool *cx_meeting_stop_flag(cx_meeting *meeting);

// Returns once the incoming parcels are filled, straight from their senders' memory, and the outgoing ones are read.
CX_MUST_USE cx_status cx_meeting_exchange(cx_seat seat, cx_parcels outgoing, cx_parcels incoming);
// Leaves a copy for the peer, and does not wait.
CX_MUST_USE cx_status cx_meeting_post(cx_seat seat, cx_parcel parcel);
// Each process ends with this. It takes the status, waits for the others, and gives all of them the same outcome.
CX_MUST_USE cx_status cx_meeting_leave(cx_seat seat, cx_status status);

#endif
