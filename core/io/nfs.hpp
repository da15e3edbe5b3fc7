#pragma once

#include <string>

// An NFS client answers from what it last heard of names, sizes and data, for up to a minute.
// These make it ask the server. They report no error: the call that follows meets the same one.
namespace weft::io::nfs {

// Has the next use of a path see what other hosts have made, renamed or deleted along it. Returns
// whether the path's folder is on NFS.
bool refresh_path(const std::string& path);

void refresh_size(int descriptor);
// Only once this host's writes have reached the server.
void drop_cached_data(int descriptor);

}  // namespace weft::io::nfs
