#pragma once

#include <cstdint>
#include <string>

namespace weft {

// The symbol of the function that starts at this offset of an ELF file, exported or not. Empty if
// there is none, or the file cannot be read.
std::string function_symbol_at(const std::string& file, std::uint64_t offset);

}  // namespace weft
