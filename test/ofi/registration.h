// The part of the stand-in for libfabric that asks for registration modes; see registration.c.
#pragma once

#include <rdma/fabric.h>
#include <stdbool.h>

bool offers_rma(void);
void ask_for_modes(struct fi_info* info);
// The modes are taken out again before the real provider sees them.
void enforce_modes(struct fid_fabric* fabric);
