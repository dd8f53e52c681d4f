// A meeting's dealings with the processes that other hosts run. The meeting's mutex guards it.
//
// A small parcel travels in a letter. A large one is announced by a letter, and shipped from memory to memory once its
// receiver asks. When a call fails, the network is lost: every parcel is let go, and the run ends without the others.
#ifndef CX_RUNTIME_COURIER_H
#define CX_RUNTIME_COURIER_H

#include "runtime/hosts.h"

// Takes a number in the order of runs, so it is the last step before a run is queued. NULL if there is no memory.
cx_courier *cx_courier_create(cx_hosts *hosts, const int *host_of_process, int size);
void cx_courier_free(cx_courier *courier);
bool cx_courier_serves(const cx_courier *courier, int64_t process);

// Each leaves its last argument CX_TAKEN, or CX_BEING_READ until a poll finds the bytes moved. A copy is sent at once.
CX_MUST_USE cx_status cx_courier_send(cx_courier *courier, cx_parcel *parcel);
// Frees what a poll had brought. Without `wanted`, its bytes are dropped.
CX_MUST_USE cx_status cx_courier_fetch(cx_courier *courier, cx_parcel *arrived, cx_parcel *wanted);

CX_MUST_USE cx_status cx_courier_tell_failure(cx_courier *courier, cx_status failure);
// This host's processes have ended. The run is over once cx_courier_is_done.
CX_MUST_USE cx_status cx_courier_leave(cx_courier *courier);
bool cx_courier_is_done(const cx_courier *courier);

typedef struct {
  bool has_news;
  cx_parcel *arrived; // Its peer is the process that it is for.
  cx_status failure;  // Of another host, which has told all.
  bool is_deadlock;   // No process of any host can go on.
  int64_t pause_ns;   // Before the next poll.
} cx_tidings;

// `is_stuck` says that each of this host's processes waits, or has ended.
CX_MUST_USE cx_status cx_courier_poll(cx_courier *courier, bool is_stuck, cx_tidings *out);

#endif
