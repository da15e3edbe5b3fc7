#pragma once

#include <string>
#include <string_view>

#include "core/base/descriptor.hpp"
#include "core/runtime/cpus.hpp"
#include "tools/weftrun/options.hpp"

// What is done for a rank on its own host, whichever launcher starts it.
namespace weft::weftrun {

// Returns the value of --membind, or throws.
std::string checked_memory_policy(std::string_view policy);
// The processes that this thread starts inherit it.
void set_memory_policy(std::string_view policy);

inline constexpr const char* devices_variable = "CUDA_VISIBLE_DEVICES";
// That variable's value for one of a host's ranks: its share of the present one, if that is set.
std::string devices_of(int local_rank, int each);

// The reports of a rank's place. `cpus` is empty if it is not bound.
void report_placement(const Reports& reports, int rank, const Cpus& cpus, const Command& command);
void report_process(int rank, pid_t process, const Command& command);

// Creates or empties a file, and the folders that lead to it.
Descriptor create_output_file(const std::string& path);
// Makes such a file one of this process's standard streams.
void redirect_stream(int stream, const std::string& path);

}  // namespace weft::weftrun
