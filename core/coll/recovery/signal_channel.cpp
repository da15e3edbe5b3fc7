#include "core/coll/recovery/signal_channel.hpp"

#include <algorithm>

#include "core/p2p/progress/engine.hpp"

namespace weft::recovery {
namespace {

constexpr std::uint32_t whole_list = Signal::refusal + 1;
constexpr std::uint32_t piece_of_list = Signal::refusal + 2;

}  // namespace

void SignalChannel::send(PeerId to, std::span<const std::uint32_t> words) {
  if (words.size() == usual_words) {
    return engine_.signal(
        to, {whole_list, words[0], words[1], {words[2], words[3], words[4], words[5]}});
  }
  const auto length = static_cast<std::uint32_t>(words.size());
  constexpr std::uint32_t room = std::tuple_size_v<Piece>;
  ++serial_;
  for (std::uint32_t place = 0; place < length; place += room) {
    Signal signal{piece_of_list, place, serial_, {length}};
    std::ranges::copy(words.subspan(place, std::min(room, length - place)),
                      signal.words.begin() + 1);
    engine_.signal(to, signal);
  }
}

std::optional<SignalChannel::Words> SignalChannel::hear(PeerId from, const Signal& signal) {
  const auto [first, second, third, fourth] = signal.words;
  if (signal.kind == whole_list)
    return Words{signal.origin, signal.number, first, second, third, fourth};

  const std::size_t length = first;
  auto& pieces = pieces_[{from, signal.number}];
  pieces[signal.origin] = {second, third, fourth};
  if (pieces.size() * std::tuple_size_v<Piece> < length) return std::nullopt;
  Words words;
  for (const auto& [place, piece] : pieces) words.insert(words.end(), piece.begin(), piece.end());
  words.resize(length);
  pieces_.erase({from, signal.number});
  return words;
}

void SignalChannel::forget(PeerId peer) {
  pieces_.erase(pieces_.lower_bound({peer, 0}), pieces_.upper_bound({peer, UINT32_MAX}));
}

}  // namespace weft::recovery
