#pragma once

#include "core/check/mailbox.hpp"
#include "datatypes/reduce.hpp"

// What the origin of a one-sided call tells its target.
namespace weft::check {

enum class Effect : std::uint8_t { get, put, accumulate, lock };

// What ends an access. Among the first three, each also ends those before it.
enum class Ending : std::uint8_t { local_flush, flush, unlock, active_epoch };
inline constexpr std::size_t ending_count = 4;

// The tail is its runs of bytes, as Intervals from the displacement on.
struct AccessNote {
  static constexpr NoteKind kind = NoteKind::access;
  // Of a target type with more runs, only these are compared.
  static constexpr std::size_t most_runs = 512;

  bool writes() const {
    return effect == Effect::put || (effect == Effect::accumulate && op != Builtin::no_op);
  }
  bool is_passive() const { return ending != Ending::active_epoch; }

  std::uint64_t window;
  std::uint64_t number;  // among the origin's accesses to the window
  Place place;
  Count displacement = 0;
  Effect effect = Effect::get;
  Builtin op = Builtin::no_op;
  Basic basic = Basic::byte;
  Ending ending = Ending::active_epoch;
  bool exclusive = false;  // these two are of its lock
  bool no_check = false;
  bool fleeting = false;  // a request may end it at any time
};

// Ends the passive accesses that the sender has told of so far.
struct CompletionNote {
  static constexpr NoteKind kind = NoteKind::completion;
  std::uint64_t window;
  Ending ending;
};

// Asks an origin whether an access is still open.
struct QuestionNote {
  static constexpr NoteKind kind = NoteKind::question;
  std::uint64_t window;
  std::uint64_t number;
  std::uint64_t token;
  Ending ending;
};

struct AnswerNote {
  static constexpr NoteKind kind = NoteKind::answer;
  std::uint64_t token;
  bool open;
};

struct StartNote {
  static constexpr NoteKind kind = NoteKind::start;
  std::uint64_t window;
  Place place;
  bool no_check;
};

// The modes that a synchronization asserts.
struct Modes {
  bool no_check = false;
  bool no_store = false;
  bool no_put = false;
  bool no_precede = false;
  bool no_succeed = false;
};

}  // namespace weft::check
