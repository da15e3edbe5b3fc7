#pragma once

#include <algorithm>

#include "core/base/slab.hpp"
#include "core/p2p/match/context_id.hpp"
#include "core/p2p/match/envelope.hpp"
#include "core/transport/tagged_transport.hpp"

namespace weft::tagged {

enum class MessageKind : std::uint8_t {
  eager,        // its send may have ended already
  standard,     // its send ends when the transport has delivered it
  synchronous,  // the receiver says when a receive has taken it
  announced,    // holds an Announcement; the bytes follow once a receive has taken it
};

struct Envelope {
  static constexpr Index largest_detail = 255;

  bool awaits_answer() const { return kind >= MessageKind::synchronous; }
  bool has_number() const {
    return kind == MessageKind::standard || kind == MessageKind::synchronous;
  }

  bool operator==(const Envelope&) const = default;

  ContextId context = 0;
  PeerId sender = 0;
  int tag = 0;
  MessageKind kind = MessageKind::eager;
  // The sender's number for the message if it `has_number`, or else the credit that it took. A
  // provider that truncates a message does not tell its length.
  std::uint8_t detail = 0;
};

// How envelopes fit the labels of a tagged transport. From the top, a tag has 1 bit that marks
// Weft's own traffic, 2 for the kind, then the context and MPI's tag:
//
//   provider's bits   context   tag
//        64             30       31
//        60             26       31
//        48             24       21
//
// Contexts get ids that fit. The data has the sender and the detail. With 48 bits it also has MPI's
// whole tag, and tags that do not fit share the field's highest value.
class TagLayout {
 public:
  static constexpr int source_bits = 24;

  explicit TagLayout(int bits)
      : narrow_(bits < TaggedLimits::wide_tag_bits),
        tag_bits_(narrow_ ? 21 : 31),
        context_bits_(std::min(bits - 3 - tag_bits_, 32)) {}

  ContextId context_mask() const { return static_cast<ContextId>(ones(context_bits_)); }
  // Whether `pattern_of` takes only the right messages for this tag, which may be `any_tag`.
  bool tells_apart(int tag) const { return !narrow_ || tag < highest_tag(); }

  Label label_of(const Envelope& envelope) const {
    return {.tag = std::uint64_t{static_cast<std::uint8_t>(envelope.kind)} << kind_shift() |
                   place(envelope.context, std::min(envelope.tag, highest_tag())),
            .data = (narrow_ ? static_cast<std::uint64_t>(envelope.tag) << 32 : 0) |
                    std::uint64_t{envelope.detail} << source_bits | envelope.sender};
  }

  Envelope envelope_of(Label label) const {
    const auto field = static_cast<int>(label.tag & ones(tag_bits_));
    return {.context = static_cast<ContextId>(label.tag >> tag_bits_) & context_mask(),
            .sender = static_cast<PeerId>(label.data & ones(source_bits)),
            .tag = tells_apart(field) ? field : static_cast<int>(label.data >> 32),
            .kind = static_cast<MessageKind>(label.tag >> kind_shift() & 3),
            .detail = static_cast<std::uint8_t>(label.data >> source_bits)};
  }

  TagPattern pattern_of(ContextId context, int tag) const {
    return {.tag = place(context, tag == any_tag ? 0 : tag),
            .ignored = ones(2) << kind_shift() | (tag == any_tag ? ones(tag_bits_) : 0)};
  }
  TagPattern every_message() const { return {.ignored = own_bit() - 1}; }

  std::uint64_t notice_tag() const { return own_bit(); }
  std::uint64_t stream_tag(std::uint32_t stream) const { return own_bit() + 1 + stream; }
  // For the transport's own use.
  std::uint64_t ping_tag() const { return own_bit() | own_bit() >> 1; }

 private:
  static std::uint64_t ones(int bits) { return (std::uint64_t{1} << bits) - 1; }

  int highest_tag() const { return static_cast<int>(ones(tag_bits_)); }
  int kind_shift() const { return tag_bits_ + context_bits_; }
  std::uint64_t own_bit() const { return std::uint64_t{4} << kind_shift(); }
  std::uint64_t place(ContextId context, int tag) const {
    return std::uint64_t{context & context_mask()} << tag_bits_ | static_cast<std::uint64_t>(tag);
  }

  bool narrow_;
  int tag_bits_;
  int context_bits_;
};

}  // namespace weft::tagged
