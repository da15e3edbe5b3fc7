#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/check/sites.hpp"

namespace weft::check {

// The kinds of mistake, in the order of the table that names them.
enum class Mistake : std::uint8_t {
  type_mismatch,
  byte_mismatch,
  collective_mismatch,
  buffer_changed,
  buffer_overlap,
  unmapped_buffer,
  buffering,
  synchronization,
  rma_conflict,
  rma_assertion,
  open_epoch,
  pending_request,
  unreceived_message,
  leak,
  mixed_sessions,
  thread_level,
};
std::string_view name_of(Mistake mistake);
inline bool is_error(Mistake mistake) { return mistake != Mistake::leak; }

// Stand for a finding's places in its sentence. Names from the program are quoted with their
// control characters escaped, so they hold neither.
inline constexpr char first_place = '\1';
inline constexpr char second_place = '\2';

struct Finding {
  Mistake mistake;
  Place place;
  Place other;  // `place` again if there is only one side
  std::string sentence;
  bool fatal = false;  // the program cannot go on
};

// The findings that the user does not want. Each entry is KIND or KIND:LIBRARY, and both parts are
// shell patterns.
class Suppressions {
 public:
  // Throws if an entry names no kind.
  explicit Suppressions(std::span<const std::string> entries);

  // `file` is the path of the program or library that made a call.
  bool cover(Mistake mistake, std::string_view file) const;

 private:
  struct Rule {
    Mistake mistake;
    std::string library;
  };
  std::vector<Rule> rules_;
};

}  // namespace weft::check
