// Makes the disguised provider demand the registration modes of fi_mr(3) that DISGUISE_RMA lists:
// virt_addr, prov_key (which virt_addr needs), allocated, local and endpoint. A call that breaks
// one aborts. Other words are no_rma, and no_windows, with which it registers only local buffers.
//
// A process that has used RMA prints its counts when it exits.

#define _GNU_SOURCE
#include "registration.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(rule) ((rule) ? (void)0 : (fprintf(stderr, "disguise: not %s\n", #rule), abort()))

// A key of the provider's is the region's address and a serial number.
enum { SERIAL_BITS = 12 };

struct region {
  struct fid_mr fid;
  struct fid_mr* real;
  const char *start, *end;
  uint64_t key;
  bool bound;
};

static struct fi_ops_fabric real_fabric;
static struct fi_ops_domain real_domain;
static struct fi_ops_mr real_mr;
static struct fi_ops_rma real_rma;
static int writes, reads, regions;

static bool has(const char* word) {
  return getenv("DISGUISE_RMA") != NULL && strstr(getenv("DISGUISE_RMA"), word) != NULL;
}

static int modes(void) {
  return has("virt_addr") * FI_MR_VIRT_ADDR | has("prov_key") * FI_MR_PROV_KEY |
         has("allocated") * FI_MR_ALLOCATED | has("local") * FI_MR_LOCAL |
         has("endpoint") * FI_MR_ENDPOINT;
}

__attribute__((destructor)) static void report(void) {
  if (writes + reads == 0) return;
  fprintf(stderr, "disguise: %d writes, %d reads, %d regions left\n", writes, reads, regions);
}

static int close_region(struct fid* fid) {
  const int result = fi_close(&((struct region*)fid)->real->fid);
  --regions;
  free(fid);
  return result;
}

static int bind_region(struct fid* fid, struct fid* endpoint, uint64_t flags) {
  REQUIRE(has("endpoint") && endpoint->fclass == FI_CLASS_EP);
  ((struct region*)fid)->bound = true;
  return 0;
}

static int enable_region(struct fid* fid, int command, void* argument) {
  struct region* region = (struct region*)fid;
  REQUIRE(command == FI_ENABLE && region->bound);
  region->fid.key = region->key;
  return 0;
}

static int register_region(struct fid* domain, const void* start, size_t size, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr** made,
                           void* context) {
  static struct fi_ops operations = {.size = sizeof operations,
                                     .close = close_region,
                                     .bind = bind_region,
                                     .control = enable_region};
  static unsigned serial;
  if (has("no_windows") && (access & FI_REMOTE_WRITE) != 0) return -FI_ENOMEM;
  const uintptr_t lead = (uintptr_t)start % getpagesize();
  REQUIRE(!has("allocated") || msync((char*)start - lead, lead + size, MS_ASYNC) == 0);
  if (has("prov_key")) key = (uintptr_t)start << SERIAL_BITS | serial++ % (1 << SERIAL_BITS);
  struct fid_mr* real;
  const int result = real_mr.reg(domain, start, size, access, offset, key, flags, &real, context);
  if (result != 0) return result;
  struct region* region = malloc(sizeof *region);
  *region = (struct region){.fid = {.fid = {.fclass = FI_CLASS_MR, .ops = &operations},
                                    .mem_desc = region,
                                    .key = has("endpoint") ? FI_KEY_NOTAVAIL : key},
                            .real = real,
                            .start = start,
                            .end = (const char*)start + size,
                            .key = key};
  ++regions;
  *made = &region->fid;
  return 0;
}

static ssize_t transfer(__typeof__(real_rma.readmsg) call, int* tally, struct fid_ep* endpoint,
                        struct fi_msg_rma request, uint64_t flags) {
  REQUIRE(request.iov_count == 1 && request.rma_iov_count == 1);
  if (has("local") && (flags & FI_INJECT) == 0) {
    const struct region* region = request.desc[0];
    const char* start = request.msg_iov->iov_base;
    REQUIRE(region != NULL && region->fid.key == region->key);
    REQUIRE(start >= region->start && start + request.msg_iov->iov_len <= region->end);
  }
  struct fi_rma_iov there = request.rma_iov[0];
  if (has("virt_addr")) there.addr -= there.key >> SERIAL_BITS;
  request.rma_iov = &there;
  request.desc = NULL;
  const ssize_t result = call(endpoint, &request, flags);
  *tally += result == 0;
  return result;
}

static ssize_t write_to(struct fid_ep* endpoint, const struct fi_msg_rma* request, uint64_t flags) {
  REQUIRE((flags & FI_DELIVERY_COMPLETE) != 0);
  return transfer(real_rma.writemsg, &writes, endpoint, *request, flags);
}

static ssize_t read_from(struct fid_ep* endpoint, const struct fi_msg_rma* request,
                         uint64_t flags) {
  return transfer(real_rma.readmsg, &reads, endpoint, *request, flags);
}

static int open_endpoint(struct fid_domain* domain, struct fi_info* info, struct fid_ep** made,
                         void* context) {
  static struct fi_ops_rma operations;
  info->domain_attr->mr_mode &= ~modes();
  const int result = real_domain.endpoint(domain, info, made, context);
  info->domain_attr->mr_mode |= modes();
  if (result != 0) return result;
  operations = real_rma = *(*made)->rma;
  operations.writemsg = write_to;
  operations.readmsg = read_from;
  (*made)->rma = &operations;
  return 0;
}

static int open_domain(struct fid_fabric* fabric, struct fi_info* info, struct fid_domain** made,
                       void* context) {
  static struct fi_ops_domain operations;
  static struct fi_ops_mr registering;
  info->domain_attr->mr_mode &= ~modes();
  const int result = real_fabric.domain(fabric, info, made, context);
  info->domain_attr->mr_mode |= modes();
  if (result != 0) return result;
  operations = real_domain = *(*made)->ops;
  registering = real_mr = *(*made)->mr;
  operations.endpoint = open_endpoint;
  registering.reg = register_region;
  (*made)->ops = &operations;
  (*made)->mr = &registering;
  return 0;
}

bool offers_rma(void) { return !has("no_rma"); }

void ask_for_modes(struct fi_info* info) { info->domain_attr->mr_mode |= modes(); }

void enforce_modes(struct fid_fabric* fabric) {
  static struct fi_ops_fabric operations;
  operations = real_fabric = *fabric->ops;
  operations.domain = open_domain;
  fabric->ops = &operations;
}
