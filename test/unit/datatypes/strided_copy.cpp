#include "datatypes/strided_copy.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <vector>

TEST_CASE("a wide strided copy moves its blocks and no gaps, on every path that this CPU has") {
  using weft::Count;
  const auto isa =
      static_cast<weft::Isa>(GENERATE(range(0, static_cast<int>(weft::best_isa()) + 1)));
  constexpr Count count = 37;
  constexpr Count room = 64 << 10;
  // The last block ends at a page that cannot be read.
  auto* source = static_cast<std::byte*>(
      mmap(nullptr, 2 * room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(source + room, room, PROT_NONE) == 0);
  for (Count i = 0; i < room; ++i) source[i] = static_cast<std::byte>(1 + i % 251);

  Count small_blocks = 0;
  Count large_blocks = 0;
  for (const Count size : {1, 4, 6, 8, 12, 16, 20, 31, 32, 33, 63, 64, 65, 128, 200, 512, 513}) {
    for (const Count from_gap : {0, 3, 4, 8, 12, 20, 100}) {
      for (const Count to_gap : {0, 3, 4, 8, 12, 20, 100}) {
        std::vector<std::byte> target(count * (size + to_gap) + 70);
        std::vector<std::byte> expected = target;
        const weft::Strided from{source + room - count * (size + from_gap) + from_gap,
                                 size + from_gap};
        const Count done =
            weft::copy_strided_widely({&target[3], size + to_gap}, from, count, size, isa);
        REQUIRE((done >= 0 && done <= count));
        for (Count i = 0; i < done; ++i) {
          std::copy_n(from[i], size, &expected[3 + i * (size + to_gap)]);
        }
        REQUIRE(std::memcmp(target.data(), expected.data(), target.size()) == 0);
        (size < 32 ? small_blocks : large_blocks) += done;
      }
    }
  }
  CHECK((small_blocks > 0) == (isa == weft::Isa::avx512));
  CHECK((large_blocks > 0) == (isa != weft::Isa::portable));
  munmap(source, 2 * room);
}
