#pragma once

#include <rdma/fabric.h>

// Gives the objects that are opened from this fabric the habits of the provider `name`.
void take_on_habits(struct fid_fabric* fabric, const char* name);
// The release of libfabric that is pretended, or else `real`.
uint32_t pretended_release(uint32_t real);
