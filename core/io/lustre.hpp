#pragma once

#include <string>

#include "datatypes/count.hpp"

// How Lustre spreads a file over its servers' disks. A layout is chosen when the file is made.
namespace weft::io::lustre {

// A member is 0 if it is unknown, or left to the folder's default.
struct Striping {
  Count factor = 0;  // the number of disks; -1 asks for all
  Count unit = 0;    // the bytes that go to one before the next has its turn
};

// What statfs(2) calls it.
inline constexpr long file_system_type = 0x0BD00BD0;

// As open(2) with O_CREAT. If the file is new and on Lustre, it gets as much of the layout as
// makes sense and Lustre grants.
int create(const std::string& path, int flags, unsigned permissions, Striping wanted);
// For a file that is on Lustre.
Striping striping_of(int descriptor);

}  // namespace weft::io::lustre
