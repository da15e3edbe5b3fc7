#pragma once

#include <optional>
#include <string_view>

#include "core/object/info.hpp"

namespace weft {

// A key's value without the blanks around it, which the standard lets a word have.
std::optional<std::string_view> find_word(const Hints& hints, std::string_view key);

// What "mpi_minimum_memory_alignment" asks for, and at least a cache line.
std::size_t alignment_in(const Hints& hints);

// Sets "mpi_memory_alloc_kinds" to the kinds of memory that buffers may be in.
void report_memory_kinds(Hints& hints);
// Whether that covers every entry of a list such as "system,mpi:alloc_mem".
bool supports_memory_kinds(std::string_view kinds);

}  // namespace weft
