// Seeded random traffic to rank 0, against a matcher that searches plain lists.
#include "harness/case.h"

enum { MESSAGES = 60, TAGS = 3, MOST_BYTES = 70001, ROUNDS = SIZED(40, 4) };

static uint64_t state;

static int below(int limit) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)(state >> 33) % limit;
}

typedef struct {
  int comm, source, tag, bytes;
  bool synchronous, taken;
} Message;

typedef struct {
  int comm, source, tag;
  int match;  // the message that it must get, or -1
  char* data;
  MPI_Request request;
} Receive;

static MPI_Comm comms[2];
static Message messages[MESSAGES];
static Receive receives[4 * MESSAGES];
static int arrived, posted;

static bool fits(const Receive* r, const Message* m) {
  return r->comm == m->comm && (r->source == MPI_ANY_SOURCE || r->source == m->source) &&
         (r->tag == MPI_ANY_TAG || r->tag == m->tag);
}

static int first_waiting(const Receive* r, int source) {
  for (int i = 0; i < arrived; ++i) {
    if (!messages[i].taken && messages[i].source == source && fits(r, &messages[i])) return i;
  }
  return -1;
}

static void check_message(const MPI_Status* status, int i) {
  CHECK_STATUS(*status, messages[i].source, messages[i].tag, messages[i].bytes);
}

// MPI may choose between senders, so a wildcard source stays only while at most one has a match.
static Receive random_receive(void) {
  Receive r = {.comm = below(2), .match = -1};
  r.source = below(2) ? MPI_ANY_SOURCE : 1 + below(ranks - 1);
  r.tag = below(3) ? below(TAGS) : MPI_ANY_TAG;
  for (int source = 1; source < ranks; ++source) {
    const int found = first_waiting(&r, source);
    if (found >= 0 && r.match >= 0) r.source = messages[r.match].source;
    if (r.match < 0) r.match = found;
  }
  return r;
}

static void receive_or_probe(void) {
  Receive r = random_receive();
  MPI_Status status;
  MPI_Message message;
  const int action = below(4);
  if (action == 0) {
    int found = 0;
    if (r.match < 0) MPI_Iprobe(r.source, r.tag, comms[r.comm], &found, &status), CHECK(!found);
    if (r.match >= 0)
      MPI_Probe(r.source, r.tag, comms[r.comm], &status), check_message(&status, r.match);
    return;
  }
  if (posted == LENGTH(receives)) return;
  r.data = malloc(MOST_BYTES);
  if (action == 1 && r.match >= 0) {
    MPI_Mprobe(r.source, r.tag, comms[r.comm], &message, &status);
    MPI_Imrecv(r.data, MOST_BYTES, MPI_BYTE, &message, &r.request);
  } else {
    MPI_Irecv(r.data, MOST_BYTES, MPI_BYTE, r.source, r.tag, comms[r.comm], &r.request);
  }
  if (r.match >= 0) messages[r.match].taken = true;
  receives[posted++] = r;
}

static void finish(Receive* r) {
  MPI_Status status;
  int cancelled = 0;
  if (r->match < 0) MPI_Cancel(&r->request);
  MPI_Wait(&r->request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK_EQ(cancelled != 0, r->match < 0);
  if (r->match >= 0)
    check_message(&status, r->match), CHECK_PATTERN(r->data, messages[r->match].bytes, r->match);
  free(r->data);
  r->data = NULL;
}

// Rank 0 asks for each message and sees it arrive, so that the order of arrival is known.
static void admit_next(void) {
  Message* m = &messages[arrived++];
  send_int(0, m->source, 0, WORLD);
  for (Receive* r = receives; r < receives + posted && !m->taken; ++r) {
    if (r->match >= 0 || r->data == NULL || !fits(r, m)) continue;
    r->match = arrived - 1, m->taken = true;
    finish(r);
  }
  receive_int(m->source, 0, WORLD);
}

static void play_receiver(void) {
  arrived = posted = 0;
  for (int eagerness = 1 + below(4); arrived < MESSAGES;)
    below(5) < eagerness ? receive_or_probe() : admit_next();
  for (int i = 0; i < posted; ++i) {
    if (receives[i].data != NULL) finish(&receives[i]);
  }
  for (int i = 0; i < MESSAGES; ++i) {
    const Message* m = &messages[i];
    if (m->taken) continue;
    Receive r = {.match = i, .data = malloc(MOST_BYTES)};
    MPI_Irecv(r.data, MOST_BYTES, MPI_BYTE, m->source, MPI_ANY_TAG, comms[m->comm], &r.request);
    finish(&r);
  }
}

static void play_sender(void) {
  char* data[MESSAGES];
  MPI_Request sends[MESSAGES];
  int sent = 0;
  for (int i = 0; i < MESSAGES; ++i) {
    const Message* m = &messages[i];
    if (m->source != me) continue;
    data[sent] = patterned(m->bytes, i);
    receive_int(0, 0, WORLD);
    (m->synchronous ? MPI_Issend : MPI_Isend)(data[sent], m->bytes, MPI_BYTE, 0, m->tag,
                                              comms[m->comm], &sends[sent]);
    send_int(0, 0, 0, WORLD);
    ++sent;
  }
  MPI_Waitall(sent, sends, MPI_STATUSES_IGNORE);
  for (int i = 0; i < sent; ++i) RELEASE(data[i]);
}

static void play(void) {
  for (int i = 0; i < 2; ++i) comms[i] = duplicate(WORLD);
  for (int round = 0; round < ROUNDS; ++round) {
    context("seed %d", round);
    state = round;
    for (Message* m = messages; m < messages + MESSAGES; ++m) {
      m->comm = below(2), m->source = 1 + below(ranks - 1), m->tag = below(TAGS);
      m->bytes = below(8) ? below(100) : below(MOST_BYTES);
      m->synchronous = below(4) == 0, m->taken = false;
    }
    me == 0 ? play_receiver() : play_sender();
  }
  for (int i = 0; i < 2; ++i) MPI_Comm_free(&comms[i]);
}

// With one sender, the standard leaves no choice.
CASE(random_traffic, "3.5", RANKS(2)) { play(); }
// Rank 0 takes a later message on the world as proof that the earlier one has arrived.
CASE(random_traffic_from_many, "3.5", RANKS(4), PROMISE) { play(); }
