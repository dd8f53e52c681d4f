// A client's link to the other hosts of a job, which sorts their letters by run. A host is a process of the launcher.
//
// Two hosts count the runs that they share, and start them in the same order. So a count names a run for both.
#ifndef CX_RUNTIME_HOSTS_H
#define CX_RUNTIME_HOSTS_H

#include <pthread.h>

#include "cxla/client.h"
#include "runtime/meeting.h"
#include "runtime/network.h"

typedef enum { CX_PARCEL_LETTER, CX_FAILURE_LETTER, CX_STUCK_LETTER, CX_LEFT_LETTER } cx_letter_kind;

// All hosts have the same byte order.
typedef struct {
  int64_t run;
  int32_t kind;
  int32_t sender, receiver, tag; // Of a parcel. Its bytes are the body, unless it has the tag of a shipment.
  int64_t channel, bytes;
  uint64_t number; // A failure's code, whose message is the body; or the balance of a host that is stuck.
} cx_letter_head;

typedef struct cx_letter {
  cx_parcel parcel; // First, so that freeing it frees the letter.
  struct cx_letter *next;
  int host;
  int64_t body_bytes;
  cx_letter_head head;
  char body[]; // A zero follows it.
} cx_letter;

// One run's place in the count of each host, or -1 where that host has no part in it.
typedef struct cx_address {
  int64_t *runs;
  struct cx_address *next;
} cx_address;

typedef struct {
  const cx_network *network;
  cx_channel *channel;
  cx_channel_facts facts;
  int *device_counts;
  double patience_s;

  pthread_mutex_t mutex; // For the channel, and all that follows.
  struct cx_host {
    int64_t runs;
    int tag;
    bool has_gone;
  } * others;
  cx_address *addresses; // Of the runs that have started here, and not ended.
  cx_letter *letters, **last;
} cx_hosts;

// Sets *out to NULL unless a launcher has started several processes. Otherwise it waits for all to call it.
CX_MUST_USE cx_status cx_hosts_join(const cx_client_options *options, int device_count, cx_hosts **out);
void cx_hosts_free(cx_hosts *hosts);

// The rest needs the mutex.

// Turns a code of the network into a status.
CX_MUST_USE cx_status cx_hosts_check(const cx_hosts *hosts, int code);
// Numbers a run for each host whose entry is not -1. One that never started gives its numbers back.
void cx_hosts_move_in(cx_hosts *hosts, cx_address *address);
void cx_hosts_move_out(cx_hosts *hosts, cx_address *address, bool has_started);
// The run's oldest letter, or NULL. Free it with cx_free.
CX_MUST_USE cx_status cx_hosts_next_letter(cx_hosts *hosts, const cx_address *address, cx_letter **out);

#endif
