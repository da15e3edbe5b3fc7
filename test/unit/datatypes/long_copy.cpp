#include "datatypes/long_copy.hpp"

#include <algorithm>
#include <catch2/catch.hpp>
#include <vector>

#include "datatypes/copy_bytes.hpp"

TEST_CASE("a buffer that no cache keeps is copied past the caches") {
  CHECK(weft::stores_for(weft::longest_cached) != weft::Stores::streaming);
  CHECK(weft::stores_for(weft::longest_cached + 1) == weft::Stores::streaming);
  CHECK(weft::stores_for(weft::longest_cached, true) == weft::Stores::vector);
  CHECK(weft::stores_for(weft::longest_cached, false) == weft::Stores::library);
}

TEST_CASE("a long copy moves its bytes and no others, on every path that this CPU has") {
  const auto isa =
      static_cast<weft::Isa>(GENERATE(range(0, static_cast<int>(weft::best_isa()) + 1)));
  const auto stores = static_cast<weft::Stores>(GENERATE(0, 1, 2));
  std::vector<std::byte> from(5000);
  for (std::size_t i = 0; i < from.size(); ++i) from[i] = static_cast<std::byte>(1 + i % 251);
  for (const std::size_t size : {0, 1, 63, 64, 65, 191, 4096, 4801}) {
    for (std::size_t shift = 0; shift < 70; shift += 3) {
      std::vector<std::byte> to(from.size());
      std::vector<std::byte> expected = to;
      std::copy_n(&from[shift / 2], size, &expected[shift]);
      weft::long_copy(&to[shift], &from[shift / 2], size, stores, isa);
      REQUIRE(to == expected);
    }
  }
}

TEST_CASE("bytes are copied whole wherever the target lies in its page relative to the source") {
  const bool weak = GENERATE(false, true);
  bool (*const is_weak)() = weak ? +[] { return true; } : +[] { return false; };
  constexpr std::size_t apart = 3 * std::size_t{4096};
  std::vector<std::byte> start(2 * apart);
  for (std::size_t i = 0; i < apart - 1; ++i) start[i] = static_cast<std::byte>(1 + i % 251);
  for (const std::size_t size : {2048, 2049, 8191}) {
    for (std::size_t to = apart - 1; to <= apart + 64; ++to) {
      std::vector<std::byte> found = start;
      std::vector<std::byte> expected = start;
      std::copy_n(start.data(), size, &expected[to]);
      weft::copy_bytes(&found[to], found.data(), size, is_weak);
      REQUIRE(found == expected);
    }
  }
}
