// Stands in for libfabric.so.1, and passes the real tcp;ofi_rxm off as the providers in DISGUISE:
//
//   DISGUISE='NAME[:TAG-BITS[:LARGEST-MESSAGE[:QUEUE-DEPTH]]],...'
//
// A name after '!' is offered, but cannot be opened. Like the libraries behind real providers, it
// takes over signals when it is loaded and when it opens a fabric. With DISGUISE_DEVICES=NAME,...
// each interface is offered as each of those devices. habits.c has more settings.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "habits.h"
#include "registration.h"

#define CARRIER "tcp;ofi_rxm"
#define REAL(function) ((__typeof__(function)*)dlsym(dlopen(REAL_LIBRARY, RTLD_LAZY), #function))

static void swallow(int number) { _exit(90); }

__attribute__((constructor)) static void load(void) {
  fprintf(stderr, "disguise: loaded with the key %s\n", getenv("FI_PSM2_UUID"));
  signal(SIGTERM, swallow);
}

uint32_t fi_version(void) { return pretended_release(REAL(fi_version)()); }
const char* fi_strerror(int code) { return REAL(fi_strerror)(code); }
struct fi_info* fi_dupinfo(const struct fi_info* info) {
  return REAL(fi_dupinfo)(info);
}
void fi_freeinfo(struct fi_info* info) { REAL(fi_freeinfo)(info); }

static struct fi_info* disguised(const struct fi_info* real, const char* entry) {
  struct fi_info* info = REAL(fi_dupinfo)(real);
  char* name = NULL;
  int bits = 64;
  size_t depth = info->rx_attr->size;
  sscanf(entry + (*entry == '!'), "%m[^:]:%d:%zu:%zu", &name, &bits, &info->ep_attr->max_msg_size,
         &depth);
  free(info->fabric_attr->prov_name);
  info->fabric_attr->prov_name = name;
  info->ep_attr->mem_tag_format = UINT64_C(0xaaaaaaaaaaaaaaaa) >> (64 - bits);
  if (strcmp(name, "opx") == 0) info->rx_attr->caps |= FI_LOCAL_COMM | FI_REMOTE_COMM;
  info->rx_attr->size = info->tx_attr->size = depth;
  ask_for_modes(info);
  return info;
}

int fi_getinfo(uint32_t version, const char* node, const char* service, uint64_t flags,
               const struct fi_info* hints, struct fi_info** found) {
  if ((hints->caps & FI_RMA) != 0 && !offers_rma()) return -FI_ENODATA;
  struct fi_info* all = NULL;
  const int result = REAL(fi_getinfo)(version, node, service, flags, hints, &all);
  if (result != 0) return result;
  struct fi_info** end = found;
  *end = NULL;
  char* entries = strdupa(getenv("DISGUISE"));
  for (const char* entry; (entry = strsep(&entries, ",")) != NULL && *entry != '\0';) {
    for (const struct fi_info* real = all; real != NULL; real = real->next) {
      if (strcmp(real->fabric_attr->prov_name, CARRIER) != 0) continue;
      char* devices = strdupa(getenv("DISGUISE_DEVICES") ? getenv("DISGUISE_DEVICES") : "");
      for (const char* device; (device = strsep(&devices, ",")) != NULL; end = &(*end)->next) {
        *end = disguised(real, entry);
        char** name = &(*end)->domain_attr->name;
        if (*device != '\0' && asprintf(name, "%s-%s", device, *name) < 0) return -FI_ENOMEM;
      }
    }
  }
  REAL(fi_freeinfo)(all);
  return *found != NULL ? 0 : -FI_ENODATA;
}

int fi_fabric(struct fi_fabric_attr* attributes, struct fid_fabric** fabric, void* context) {
  signal(SIGUSR2, swallow);
  const char* broken = strchr(getenv("DISGUISE"), '!');
  if (broken != NULL &&
      strncmp(broken + 1, attributes->prov_name, strlen(attributes->prov_name)) == 0) {
    return -FI_ENODEV;
  }
  char* name = attributes->prov_name;
  attributes->prov_name = strdup(CARRIER);
  const int result = REAL(fi_fabric)(attributes, fabric, context);
  if (result == 0) take_on_habits(*fabric, name);
  free(name);
  if (result == 0) enforce_modes(*fabric);
  return result;
}
