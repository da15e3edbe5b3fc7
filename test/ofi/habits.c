// What the providers that cannot run without their hardware do, by libfabric's source, and the ways
// in which a fabric fails. It reports on standard error what it is given.
//
//   DISGUISE_RELEASE=1.21    the release of libfabric to pretend
//   DISGUISE_SHM=FOLDER      stands for /dev/shm
//   DISGUISE_FAULT=KIND:FILE while the file exists, a send is refused as by rxm when it cannot
//                            connect (refuse), is lost (drop), or never returns as in psm2 (block);
//                            with `choke`, only one of more than 4 KiB is refused

#define _GNU_SOURCE
#include "habits.h"

#include <fcntl.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is_opx;
static char shm_file[4096];
static struct fi_ops_fabric real_fabric;
static struct fi_ops_domain real_domain;
static struct fi_ops_av real_table;
static struct fi_ops_tagged real_tagged;
static struct fi_ops real_endpoint;

uint32_t pretended_release(uint32_t real) {
  const char* wanted = getenv("DISGUISE_RELEASE");
  unsigned first = FI_MAJOR(real), second = FI_MINOR(real);
  if (wanted != NULL) sscanf(wanted, "%u.%u", &first, &second);
  return FI_VERSION(first, second);
}

static int has_fault(const char* kind) {
  const char* fault = getenv("DISGUISE_FAULT");
  return fault != NULL && strncmp(fault, kind, strlen(kind)) == 0 &&
         access(strchr(fault, ':') + 1, F_OK) == 0;
}

static ssize_t send_message(struct fid_ep* endpoint, const void* bytes, size_t size, void* region,
                            uint64_t data, fi_addr_t to, uint64_t tag, void* context) {
  while (has_fault("block")) usleep(10000);
  if (has_fault("refuse") || (size > 4096 && has_fault("choke"))) return -FI_EAGAIN;
  if (has_fault("drop")) return 0;
  return real_tagged.senddata(endpoint, bytes, size, region, data, to, tag, context);
}

static int opx_loses(size_t claimed) {
  const uint32_t release = fi_version();
  const char* off = getenv("FI_OPX_MP_EAGER_DISABLE");
  if (release >= FI_VERSION(1, 22) && off != NULL && strcmp(off, "1") == 0) return 0;
  return release < FI_VERSION(2, 6) && claimed > 4112 && claimed <= 16384;
}

static ssize_t receive_message(struct fid_ep* endpoint, const struct fi_msg_tagged* message,
                               uint64_t flags) {
  const int fetches = (flags & (FI_CLAIM | FI_PEEK)) == FI_CLAIM;
  if (is_opx && fetches && opx_loses(message->msg_iov->iov_len)) {
    fprintf(stderr, "disguise: this claimed message would never arrive\n");
    abort();
  }
  return real_tagged.recvmsg(endpoint, message, flags);
}

static int close_endpoint(struct fid* endpoint) {
  unlink(shm_file);
  return real_endpoint.close(endpoint);
}

// opx names its file by the job's key, and takes a fixed key in place of one that it cannot read.
static void make_shm_file(const char* folder) {
  const char* key = getenv("FI_OPX_UUID");
  if (strlen(key) > 32 || key[strspn(key, "0123456789abcdefABCDEF")] != '\0') key = "fixed";
  snprintf(shm_file, sizeof shm_file, "%s/opx.shm.%s.%d", folder, key, getpid());
  close(creat(shm_file, 0600));
  fprintf(stderr, "disguise: made %s\n", shm_file);
}

static int open_endpoint(struct fid_domain* domain, struct fi_info* info, struct fid_ep** endpoint,
                         void* context) {
  const int result = real_domain.endpoint(domain, info, endpoint, context);
  if (result != 0) return result;
  static struct fi_ops_tagged tagged;
  tagged = real_tagged = *(*endpoint)->tagged;
  tagged.senddata = send_message;
  tagged.recvmsg = receive_message;
  (*endpoint)->tagged = &tagged;
  static struct fi_ops own;
  own = real_endpoint = *(*endpoint)->fid.ops;
  own.close = close_endpoint;
  (*endpoint)->fid.ops = &own;
  return 0;
}

static int insert(struct fid_av* table, const void* addresses, size_t count, fi_addr_t* numbers,
                  uint64_t flags, void* context) {
  fprintf(stderr, "disguise: is given %zu addresses\n", count);
  return real_table.insert(table, addresses, count, numbers, flags, context);
}

static int open_table(struct fid_domain* domain, struct fi_av_attr* attributes,
                      struct fid_av** table, void* context) {
  const int result = real_domain.av_open(domain, attributes, table, context);
  if (result != 0) return result;
  static struct fi_ops_av own;
  own = real_table = *(*table)->ops;
  own.insert = insert;
  (*table)->ops = &own;
  return 0;
}

static int open_queue(struct fid_domain* domain, struct fi_cq_attr* attributes,
                      struct fid_cq** queue, void* context) {
  fprintf(stderr, "disguise: opens a queue of %zu\n", attributes->size);
  return real_domain.cq_open(domain, attributes, queue, context);
}

static int open_domain(struct fid_fabric* fabric, struct fi_info* info, struct fid_domain** domain,
                       void* context) {
  if (is_opx) {
    const uint64_t both = FI_LOCAL_COMM | FI_REMOTE_COMM;
    const char* folder = getenv("DISGUISE_SHM");
    if (folder != NULL && (info->rx_attr->caps & both) != FI_REMOTE_COMM) make_shm_file(folder);
    info->rx_attr->caps &= ~both;
  }
  // A made-up device is named as in "cxi0-eth0", after the interface that stands in for it.
  char* name = info->domain_attr->name;
  const char* dash = getenv("DISGUISE_DEVICES") != NULL ? strchr(name, '-') : NULL;
  if (dash != NULL) memmove(name, dash + 1, strlen(dash));
  const int result = real_fabric.domain(fabric, info, domain, context);
  if (result != 0) return result;
  static struct fi_ops_domain own;
  own = real_domain = *(*domain)->ops;
  own.av_open = open_table;
  own.cq_open = open_queue;
  own.endpoint = open_endpoint;
  (*domain)->ops = &own;
  return 0;
}

void take_on_habits(struct fid_fabric* fabric, const char* name) {
  is_opx = strcmp(name, "opx") == 0;
  static struct fi_ops_fabric own;
  own = real_fabric = *fabric->ops;
  own.domain = open_domain;
  fabric->ops = &own;
}
