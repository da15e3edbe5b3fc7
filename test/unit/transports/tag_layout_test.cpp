#include "core/p2p/protocol/tagged/tag_layout.hpp"

#include <catch2/catch.hpp>
#include <random>

namespace weft::tagged {
namespace {

bool takes(TagPattern pattern, std::uint64_t tag) {
  return ((pattern.tag ^ tag) & ~pattern.ignored) == 0;
}

TEST_CASE("an envelope survives each layout, and fits only its own patterns", "[layout]") {
  const int bits = GENERATE(48, 57, 58, 60, 63, 64);
  const TagLayout layout(bits);
  const std::uint64_t beyond = bits == 64 ? 0 : ~std::uint64_t{0} << bits;
  REQUIRE(layout.context_mask() >> (lane_bits + slot_bits) >= 7);
  REQUIRE(((layout.stream_tag(UINT32_MAX) | layout.every_message().ignored) & beyond) == 0);
  REQUIRE(!takes(layout.every_message(), layout.notice_tag()));
  REQUIRE(!takes(layout.every_message(), layout.stream_tag(UINT32_MAX)));
  REQUIRE(layout.stream_tag(UINT32_MAX) != layout.notice_tag());

  std::mt19937 random(bits);
  const auto draw = [&](int width) { return static_cast<std::uint32_t>(random()) >> (32 - width); };
  for (const int tag : {0, 1, (1 << 21) - 2, (1 << 21) - 1, 1 << 21, 1 << 30, tag_upper_bound}) {
    for (int round = 0; round < 200; ++round) {
      const Envelope envelope{.context = draw(32) & layout.context_mask(),
                              .sender = draw(TagLayout::source_bits),
                              .tag = tag,
                              .kind = static_cast<MessageKind>(round % 4),
                              .detail = static_cast<std::uint8_t>(draw(8))};
      const Label label = layout.label_of(envelope);
      REQUIRE((label.tag & beyond) == 0);
      REQUIRE((bits < TaggedLimits::wide_tag_bits || label.data <= UINT32_MAX));
      REQUIRE(layout.envelope_of(label) == envelope);
      REQUIRE(takes(layout.every_message(), label.tag));
      REQUIRE(takes(layout.pattern_of(envelope.context, any_tag), label.tag));
      REQUIRE(!takes(layout.pattern_of(envelope.context ^ 1U << round % 24, any_tag), label.tag));
      for (const int wanted : {tag, tag ^ 1 << round % 31}) {
        if (!layout.tells_apart(wanted)) continue;
        REQUIRE(takes(layout.pattern_of(envelope.context, wanted), label.tag) == (wanted == tag));
      }
    }
  }
}

}  // namespace
}  // namespace weft::tagged
