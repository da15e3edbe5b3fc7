#include "core/coll/recovery/message.hpp"

#include <algorithm>
#include <iterator>

#include "core/base/error.hpp"

namespace weft::recovery {
namespace {

constexpr std::uint32_t revoked_bit = 1 << 8;

template <class T>
void unite_sorted(std::vector<T>& list, const std::vector<T>& more) {
  if (more.empty()) return;
  std::vector<T> both;
  std::ranges::set_union(list, more, std::back_inserter(both));
  list = std::move(both);
}

class WordReader {
 public:
  explicit WordReader(std::span<const std::uint32_t> words) : rest_(words) {}

  bool at_end() const { return rest_.empty(); }
  std::uint32_t next(std::int64_t bound = std::int64_t{1} << 32) {
    if (at_end() || rest_.front() >= bound)
      fail(ErrorClass::intern, "a message of an agreement is damaged");
    return std::exchange(rest_, rest_.subspan(1)).front();
  }
  int below(int bound) { return static_cast<int>(next(bound)); }

 private:
  std::span<const std::uint32_t> rest_;
};

}  // namespace

void Vote::merge(const Vote& other) {
  flags = {flags[0] & other.flags[0], flags[1] & other.flags[1]};
  revoked |= other.revoked;
  unite_sorted(failed, other.failed);
  std::erase_if(acknowledged, [&](int member) {
    return !std::ranges::binary_search(other.acknowledged, member);
  });
  unite_sorted(contexts, other.contexts);
}

void Message::encode(std::vector<std::uint32_t>& words) const {
  words.insert(words.end(), {static_cast<std::uint32_t>(kind) | (vote.revoked ? revoked_bit : 0),
                             round, vote.flags[0], vote.flags[1]});
  if (vote.failed.empty() && vote.acknowledged.empty() && vote.contexts.empty()) return;
  for (const std::vector<int>* members : {&vote.failed, &vote.acknowledged}) {
    words.push_back(static_cast<std::uint32_t>(members->size()));
    words.insert(words.end(), members->begin(), members->end());
  }
  // Runs: the first member, the context, and how many.
  for (int next = -1; const auto& [member, context] : vote.contexts) {
    if (member != next || context != words[words.size() - 2])
      words.insert(words.end(), {static_cast<std::uint32_t>(member), context, 0});
    ++words.back();
    next = member + 1;
  }
}

Message::Kind Message::kind_of(std::span<const std::uint32_t> words) {
  return static_cast<Kind>(WordReader(words).next() & (revoked_bit - 1));
}

Message Message::decode(std::span<const std::uint32_t> words, int members) {
  WordReader reader(words);
  Message message{kind_of(words)};
  Vote& vote = message.vote;
  vote.revoked = (reader.next() & revoked_bit) != 0;
  message.round = reader.next();
  for (std::uint32_t& flag : vote.flags) flag = reader.next();
  if (reader.at_end()) return message;
  for (std::vector<int>* list : {&vote.failed, &vote.acknowledged}) {
    list->resize(reader.below(members + 1));
    for (int& member : *list) member = reader.below(members);
  }
  while (!reader.at_end()) {
    int member = reader.below(members);
    const std::uint32_t context = reader.next();
    for (const int end = member + reader.below(members - member + 1); member < end; ++member)
      vote.contexts.emplace_back(member, context);
  }
  return message;
}

}  // namespace weft::recovery
