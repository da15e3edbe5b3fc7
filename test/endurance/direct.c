// direct HINDRANCE: long messages between pairs of ranks, with every byte checked. Each rank prints
// how many reads and writes of more than a page the kernel carried out.
//
// HINDRANCE is none; refuse_reads or refuse_writes, which stop halfway like a call that meets a
// page it cannot pin; forbid or kill, a system call filter that does so; or close_lead, which puts
// each target one byte past its source within their pages.

#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { page = 4096, gap = 0xA5 };

static const char* hindrance;
static int reads, writes;

static ssize_t copy(long call, pid_t pid, struct iovec here, const struct iovec* there,
                    const char* refusal, int* tally) {
  const size_t asked = here.iov_len;
  if (asked > page && strcmp(hindrance, refusal) == 0) here.iov_len /= 2;
  const ssize_t copied = syscall(call, pid, &here, 1, there, 1, 0);
  *tally += asked > page && copied == (ssize_t)asked;
  return copied;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec* here, unsigned long here_count,
                         const struct iovec* there, unsigned long there_count,
                         unsigned long flags) {
  if (here_count != 1 || there_count != 1 || flags != 0) abort();
  return copy(SYS_process_vm_readv, pid, *here, there, "refuse_reads", &reads);
}

ssize_t process_vm_writev(pid_t pid, const struct iovec* here, unsigned long here_count,
                          const struct iovec* there, unsigned long there_count,
                          unsigned long flags) {
  if (here_count != 1 || there_count != 1 || flags != 0) abort();
  return copy(SYS_process_vm_writev, pid, *here, there, "refuse_writes", &writes);
}

static void filter_copies(unsigned action) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, action),
  };
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    abort();
  }
}

static unsigned char byte_of(int round, int sender, int at) {
  return (unsigned char)(at * 7 + (at >> 8) + (at >> 16) + round * 13 + sender);
}

// Even rounds go one way and odd ones both ways. Every fifth receive is too short.
static void run_round(int round, int me) {
  const int size = 65537 + round * 9973;
  const int room = round % 5 == 4 ? size - 101 : size;
  const int sends = round % 2 == 1 || me % 2 == 0;
  const int receives = round % 2 == 1 || me % 2 == 1;
  const int lead = strcmp(hindrance, "close_lead") == 0 ? 1 : 101;
  const int span = (size / page + 2) * page;
  unsigned char* out = aligned_alloc(page, (size_t)span * 2);
  unsigned char* in = memset(out + span + lead - 1, gap, room + 2);
  for (int at = 0; at < size; ++at) out[at] = byte_of(round, me, at);

  // One call, since the work is shared out in another way while a rank is outside MPI.
  MPI_Status status;
  int class, count;
  MPI_Error_class(
      MPI_Sendrecv(out, size, MPI_BYTE, sends ? me ^ 1 : MPI_PROC_NULL, round, in + 1, room,
                   MPI_BYTE, receives ? me ^ 1 : MPI_PROC_NULL, round, MPI_COMM_WORLD, &status),
      &class);
  if (receives) {
    MPI_Get_count(&status, MPI_BYTE, &count);
    int wrong = class != (room < size ? MPI_ERR_TRUNCATE : MPI_SUCCESS) || count != room ||
                in[0] != gap || in[room + 1] != gap;
    for (int at = 0; at < room; ++at) wrong |= in[at + 1] != byte_of(round, me ^ 1, at);
    if (wrong) MPI_Abort(MPI_COMM_WORLD, 1);
  } else if (class != MPI_SUCCESS) {
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  free(out);
}

int main(int argc, char** argv) {
  hindrance = argv[1];
  // Without this, Yama keeps ranks out of each other's memory.
  prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
  if (strcmp(hindrance, "forbid") == 0) filter_copies(SECCOMP_RET_ERRNO | EPERM);
  if (strcmp(hindrance, "kill") == 0) filter_copies(SECCOMP_RET_KILL_PROCESS);
  int me;
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  for (int round = 0; round < 60; ++round) run_round(round, me);
  printf("%d %d\n", reads, writes);
  return MPI_Finalize();
}
