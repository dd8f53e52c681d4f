// What the runtime needs of a network between hosts. The module in backend/mpi fills this in, so that only it links
// MPI.
//
// A call returns 0, or a code that `explain` puts in words. None blocks, but for `open` and `gather`, which all hosts
// call in the same order. One thread at a time may use a channel.
#ifndef CX_RUNTIME_NETWORK_H
#define CX_RUNTIME_NETWORK_H

#include <stdbool.h>
#include <stdint.h>

typedef struct cx_channel cx_channel;
typedef struct cx_shipment cx_shipment;

typedef struct {
  int own, count; // Of the hosts.
  int last_tag;
} cx_channel_facts;

typedef struct {
  void *data;
  int64_t bytes;
} cx_span;

enum { CX_NETWORK_VERSION = 1, CX_NETWORK_TEXT = 1024 };

typedef struct {
  int version;
  void (*explain)(int code, char text[CX_NETWORK_TEXT]);

  int (*open)(cx_channel **out, cx_channel_facts *out_facts);
  int (*gather)(cx_channel *channel, int own, int *out_of_each);
  // Mails every host an empty letter. The end of the process does that too.
  void (*close)(cx_channel *channel);
  // Makes every later call fail, on every channel, so that no shipment touches its memory again. The job then fails.
  void (*give_up)(void);

  // A letter is a copy of its two parts. Those from one host to another arrive in order.
  int (*mail)(cx_channel *channel, int host, cx_span head, cx_span body);
  bool (*has_unsent_mail)(cx_channel *channel);
  // The next letter's sender, or -1, and its size. `read` then takes it.
  int (*peek)(cx_channel *channel, int *out_host, int64_t *out_bytes);
  int (*read)(cx_channel *channel, int host, cx_span into);

  // A shipment goes from memory to memory, under a tag from 1 on. Neither side is done before the other has started.
  int (*start)(cx_channel *channel, bool sends, int host, int tag, cx_span memory, cx_shipment **out);
  // Frees a shipment that is done.
  int (*test)(cx_shipment *shipment, bool *out_is_done);
} cx_network;

#define CX_NETWORK_MODULE "cxla-mpi.so"
const cx_network *cx_get_network(void); // The module's one symbol.

#endif
