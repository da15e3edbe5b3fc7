#include <pthread.h>
#include <stdio.h>

#include "harness/case.h"

// MPI_T calls run no error handler, so each result is checked.
#define OK(call) CHECK_EQ(call, MPI_SUCCESS)
typedef unsigned long long Value;
enum { NAME = 512 };

static void start_tools(void) {
  int provided = -1;
  OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
  CHECK(provided >= MPI_THREAD_SINGLE);
}

CASE(tools_start_and_end_by_count, "15.3.4", RANKS(0), STARTS_MPI) {
  int count;
  CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
  start_tools(), start_tools();
  MPI_Init(NULL, NULL);
  find_place(WORLD);
  OK(MPI_T_finalize());
  MPI_Finalize();
  OK(MPI_T_pvar_get_num(&count));
  OK(MPI_T_finalize());
  CHECK_EQ(MPI_T_category_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
}

static int describe_category(int index, char* name, int* length) {
  int counts[3], none = 0;
  return MPI_T_category_get_info(index, name, length, NULL, &none, counts, counts + 1, counts + 2);
}

CASE(tool_strings, "15.3.3", RANKS(1), PROMISE) {
  char whole[NAME], cut[] = "????";
  int length = NAME, needed = 0;
  start_tools();
  OK(describe_category(0, whole, &length));
  CHECK_EQ(length, strlen(whole) + 1);
  OK(describe_category(0, cut, &needed));
  OK(describe_category(0, cut, NULL));
  CHECK_EQ(needed, length);
  CHECK_TEXT(cut, "????");
  needed = 3;
  OK(describe_category(0, NULL, &needed));
  CHECK_EQ(needed, length);
  needed = 3;
  OK(describe_category(0, cut, &needed));
  CHECK_BYTES(cut, ((char[]){whole[0], whole[1], 0, '?'}), 4);
  OK(MPI_T_finalize());
}

// Returns the value of the item with this name, or -1.
static int item_named(MPI_T_enum enumeration, const char* wanted) {
  char name[NAME];
  int count = -1, length = NAME, value, found = -1;
  OK(MPI_T_enum_get_info(enumeration, &count, name, &length));
  CHECK(count > 0 && name[0] != 0);
  for (int i = 0; i < count; ++i) {
    length = NAME;
    OK(MPI_T_enum_get_item(enumeration, i, &value, name, &length));
    if (strcmp(name, wanted) == 0) found = value;
  }
  CHECK(MPI_T_enum_get_item(enumeration, count, &value, name, &length) != MPI_SUCCESS);
  return found;
}

CASE(control_variables_describe_themselves, "15.3.6", RANKS(1)) {
  int count, found;
  start_tools();
  OK(MPI_T_cvar_get_num(&count));
  for (int i = 0; i <= count; ++i) {
    char name[NAME];
    int length = NAME, none = 0, verbosity, bind, scope;
    MPI_Datatype type;
    MPI_T_enum enumeration;
    const int code = MPI_T_cvar_get_info(i, name, &length, &verbosity, &type, &enumeration, NULL,
                                         &none, &bind, &scope);
    if (i == count) CHECK_EQ(code, MPI_T_ERR_INVALID_INDEX);
    if (code == MPI_T_ERR_INVALID_INDEX) continue;  // A library may withdraw a variable.
    OK(code);
    OK(MPI_T_cvar_get_index(name, &found));
    CHECK_EQ(found, i);
    CHECK(verbosity >= MPI_T_VERBOSITY_USER_BASIC && verbosity <= MPI_T_VERBOSITY_MPIDEV_ALL);
  }
  CHECK_EQ(MPI_T_cvar_get_index("no such variable", &found), MPI_T_ERR_INVALID_NAME);
  OK(MPI_T_finalize());
}

static MPI_T_cvar_handle control(const char* name, MPI_Datatype wanted, MPI_T_enum* enumeration) {
  MPI_T_cvar_handle handle;
  MPI_Datatype type;
  int index, count;
  OK(MPI_T_cvar_get_index(name, &index));
  OK(MPI_T_cvar_get_info(index, NULL, NULL, NULL, &type, enumeration, NULL, NULL, NULL, NULL));
  OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
  CHECK(type == wanted && count == (type == MPI_CHAR ? 1024 : 1));
  return handle;
}

CASE(settings_are_control_variables, "15.3.6", RANKS(0), PROMISE | STARTS_MPI) {
  MPI_T_enum abis;
  MPI_Count seconds = -1;
  int value = -1;
  setenv("WEFT_ABI", "mpich", 1), setenv("WEFT_TCP_TIMEOUT", "7", 1);
  start_tools();
  MPI_T_cvar_handle abi = control("WEFT_ABI", MPI_INT, &abis), freed = abi,
                    timeout = control("WEFT_TCP_TIMEOUT", MPI_COUNT, NULL),
                    verbose = control("WEFT_VERBOSE", MPI_INT, NULL);
  OK(MPI_T_cvar_read(abi, &value));
  CHECK_EQ(value, item_named(abis, "mpich"));
  CHECK_EQ(MPI_T_cvar_write(abi, &value), MPI_T_ERR_CVAR_SET_NEVER);
  CHECK_EQ(MPI_T_cvar_write(timeout, &seconds), MPI_T_ERR_INVALID);
  OK(MPI_T_cvar_read(timeout, &seconds));
  CHECK_EQ(seconds, 7);
  MPI_Init(NULL, NULL);
  find_place(WORLD);
  CHECK_EQ(MPI_T_cvar_write(timeout, &seconds), MPI_T_ERR_CVAR_SET_NOT_NOW);
  OK(MPI_T_cvar_write(verbose, (int[]){1}));
  OK(MPI_T_cvar_read(verbose, &value));
  CHECK_EQ(value, 1);
  OK(MPI_T_cvar_handle_free(&abi));
  CHECK(abi == MPI_T_CVAR_HANDLE_NULL);
  CHECK_EQ(MPI_T_cvar_read(freed, &value), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(MPI_T_cvar_read(timeout, NULL), MPI_T_ERR_INVALID);
  OK(MPI_T_finalize());
  MPI_Finalize();
}

// Tools that try out settings write any number to a writable MPI_INT, and expect it back.
CASE(writable_integers_take_any_number, "15.3.6", RANKS(1), PROMISE) {
  int count, written = 0;
  start_tools();
  OK(MPI_T_cvar_get_num(&count));
  for (int i = 0; i < count; ++i) {
    MPI_Datatype type;
    MPI_T_cvar_handle handle;
    int scope, length, old, value = 0;
    OK(MPI_T_cvar_get_info(i, NULL, NULL, NULL, &type, NULL, NULL, NULL, NULL, &scope));
    if (type != MPI_INT || scope == MPI_T_SCOPE_READONLY) continue;
    OK(MPI_T_cvar_handle_alloc(i, NULL, &handle, &length));
    OK(MPI_T_cvar_read(handle, &old));
    OK(MPI_T_cvar_write(handle, (int[]){77}));
    OK(MPI_T_cvar_read(handle, &value));
    CHECK_EQ(value, 77);
    OK(MPI_T_cvar_write(handle, &old));
    OK(MPI_T_cvar_handle_free(&handle));
    ++written;
  }
  CHECK(written > 0);
  OK(MPI_T_finalize());
}

CASE(performance_variables_describe_themselves, "15.3.7", RANKS(1)) {
  int count, found;
  MPI_T_pvar_session session;
  start_tools();
  OK(MPI_T_pvar_get_num(&count));
  for (int i = 0; i <= count; ++i) {
    char name[NAME];
    int length = NAME, none = 0, verbosity, kind, bind, flags[3];
    MPI_Datatype type;
    MPI_T_enum enumeration;
    const int code = MPI_T_pvar_get_info(i, name, &length, &verbosity, &kind, &type, &enumeration,
                                         NULL, &none, &bind, flags, flags + 1, flags + 2);
    if (i == count) CHECK_EQ(code, MPI_T_ERR_INVALID_INDEX);
    if (code != MPI_SUCCESS) continue;
    OK(MPI_T_pvar_get_index(name, kind, &found));
    CHECK_EQ(found, i);
  }
  OK(MPI_T_pvar_session_create(&session));
  OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
  OK(MPI_T_pvar_session_free(&session));
  CHECK(session == MPI_T_PVAR_SESSION_NULL);
  OK(MPI_T_finalize());
}

static MPI_T_pvar_handle meter(MPI_T_pvar_session session, const char* name, int kind,
                               MPI_Comm comm) {
  MPI_T_pvar_handle handle;
  int index, count;
  OK(MPI_T_pvar_get_index(name, kind, &index));
  OK(MPI_T_pvar_handle_alloc(session, index, &comm, &handle, &count));
  CHECK_EQ(count, 1);
  return handle;
}

static Value reading(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  Value value = 999;
  OK(MPI_T_pvar_read(session, handle, &value));
  return value;
}

static MPI_T_pvar_session start_session(void) {
  MPI_T_pvar_session session;
  start_tools();
  OK(MPI_T_pvar_session_create(&session));
  return session;
}

static void send_to_self(int times) {
  for (int i = 0, value = 0; i < times; ++i)
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

CASE(counters_start_stop_and_reset, "15.3.7", RANKS(1), PROMISE) {
  MPI_T_pvar_session one = start_session(), other = start_session();
  MPI_T_pvar_handle sent = meter(one, "self_messages_sent", MPI_T_PVAR_CLASS_COUNTER, WORLD),
                    bytes = meter(other, "self_bytes_received", MPI_T_PVAR_CLASS_AGGREGATE, WORLD),
                    level = meter(one, "waiting_sends", MPI_T_PVAR_CLASS_LEVEL, WORLD);
  Value value = 100;
  OK(MPI_T_pvar_start(other, bytes));
  send_to_self(1);
  OK(MPI_T_pvar_start(one, MPI_T_PVAR_ALL_HANDLES));
  send_to_self(2);
  OK(MPI_T_pvar_stop(one, sent));
  send_to_self(4);
  CHECK_EQ(reading(one, sent), 2);
  OK(MPI_T_pvar_write(one, sent, &value));
  OK(MPI_T_pvar_start(one, sent));
  send_to_self(8);
  OK(MPI_T_pvar_readreset(one, sent, &value));
  send_to_self(16);
  CHECK(value == 108 && reading(one, sent) == 16);
  OK(MPI_T_pvar_reset(one, MPI_T_PVAR_ALL_HANDLES));
  CHECK(reading(one, sent) == 0 && reading(other, bytes) == 31 * sizeof(int));

  CHECK_EQ(MPI_T_pvar_stop(one, level), MPI_T_ERR_PVAR_NO_STARTSTOP);
  CHECK_EQ(MPI_T_pvar_reset(one, level), MPI_T_ERR_PVAR_NO_WRITE);
  CHECK_EQ(MPI_T_pvar_read(one, bytes, &value), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQ(MPI_T_pvar_read(one, MPI_T_PVAR_ALL_HANDLES, &value), MPI_T_ERR_INVALID_HANDLE);
  OK(MPI_T_pvar_handle_free(one, &sent));
  CHECK(sent == MPI_T_PVAR_HANDLE_NULL);
  OK(MPI_T_finalize()), OK(MPI_T_finalize());
  start_tools();
  CHECK_EQ(MPI_T_pvar_read(other, bytes, &value), MPI_T_ERR_INVALID_SESSION);
  OK(MPI_T_finalize());
}

CASE(queue_lengths, "15.3.7", RANKS(2), PROMISE) {
  enum { EARLY = 30, POSTED = 20 };
  MPI_T_pvar_session session = start_session();
  MPI_Comm comm = duplicate(WORLD);
  const int level = MPI_T_PVAR_CLASS_LEVEL;
  MPI_T_pvar_handle posted = meter(session, "posted_receives", level, comm),
                    unexpected = meter(session, "unexpected_messages", level, comm),
                    elsewhere = meter(session, "unexpected_messages", level, WORLD),
                    waiting = meter(session, "waiting_sends", level, comm);
  MPI_Request requests[POSTED + 1];
  for (int i = 0; i < POSTED; ++i) MPI_Irecv(NULL, 0, MPI_INT, left, 100 + i, comm, requests + i);
  MPI_Issend(&me, 1, MPI_INT, right, 0, comm, requests + POSTED);
  for (int tag = 1; tag < EARLY; ++tag) send_int(me, right, tag, comm);
  MPI_Probe(left, EARLY - 1, comm, MPI_STATUS_IGNORE);
  CHECK_EQ(reading(session, posted), POSTED);
  CHECK_EQ(reading(session, unexpected), EARLY);
  CHECK_EQ(reading(session, elsewhere), 0);
  CHECK_EQ(reading(session, waiting), 1);
  MPI_Barrier(WORLD);
  for (int tag = 0; tag < EARLY; ++tag) receive_int(left, tag, comm);
  for (int i = 0; i < POSTED; ++i) MPI_Send(NULL, 0, MPI_INT, right, 100 + i, comm);
  MPI_Waitall(POSTED + 1, requests, MPI_STATUSES_IGNORE);
  MPI_Comm_free(&comm);
  CHECK_EQ(reading(session, posted) + reading(session, unexpected) + reading(session, waiting), 0);
  OK(MPI_T_finalize());
}

// The tool chooses another transport than the environment does. Both ranks are on one host.
CASE(traffic_of_a_chosen_transport, "15.3.7", RANKS(2), PROMISE | STARTS_MPI) {
  const char* given = getenv("WEFT_TRANSPORTS");
  const char* transport = given != NULL && strcmp(given, "tcp") == 0 ? "shm,tcp" : "tcp";
  const char* const names[] = {"messages_sent", "bytes_sent", "messages_received",
                               "bytes_received"};
  MPI_T_pvar_handle meters[LENGTH(names)];
  MPI_T_pvar_session session = start_session();
  MPI_T_cvar_handle transports = control("WEFT_TRANSPORTS", MPI_CHAR, NULL);
  char text[1024];
  OK(MPI_T_cvar_write(transports, transport));
  CHECK_EQ(MPI_T_cvar_write(transports, "shm,pigeon"), MPI_T_ERR_INVALID);
  OK(MPI_T_cvar_read(transports, text));
  CHECK_TEXT(text, transport);
  for (int i = 0; i < LENGTH(names); ++i) {
    snprintf(text, sizeof text, "%.3s_%s", transport, names[i]);
    meters[i] =
        meter(session, text, i % 2 ? MPI_T_PVAR_CLASS_AGGREGATE : MPI_T_PVAR_CLASS_COUNTER, WORLD);
  }
  OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
  MPI_Init(NULL, NULL);
  find_place(WORLD);

  char* buffer = blank(LARGE);
  Value bytes = 0;
  for (int i = 0; i < MESSAGE_SIZES; bytes += message_sizes[i++]) {
    if (me == 0) MPI_Send(buffer, message_sizes[i], MPI_BYTE, 1, 0, WORLD);
    if (me == 1) MPI_Recv(buffer, LARGE, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  CHECK_EQ(reading(session, meters[2 * me]), MESSAGE_SIZES);
  CHECK_EQ(reading(session, meters[2 * me + 1]), bytes);
  CHECK_EQ(reading(session, meters[2 - 2 * me]), 0);
  // Finalize sends messages too.
  announce(me == 0 ? "counted-0" : "counted-1"), await(me == 0 ? "counted-1" : "counted-0");
  RELEASE(buffer);
  MPI_Finalize();
  OK(MPI_T_finalize());
}

static void check_members(int (*list)(int, int, int*), int category, int count, int of) {
  int* indices = blank((count + 1) * sizeof(int));
  OK(list(category, count + 1, indices));
  for (int i = 0; i < count; ++i) CHECK(indices[i] >= 0 && indices[i] < of);
  CHECK_UNTOUCHED(indices + count, sizeof(int));
  memset(indices, UNTOUCHED, count * sizeof(int));
  OK(list(category, count / 2, indices));
  CHECK_UNTOUCHED(indices + count / 2, sizeof(int));
  RELEASE(indices);
}

CASE(categories, "15.3.9", RANKS(1)) {
  int all[3], stamps[2], found;
  start_tools();
  OK(MPI_T_category_changed(stamps));
  OK(MPI_T_cvar_get_num(all)), OK(MPI_T_pvar_get_num(all + 1)), OK(MPI_T_category_get_num(all + 2));
  for (int i = 0; i < all[2]; ++i) {
    char name[NAME];
    int length = NAME, none = 0, own[3];
    if (MPI_T_category_get_info(i, name, &length, NULL, &none, own, own + 1, own + 2)) continue;
    OK(MPI_T_category_get_index(name, &found));
    CHECK_EQ(found, i);
    check_members(MPI_T_category_get_cvars, i, own[0], all[0]);
    check_members(MPI_T_category_get_pvars, i, own[1], all[1]);
    check_members(MPI_T_category_get_categories, i, own[2], all[2]);
#if HAVE_MPI_T_category_get_events
    int events, all_events;
    OK(MPI_T_category_get_num_events(i, &events)), OK(MPI_T_event_get_num(&all_events));
    check_members(MPI_T_category_get_events, i, events, all_events);
#endif
  }
  CHECK_EQ(describe_category(all[2], NULL, &found), MPI_T_ERR_INVALID_INDEX);
  OK(MPI_T_category_changed(stamps + 1));
  CHECK_EQ(stamps[1], stamps[0]);
  OK(MPI_T_finalize());
}

CASE(every_variable_has_a_category, "15.3.9", RANKS(1), PROMISE) {
  int cvars, pvars, count;
  start_tools();
  OK(MPI_T_cvar_get_num(&cvars)), OK(MPI_T_pvar_get_num(&pvars)),
      OK(MPI_T_category_get_num(&count));
  for (int i = 0, own[2]; i < count; ++i) {
    OK(MPI_T_category_get_info(i, NULL, NULL, NULL, NULL, own, own + 1, NULL));
    cvars -= own[0], pvars -= own[1];
  }
  CHECK(count > 0 && cvars == 0 && pvars == 0);
  OK(MPI_T_finalize());
}

enum { MESSAGES = 2000 };
static MPI_T_pvar_session watched_session;

static void* watch(void* handle) {
  for (Value last = 0, now = 0; now < MESSAGES; last = now, sched_yield()) {
    now = reading(watched_session, handle);
    CHECK(now >= last);
  }
  return NULL;
}

// MPI itself is not started for threads.
CASE(a_thread_samples_while_the_program_sends, "15.3.4", RANKS(1), PROMISE) {
  pthread_t thread;
  int provided;
  OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
  CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
  OK(MPI_T_pvar_session_create(&watched_session));
  MPI_T_pvar_handle sent =
      meter(watched_session, "self_messages_sent", MPI_T_PVAR_CLASS_COUNTER, WORLD);
  OK(MPI_T_pvar_start(watched_session, sent));
  CHECK_EQ(pthread_create(&thread, NULL, watch, sent), 0);
  send_to_self(MESSAGES);
  pthread_join(thread, NULL);
  OK(MPI_T_finalize());
}
