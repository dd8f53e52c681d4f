// A deadlock is found by counting. Whatever can wake a process of another host has a weight, by its kind and its way,
// which the sender adds to its balance and the receiver takes from its own. A host that stays stuck reports its
// balance. When the latest reports add up to zero, nothing is on its way, and no host can have woken since.
#include "runtime/courier.h"

#include "base/memory.h"

enum { LARGEST_LETTER = 2048 }; // Networks send about this much without waiting for the receiver.
enum { SPIN_NS = 2000000, LONGEST_PAUSE_NS = 1000000, REPORT_AFTER_NS = 200000000 };

typedef struct errand {
  cx_shipment *shipment;
  cx_parcel *parcel; // NULL if the bytes are dropped, into the memory that follows the errand.
  int host;
  bool sends;
  struct errand *next;
} errand;

typedef struct {
  bool has_reported, has_left;
  uint64_t balance;
} peer;

struct cx_courier {
  cx_hosts *hosts;
  cx_address address;
  peer *peers; // This host's entry is what it has told the others.
  int *host_of_process;
  errand *errands;
  uint64_t balance;
  int64_t quiet_since_ns; // Zero after news.
  bool is_done;
};

static int own_host(const cx_courier *c) { return c->hosts->facts.own; }

#define EACH_PEER(host, c)                                                                                             \
  for (int host = 0; host < (c)->hosts->facts.count; host++)                                                           \
    if ((c)->address.runs[host] >= 0)

cx_courier *cx_courier_create(cx_hosts *hosts, const int *host_of_process, int size) {
  int count = hosts->facts.count;
  cx_courier *c = cx_allocate_zeroed(sizeof *c + count * (sizeof(int64_t) + sizeof(peer)) + size * sizeof(int));
  if (!c) return NULL;
  c->hosts = hosts;
  c->address.runs = memset(c + 1, -1, count * sizeof(int64_t));
  c->peers = (peer *)(c->address.runs + count);
  c->host_of_process = memcpy(c->peers + count, host_of_process, size * sizeof(int));
  for (int i = 0; i < size; i++)
    if (cx_courier_serves(c, i)) c->address.runs[host_of_process[i]] = 0;
  pthread_mutex_lock(&hosts->mutex);
  cx_hosts_move_in(hosts, &c->address);
  pthread_mutex_unlock(&hosts->mutex);
  return c;
}

void cx_courier_free(cx_courier *c) {
  if (c && !c->is_done) {
    pthread_mutex_lock(&c->hosts->mutex);
    cx_hosts_move_out(c->hosts, &c->address, false);
    pthread_mutex_unlock(&c->hosts->mutex);
  }
  cx_free(c);
}

bool cx_courier_serves(const cx_courier *c, int64_t process) { return c && c->host_of_process[process] != own_host(c); }
bool cx_courier_is_done(const cx_courier *c) { return !c || c->is_done; }

static void finish(cx_courier *c) {
  if (!c->is_done) cx_hosts_move_out(c->hosts, &c->address, true);
  c->is_done = true;
}

static void end_errand(errand **link) {
  errand *e = *link;
  if (e->parcel) e->parcel->state = CX_TAKEN;
  *link = e->next;
  cx_free(e);
}

static cx_status out_of_reach(void) { return cx_fail(CX_UNAVAILABLE, "the other hosts are out of reach"); }

// Each call is between these two.
static bool enter(const cx_courier *c) {
  pthread_mutex_lock(&c->hosts->mutex);
  return !c->is_done;
}

static cx_status leave(cx_courier *c, cx_status status) {
  if (status) {
    c->hosts->network->give_up();
    for (; c->errands; end_errand(&c->errands)) c->hosts->network->test(c->errands->shipment, &(bool){0});
    finish(c);
  }
  pthread_mutex_unlock(&c->hosts->mutex);
  return status;
}

typedef enum { ARRIVAL, RECEIPT } waker;

static uint64_t weight(waker kind, int from, int to) {
  uint64_t x = ((uint64_t)from << 32 | (uint64_t)to << 1 | kind) + 1;
  for (int round = 0; round < 3; round++) x = (x ^ x >> 29) * 0x9E3779B97F4A7C15U;
  return x;
}

static cx_status mail(const cx_courier *c, int host, cx_letter_head head, cx_span body) {
  head.run = c->address.runs[host];
  return cx_hosts_check(c->hosts,
                        c->hosts->network->mail(c->hosts->channel, host, (cx_span){&head, sizeof head}, body));
}

static cx_status mail_all(const cx_courier *c, cx_letter_head head, cx_span body) {
  EACH_PEER (host, c) CX_TRY(mail(c, host, head, body));
  return CX_OK;
}

// Parcels

static cx_status ship(cx_courier *c, errand draft, int tag, int64_t bytes) {
  errand *e = cx_allocate(sizeof *e + (draft.parcel ? 0 : bytes));
  if (!e) return cx_out_of_memory();
  *e = draft;
  cx_span memory = {e->parcel ? e->parcel->data : (void *)(e + 1), bytes};
  int code = c->hosts->network->start(c->hosts->channel, e->sends, e->host, tag, memory, &e->shipment);
  if (code) {
    cx_free(e);
    return cx_hosts_check(c->hosts, code);
  }
  if (e->parcel) e->parcel->state = CX_BEING_READ;
  e->next = c->errands;
  c->errands = e;
  return CX_OK;
}

static cx_status send_parcel(cx_courier *c, cx_parcel *parcel) {
  int host = c->host_of_process[parcel->peer], *tag = &c->hosts->others[host].tag;
  cx_letter_head head = {
      .kind = CX_PARCEL_LETTER, parcel->sender, (int)parcel->peer, 0, parcel->channel, parcel->bytes};
  c->balance += weight(ARRIVAL, own_host(c), host);
  if (parcel->is_copy || parcel->bytes <= LARGEST_LETTER)
    return mail(c, host, head, (cx_span){parcel->data, parcel->bytes});
  head.tag = *tag = *tag % c->hosts->facts.last_tag + 1;
  CX_TRY(mail(c, host, head, (cx_span){0}));
  return ship(c, (errand){.parcel = parcel, host, true}, head.tag, parcel->bytes);
}

cx_status cx_courier_send(cx_courier *c, cx_parcel *parcel) {
  parcel->state = CX_TAKEN;
  c->quiet_since_ns = 0;
  return leave(c, enter(c) ? send_parcel(c, parcel) : out_of_reach());
}

static cx_status fetch_parcel(cx_courier *c, const cx_letter *letter, cx_parcel *wanted) {
  if (!letter->head.tag) {
    if (wanted) memcpy(wanted->data, letter->body, wanted->bytes);
    return CX_OK;
  }
  c->balance += weight(RECEIPT, own_host(c), letter->host);
  return ship(c, (errand){.parcel = wanted, letter->host}, letter->head.tag, letter->head.bytes);
}

cx_status cx_courier_fetch(cx_courier *c, cx_parcel *arrived, cx_parcel *wanted) {
  if (wanted) wanted->state = CX_TAKEN;
  c->quiet_since_ns = 0;
  cx_status status = leave(c, enter(c) ? fetch_parcel(c, (const cx_letter *)arrived, wanted) : out_of_reach());
  cx_free(arrived);
  return status;
}

cx_status cx_courier_tell_failure(cx_courier *c, cx_status failure) {
  const char *message = cx_status_message(failure);
  cx_letter_head head = {.kind = CX_FAILURE_LETTER, .number = cx_status_code(failure)};
  return leave(c, enter(c) ? mail_all(c, head, (cx_span){(char *)message, (int64_t)strlen(message)}) : out_of_reach());
}

cx_status cx_courier_leave(cx_courier *c) {
  c->peers[own_host(c)].has_left = true;
  return leave(c, enter(c) ? mail_all(c, (cx_letter_head){.kind = CX_LEFT_LETTER}, (cx_span){0}) : out_of_reach());
}

// Polling

static cx_status check_errands(cx_courier *c, cx_tidings *out) {
  for (errand **link = &c->errands; *link;) {
    bool is_done;
    int code = c->hosts->network->test((*link)->shipment, &is_done);
    if (!is_done) {
      link = &(*link)->next;
      continue;
    }
    if ((*link)->sends) c->balance -= weight(RECEIPT, (*link)->host, own_host(c));
    end_errand(link);
    out->has_news = true;
    CX_TRY(cx_hosts_check(c->hosts, code));
  }
  return CX_OK;
}

static void open_letter(cx_courier *c, cx_letter *letter, cx_tidings *out) {
  cx_letter_head head = letter->head;
  peer *from = &c->peers[letter->host];
  out->has_news |= head.kind != CX_STUCK_LETTER;
  if (head.kind == CX_PARCEL_LETTER) {
    c->balance -= weight(ARRIVAL, letter->host, own_host(c));
    letter->parcel = (cx_parcel){head.receiver, head.channel, .bytes = head.bytes, head.sender, .is_copy = true};
    out->arrived = &letter->parcel;
    return;
  }
  if (head.kind == CX_FAILURE_LETTER) out->failure = cx_status_create((cx_code)head.number, letter->body);
  if (head.kind == CX_STUCK_LETTER) *from = (peer){true, from->has_left, head.number};
  from->has_left |= head.kind == CX_LEFT_LETTER;
  cx_free(letter);
}

static cx_status look_for_deadlock(cx_courier *c, cx_tidings *out) {
  for (const errand *e = c->errands; e; e = e->next)
    if (!e->sends) return CX_OK;
  peer *own = &c->peers[own_host(c)];
  if (!own->has_reported || own->balance != c->balance)
    CX_TRY(mail_all(c, (cx_letter_head){.kind = CX_STUCK_LETTER, .number = c->balance}, (cx_span){0}));
  *own = (peer){true, own->has_left, c->balance};
  uint64_t total = c->balance;
  bool have_all_reported = true;
  EACH_PEER (host, c) total += c->peers[host].balance, have_all_reported &= c->peers[host].has_reported;
  out->is_deadlock = have_all_reported && !total && !own->has_left;
  return CX_OK;
}

// A shipment may move only while both sides poll.
static cx_status pass_time(cx_courier *c, bool is_stuck, cx_tidings *out) {
  int64_t now = cx_now_ns();
  if (!c->quiet_since_ns || !is_stuck) c->quiet_since_ns = now;
  int64_t quiet_ns = now - c->quiet_since_ns;
  bool spins = is_stuck ? quiet_ns < (c->errands ? REPORT_AFTER_NS : SPIN_NS) : c->errands != NULL;
  out->pause_ns = spins ? 0 : cx_min(LONGEST_PAUSE_NS, cx_max(quiet_ns, SPIN_NS) / 32);
  if ((double)quiet_ns > 1e9 * c->hosts->patience_s)
    return cx_fail(CX_UNAVAILABLE, "the other hosts have not answered for %g seconds, which is CXLA_PEER_TIMEOUT",
                   c->hosts->patience_s);
  return quiet_ns > REPORT_AFTER_NS ? look_for_deadlock(c, out) : CX_OK;
}

static cx_status poll_network(cx_courier *c, bool is_stuck, cx_tidings *out) {
  cx_letter *letter;
  CX_TRY(check_errands(c, out));
  CX_TRY(cx_hosts_next_letter(c->hosts, &c->address, &letter));
  if (letter) open_letter(c, letter, out);
  if (out->has_news) c->quiet_since_ns = 0;
  if (letter || out->has_news) return CX_OK;
  bool is_over =
      c->peers[own_host(c)].has_left && !c->errands && !c->hosts->network->has_unsent_mail(c->hosts->channel);
  EACH_PEER (host, c) {
    if (c->hosts->others[host].has_gone && !c->peers[host].has_left)
      return cx_fail(CX_UNAVAILABLE, "host %d has left the job without doing this run", host);
    is_over &= c->peers[host].has_left;
  }
  if (!is_over) return pass_time(c, is_stuck, out);
  finish(c);
  out->has_news = true;
  return CX_OK;
}

cx_status cx_courier_poll(cx_courier *c, bool is_stuck, cx_tidings *out) {
  *out = (cx_tidings){0};
  return leave(c, enter(c) ? poll_network(c, is_stuck, out) : out_of_reach());
}
