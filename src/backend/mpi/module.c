// The network, on MPI. A channel is a communicator of its own, and letters have the tag 0. If the program has started
// MPI, it also ends it.
#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/network.h"

enum { LETTER_TAG = 0, IS_OVER = -1, HAS_NO_THREADS = -2 };

#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    int tried = (call);                                                                                                \
    if (tried) return tried;                                                                                           \
  } while (0)

struct cx_shipment {
  MPI_Request request;
  cx_shipment *next; // In an outbox, where it has
  char letter[];     // these bytes.
};

// Never freed: MPI could give a new communicator the letters that are still on their way to an old one.
struct cx_channel {
  MPI_Comm communicator;
  cx_channel_facts facts;
  cx_shipment *outbox;
  bool is_closed;
  cx_channel *next;
};

static struct {
  pthread_once_t once;
  pthread_rwlock_t lock; // Calls read. What ends MPI, or changes the list, writes.
  pid_t owner;
  int start_code;
  bool is_ours;
  atomic_bool is_over;
  cx_channel *channels;
} job = {PTHREAD_ONCE_INIT, PTHREAD_RWLOCK_INITIALIZER};

static void explain(int code, char text[CX_NETWORK_TEXT]) {
  _Static_assert(MPI_MAX_ERROR_STRING <= CX_NETWORK_TEXT, "");
  if (code > 0 && !MPI_Error_string(code, text, &(int){0})) return;
  snprintf(text, CX_NETWORK_TEXT, "%s",
           code == HAS_NO_THREADS ? "it must be started with MPI_THREAD_MULTIPLE"
                                  : "this process has left the job, after a failure, a fork or MPI_Finalize");
}

static bool is_usable(void) {
  int has_ended = 0;
  return !job.is_over && !MPI_Finalized(&has_ended) && !has_ended;
}

// Each call is between these two, so that an exit on another thread cannot end MPI under it.
static bool enter(void) {
  pthread_rwlock_rdlock(&job.lock);
  return is_usable();
}

static int leave(int code) {
  pthread_rwlock_unlock(&job.lock);
  return code;
}

static void give_up(void) { job.is_over = true; }

// MPI counts in ints, so a span past 2 GiB is one element of a type that is made for it.
static int describe_bytes(int64_t bytes, int *out_count, MPI_Datatype *out_type) {
  enum { CHUNK = 1 << 30 };
  *out_count = bytes > INT_MAX ? 1 : (int)bytes;
  *out_type = MPI_BYTE;
  if (bytes <= INT_MAX) return 0;
  MPI_Datatype parts[] = {MPI_BYTE, MPI_BYTE};
  TRY(MPI_Type_contiguous(CHUNK, MPI_BYTE, &parts[0]));
  int code = MPI_Type_create_struct(2, (int[]){(int)(bytes / CHUNK), (int)(bytes % CHUNK)},
                                    (MPI_Aint[]){0, bytes - bytes % CHUNK}, parts, out_type);
  MPI_Type_free(&parts[0]);
  return code ? code : MPI_Type_commit(out_type);
}

static int begin(const cx_channel *channel, bool sends, int host, int tag, cx_span memory, MPI_Request *out) {
  int count;
  MPI_Datatype type;
  TRY(describe_bytes(memory.bytes, &count, &type));
  int code = sends ? (tag == LETTER_TAG ? MPI_Isend : MPI_Issend)(memory.data, count, type, host, tag,
                                                                  channel->communicator, out)
                   : MPI_Irecv(memory.data, count, type, host, tag, channel->communicator, out);
  if (type != MPI_BYTE) MPI_Type_free(&type);
  return code;
}

// Letters

static int send_letter(cx_channel *channel, int host, cx_span head, cx_span body) {
  cx_shipment *shipment = malloc(sizeof *shipment + head.bytes + body.bytes);
  if (!shipment) return MPI_ERR_NO_MEM;
  if (head.bytes) memcpy(shipment->letter, head.data, head.bytes);
  if (body.bytes) memcpy(shipment->letter + head.bytes, body.data, body.bytes);
  *shipment = (cx_shipment){MPI_REQUEST_NULL, channel->outbox};
  channel->outbox = shipment;
  return begin(channel, true, host, LETTER_TAG, (cx_span){shipment->letter, head.bytes + body.bytes},
               &shipment->request);
}

static int sweep_outbox(cx_channel *channel) {
  for (cx_shipment **link = &channel->outbox, *shipment; (shipment = *link);) {
    int is_done;
    TRY(MPI_Test(&shipment->request, &is_done, MPI_STATUS_IGNORE));
    if (is_done) {
      *link = shipment->next;
      free(shipment);
    } else {
      link = &shipment->next;
    }
  }
  return 0;
}

static int find_letter(cx_channel *channel, int *out_host, int64_t *out_bytes) {
  MPI_Status status;
  MPI_Count bytes;
  int is_found;
  TRY(sweep_outbox(channel));
  TRY(MPI_Iprobe(MPI_ANY_SOURCE, LETTER_TAG, channel->communicator, &is_found, &status));
  if (!is_found) return 0;
  TRY(MPI_Get_elements_x(&status, MPI_BYTE, &bytes));
  *out_host = status.MPI_SOURCE;
  *out_bytes = bytes;
  return 0;
}

static int receive_letter(const cx_channel *channel, int host, cx_span into) {
  MPI_Request request;
  TRY(begin(channel, false, host, LETTER_TAG, into, &request));
  return MPI_Waitany(1, &request, &(int){0}, MPI_STATUS_IGNORE);
}

static int mail(cx_channel *channel, int host, cx_span head, cx_span body) {
  return leave(enter() ? send_letter(channel, host, head, body) : IS_OVER);
}

static bool has_unsent_mail(cx_channel *channel) { return channel->outbox; }

static int peek(cx_channel *channel, int *out_host, int64_t *out_bytes) {
  *out_host = -1;
  return leave(enter() ? find_letter(channel, out_host, out_bytes) : IS_OVER);
}

static int read_letter(cx_channel *channel, int host, cx_span into) {
  return leave(enter() ? receive_letter(channel, host, into) : IS_OVER);
}

// Shipments

static int start(cx_channel *channel, bool sends, int host, int tag, cx_span memory, cx_shipment **out) {
  cx_shipment *shipment = *out = malloc(sizeof *shipment);
  if (!shipment) return MPI_ERR_NO_MEM;
  int code = leave(enter() ? begin(channel, sends, host, tag, memory, &shipment->request) : IS_OVER);
  if (code) free(shipment);
  return code;
}

static int test(cx_shipment *shipment, bool *out_is_done) {
  int is_done = 0, code = leave(enter() ? MPI_Test(&shipment->request, &is_done, MPI_STATUS_IGNORE) : IS_OVER);
  *out_is_done = code || is_done;
  if (*out_is_done) free(shipment);
  return code;
}

// The life of a channel, and of MPI

static int say_goodbye(cx_channel *channel) {
  for (int host = 0; host < channel->facts.count && !channel->is_closed; host++)
    if (host != channel->facts.own) TRY(send_letter(channel, host, (cx_span){0}, (cx_span){0}));
  channel->is_closed = true;
  return sweep_outbox(channel);
}

static void close_channel(cx_channel *channel) { leave(enter() ? say_goodbye(channel) : IS_OVER); }

// Ending MPI waits for the other processes. One that fails leaves that out, so that the launcher ends them at once.
static void at_exit(int exit_status, void *context) {
  (void)context;
  if (exit_status || job.owner != getpid()) return;
  pthread_rwlock_wrlock(&job.lock);
  int code = is_usable() ? 0 : IS_OVER;
  for (cx_channel *channel = job.channels; channel && !code; channel = channel->next) code = say_goodbye(channel);
  if (!code && job.is_ours) MPI_Finalize();
  give_up();
  pthread_rwlock_unlock(&job.lock);
}

static int start_mpi(void) {
  int is_started, level;
  if (!is_usable()) return IS_OVER;
  TRY(MPI_Initialized(&is_started));
  TRY(is_started ? MPI_Query_thread(&level) : MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level));
  job.is_ours = !is_started;
  job.owner = getpid();
  if (on_exit(at_exit, NULL) || pthread_atfork(NULL, NULL, give_up)) return MPI_ERR_NO_MEM;
  return level < MPI_THREAD_MULTIPLE ? HAS_NO_THREADS : 0;
}

static void start_job(void) { job.start_code = start_mpi(); }

static int connect_channel(cx_channel *channel) {
  int *last_tag = NULL;
  TRY(MPI_Comm_dup(MPI_COMM_WORLD, &channel->communicator));
  TRY(MPI_Comm_set_errhandler(channel->communicator, MPI_ERRORS_RETURN));
  TRY(MPI_Comm_rank(channel->communicator, &channel->facts.own));
  TRY(MPI_Comm_size(channel->communicator, &channel->facts.count));
  TRY(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &last_tag, &(int){0}));
  channel->facts.last_tag = last_tag ? *last_tag : SHRT_MAX;
  return 0;
}

static int open_channel(cx_channel **out, cx_channel_facts *out_facts) {
  pthread_once(&job.once, start_job);
  TRY(job.start_code);
  cx_channel *channel = calloc(1, sizeof *channel);
  if (!channel) return MPI_ERR_NO_MEM;
  int code = leave(enter() ? connect_channel(channel) : IS_OVER);
  if (code) {
    free(channel);
    return code;
  }
  pthread_rwlock_wrlock(&job.lock);
  channel->next = job.channels;
  *out = job.channels = channel;
  *out_facts = channel->facts;
  return leave(0);
}

static int gather(cx_channel *channel, int own, int *out_of_each) {
  return leave(enter() ? MPI_Allgather(&own, 1, MPI_INT, out_of_each, 1, MPI_INT, channel->communicator) : IS_OVER);
}

__attribute__((visibility("default"))) const cx_network *cx_get_network(void) {
  static const cx_network network = {CX_NETWORK_VERSION, explain, open_channel, gather, close_channel, give_up, mail,
                                     has_unsent_mail,    peek,    read_letter,  start,  test};
  return &network;
}
