#include "core/check/collective_call.hpp"

#include <functional>

#include "datatypes/text.hpp"

namespace weft::check {
namespace {

const char* name_of_op(int op) {
  return op == Terms::user_op ? "an operation of the program's" : name_of(static_cast<Builtin>(op));
}

template <class T>
bool both_known_and_unequal(const std::optional<T>& one, const std::optional<T>& other) {
  return one && other && *one != *other;
}

}  // namespace

// Each member of an access to a file may choose how it gives its offset.
std::uint64_t kind_of(std::string_view call) {
  std::string name(call.substr(call.find('_')));
  if (name.ends_with("_c")) name.resize(name.size() - 2);
  for (const std::string_view variant : {"_with_info", "_at"}) {
    if (const std::size_t at = name.find(variant); at != std::string::npos)
      name.erase(at, variant.size());
  }
  return std::hash<std::string>{}(name);
}

std::optional<Finding> disagreement(const Terms& one, Place place, const Terms& other,
                                    Place other_place) {
  const auto finding = [&](Mistake mistake, std::string sentence, bool fatal = false) {
    return Finding{mistake, place, other_place, std::move(sentence), fatal};
  };
  if (one.kind != other.kind) {
    return finding(Mistake::collective_mismatch,
                   "\1 meets \2: all members must make the same collective calls, in one order",
                   true);
  }
  if (both_known_and_unequal(one.root, other.root)) {
    return finding(Mistake::collective_mismatch,
                   text("\1 has rank {} as its root, but \2 has rank {}", *one.root, *other.root),
                   true);
  }
  if (both_known_and_unequal(one.op, other.op)) {
    return finding(Mistake::collective_mismatch, text("\1 reduces with {}, but \2 with {}",
                                                      name_of_op(*one.op), name_of_op(*other.op)));
  }
  if (const auto mistake = one.each && other.each ? mismatch(*one.each, *other.each) : std::nullopt)
    return finding(*mistake,
                   text("\1 has {}, but \2 has {}", describe(*one.each), describe(*other.each)));
  if (one.counts != other.counts)
    return finding(Mistake::collective_mismatch, "\1 and \2 give different recvcounts");
  if (one.no_precede == other.no_precede && one.no_succeed == other.no_succeed) return std::nullopt;
  return finding(
      Mistake::rma_assertion,
      text("only one of \1 and \2 asserts {}, which all members must or none",
           one.no_precede != other.no_precede ? "MPI_MODE_NOPRECEDE" : "MPI_MODE_NOSUCCEED"));
}

}  // namespace weft::check
