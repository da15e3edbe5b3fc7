// The JSON notation of DSS values that docs/dss.md describes. Bad input throws std::runtime_error.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "datatypes/dss/dss.hpp"
#include "datatypes/dss/memory.hpp"
#include "datatypes/text.hpp"

namespace weft::dss {

class JsonReader;
class StandardOutput;

// Appends one item for each type.
void encode(JsonReader& json, const std::vector<Type>& types, Buffer& buffer);
// Reads the whole buffer. Without types it goes by the tags. It writes nothing for a bad buffer.
void decode(Buffer& buffer, const std::optional<std::vector<Type>>& types, StandardOutput& output);

// Takes a name in either case, with or without OPAL_. Gives INVALID if no type has it.
Type type_named(std::string_view name);
// As `type_named`, for the types that an item can have. The error lists them.
Type item_type_named(std::string_view name, Dialect dialect);

inline weft_dss_buffer_info info_of(const Buffer& buffer) {
  weft_dss_buffer_info info{};
  weft_dss_get_info(buffer.get(), &info);
  return info;
}

template <class... Args>
[[noreturn]] void reject(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  throw std::runtime_error(text(pattern, arguments...));
}

// Calls `use` with the name and the member of each field that a PSTAT has in the notation.
template <class Stat, class Use>
void for_pstat_fields(Stat& stat, Use use) {
  use("node", stat.node);
  use("rank", stat.rank);
  use("pid", stat.pid);
  use("cmd", stat.cmd);
  use("state", stat.state);
  use("time", stat.time);
  use("priority", stat.priority);
  use("num_threads", stat.num_threads);
  use("pss", stat.pss);
  use("vsize", stat.vsize);
  use("rss", stat.rss);
  use("peak_vsize", stat.peak_vsize);
  use("processor", stat.processor);
  use("sample_time", stat.sample_time);
}

}  // namespace weft::dss
