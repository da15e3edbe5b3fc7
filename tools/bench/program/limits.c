// What two cores can do with no MPI in the way: no matching, no arguments, no other peers.

#include <stdatomic.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "bench.h"

enum { slots = 1024, piece_size = 32 << 10, pieces = 64 };

struct slot {
  _Alignas(64) atomic_long number;
  double value;
};

struct counter {
  _Alignas(128) atomic_long value;
};

struct layout {
  _Alignas(4096) char pool[pieces][piece_size];
  struct slot rings[2][slots];  // by writer
  struct counter filled, emptied;
};
_Static_assert(sizeof(struct layout) <= commons_size, "the shared file is too small");

static struct layout* shared(void) { return (struct layout*)commons; }

static void await(atomic_long* number, long least) {
  while (atomic_load_explicit(number, memory_order_acquire) < least) {
  }
}

static long written, taken;

// No kernel has more than a window under way, so the writer never looks for room.
static void put(const struct run* run, double value) {
  struct slot* slot = &shared()->rings[run->rank][++written % slots];
  slot->value = value;
  atomic_store_explicit(&slot->number, written, memory_order_release);
}

static double take(const struct run* run) {
  struct slot* slot = &shared()->rings[1 - run->rank][++taken % slots];
  await(&slot->number, taken);
  return slot->value;
}

static double latency(const struct run* run, long steps) {
  for (long step = 0; step < steps; ++step) {
    if (run->rank == 0) put(run, run->out[0]);
    run->in[0] = take(run);
    if (run->rank == 1) put(run, run->out[0]);
  }
  return 2;
}

static double from_partner(const struct run* run, long steps, size_t i) {
  (void)steps;
  return pattern(run, 1 - run->rank, i);
}

static double rate(const struct run* run, long steps) {
  for (long step = 0; step < steps; ++step) {
    for (int i = 0; i < run->count; ++i) {
      if (run->rank == 0) put(run, run->out[i]);
      if (run->rank == 1) run->in[i] = take(run);
    }
    run->rank == 0 ? (void)take(run) : put(run, 0);
  }
  return run->count;
}

static double from_rank_0(const struct run* run, long steps, size_t i) {
  return run->rank == 0 ? untouched : from_partner(run, steps, i);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void copy_vectors(char* to, const char* from,
                                                         int streaming) {
  for (size_t at = 0; at < piece_size; at += sizeof(__m256i)) {
    const __m256i value = _mm256_load_si256((const __m256i*)(from + at));
    if (streaming) {
      _mm256_stream_si256((__m256i*)(to + at), value);
    } else {
      *(volatile __m256i*)(to + at) = value;
    }
  }
  _mm_sfence();
}
#endif

enum stores { library, vector, streaming };

static void copy_piece(char* to, const char* from, enum stores stores) {
#ifdef __x86_64__
  if (stores != library && __builtin_cpu_supports("avx2"))
    return copy_vectors(to, from, stores == streaming);
#endif
  memcpy(to, from, piece_size);
}

static size_t window(const struct run* run) { return (size_t)run->length * run->count; }

// A pipelined copy through a pool. The window must be a whole number of pieces.
static double pipeline(const struct run* run, long steps, enum stores in, enum stores out) {
  static long piece;
  struct layout* common = shared();
  for (long step = 0; step < steps; ++step) {
    for (size_t at = 0; at < window(run) * sizeof(double); at += piece_size) {
      char* place = common->pool[piece++ % pieces];
      if (run->rank == 0) {
        await(&common->emptied.value, piece - pieces);
        copy_piece(place, (char*)run->out + at, in);
        atomic_store_explicit(&common->filled.value, piece, memory_order_release);
      } else {
        await(&common->filled.value, piece);
        copy_piece((char*)run->in + at, place, out);
        atomic_store_explicit(&common->emptied.value, piece, memory_order_release);
      }
    }
    await(&common->emptied.value, piece);
  }
  return run->count;
}

static double plain(const struct run* run, long steps) {
  return pipeline(run, steps, library, library);
}

static double cached(const struct run* run, long steps) {
  return pipeline(run, steps, vector, vector);
}

static double streaming_in(const struct run* run, long steps) {
  return pipeline(run, steps, streaming, vector);
}

static double streaming_out(const struct run* run, long steps) {
  return pipeline(run, steps, vector, streaming);
}

const struct kernel limit_kernels[] = {
    {"limit-latency", window, latency, from_partner},
    {"limit-rate", window, rate, from_rank_0},
    {"limit-plain", window, plain, from_rank_0},
    {"limit-cached", window, cached, from_rank_0},
    {"limit-streaming-in", window, streaming_in, from_rank_0},
    {"limit-streaming-out", window, streaming_out, from_rank_0},
    {NULL},
};
