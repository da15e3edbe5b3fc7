// Runs one case: PROGRAM NAME STYLE RANKS SECONDS.
#include <stdio.h>
#include <unistd.h>

#include "harness/case.h"

Style style;
int me = -1, ranks, left, right;
static Case* cases;

void register_case(Case* entry) {
  entry->next = cases;
  cases = entry;
}

void find_place(MPI_Comm job) {
  // A launcher of another MPI starts unrelated jobs of one rank, which many cases would pass.
  CHECK_EQ(size_of(job), ranks);
  me = rank_in(job);
  left = (me + ranks - 1) % ranks;
  right = (me + 1) % ranks;
}

void expect_end(void) { announce("ending"); }

void count_as_passed(void) {
  char event[32];
  snprintf(event, sizeof event, "passed-%d", me);
  announce(event);
}

static void run_inside_mpi(const Case* chosen) {
  if (chosen->flags & THREADS) {
    int provided = -1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
  } else {
    MPI_Init(NULL, NULL);
  }
  find_place(WORLD);
  chosen->run();
  MPI_Finalize();
}

int main(int argc, char** argv) {
  CHECK_EQ(argc, 5);
  const Case* chosen = cases;
  while (chosen != NULL && strcmp(chosen->title, argv[1]) != 0) chosen = chosen->next;
  if (chosen == NULL) fail(HERE, "this program has no case '%s'", argv[1]);
  style = (Style)strtol(argv[2], NULL, 10);
  ranks = (int)strtol(argv[3], NULL, 10);
  // Ends a hung rank that its launcher leaves behind.
  alarm((unsigned)strtol(argv[4], NULL, 10));

  if (chosen->flags & LOSES_RANKS) {
    setenv("OMPI_MCA_mpi_ft_enable", "1", 1);
    setenv("MPIR_CVAR_ENABLE_FT", "1", 1);
  }
  if (chosen->flags & STARTS_MPI) {
    chosen->run();
  } else {
    run_inside_mpi(chosen);
  }
  count_as_passed();
  return 0;
}
