#include "datatypes/external.hpp"

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <span>

#include "datatypes/data.hpp"
#include "datatypes/error.hpp"
#include "datatypes/scalars.hpp"
#include "datatypes/walks.hpp"

namespace weft {
namespace {

enum class Direction : std::uint8_t { out, in };

// Converts `count` numbers of the `Native` type to or from big-endian ones of the `External` type.
template <class Native, class External = Native>
void convert_as(Direction direction, const BasicInfo& info, const std::byte* from, std::byte* to,
                std::size_t count) {
  // Boost reverses integers only, and a floating-point register may alter a reversed number.
  using Bits = std::conditional_t<sizeof(External) == 16, unsigned __int128, External>;
  for (std::size_t i = 0; i < count; ++i) {
    if (direction == Direction::in) {
      const Bits bits = boost::endian::big_to_native(load<Bits>(from, i * sizeof(Bits)));
      store(static_cast<Native>(std::bit_cast<External>(bits)), to, i * sizeof(Native));
      continue;
    }
    const auto value = load<Native>(from, i * sizeof(Native));
    const auto external = static_cast<External>(value);
    if constexpr (sizeof(External) < sizeof(Native)) {
      if (external != value) {
        fail(TypeError::Kind::conversion, "{} does not fit the {} bytes of {} in external32", value,
             sizeof(External), info.name);
      }
    }
    store(boost::endian::native_to_big(std::bit_cast<Bits>(external)), to, i * sizeof(Bits));
  }
}

struct Conversion {
  explicit Conversion(const BasicInfo& scalar)
      : info(&scalar),
        numbers(scalar.family == Family::complex || scalar.family == Family::long_complex ? 2 : 1),
        function(choose()) {}

  using Function = decltype(&convert_as<std::uint8_t>);

  Function choose() const {
    if (info->basic == Basic::long_) return convert_as<std::int64_t, std::int32_t>;
    if (info->basic == Basic::unsigned_long) return convert_as<std::uint64_t, std::uint32_t>;
    if (info->basic == Basic::wchar) return convert_as<std::uint32_t, std::uint16_t>;
    if (info->family == Family::long_real || info->family == Family::long_complex) {
      return convert_as<long double, Quad>;
    }
    const int size = info->size / numbers;
    if (size == 1) return convert_as<std::uint8_t>;
    if (size == 2) return convert_as<std::uint16_t>;
    if (size == 4) return convert_as<std::uint32_t>;
    return size == 8 ? convert_as<std::uint64_t> : convert_as<unsigned __int128>;
  }

  const BasicInfo* info;
  int numbers;  // in one scalar
  Function function;
};

// By Basic.
const Conversion* conversions() {
  static const Conversion* const all = [] {
    static auto& list = *new std::vector<Conversion>;
    for (std::size_t i = 0; i < basic_count; ++i) list.emplace_back(info_of(static_cast<Basic>(i)));
    return list.data();
  }();
  return all;
}

// Follows the signature, and converts it a batch at a time so that the cursor seldom has to seek.
class Converter {
 public:
  Converter(Direction direction, const Data& data, const void* external)
      : direction_(direction), data_(data), external_(displace(external, 0)) {}

  void convert_all(const Type& type, Count count) {
    if (data_.bytes == 0) return;
    const Conversion* by_basic = conversions();
    for (SignatureWalk walk(type, count); walk.front().count > 0; walk.next()) {
      add(by_basic[static_cast<std::size_t>(walk.front().basic)], walk.front().count);
    }
    flush();
  }

 private:
  struct Scalars {
    const Conversion* conversion;
    Count count;
  };

  void add(const Conversion& conversion, Count count) {
    const BasicInfo& info = *conversion.info;
    while (count > 0) {
      if (batched_ == batch_.size() || bytes_ + info.size > std::ssize(native_)) flush();
      const Count taken = std::min<Count>(count, (std::ssize(native_) - bytes_) / info.size);
      batch_[batched_++] = {&conversion, taken};
      bytes_ += taken * info.size;
      count -= taken;
    }
  }

  void flush() {
    const bool out = direction_ == Direction::out;
    if (out) data_.read(offset_, native_.data(), bytes_);
    std::byte* native = native_.data();
    for (const auto& [conversion, count] : std::span(batch_).first(batched_)) {
      const auto& [info, numbers, function] = *conversion;
      function(direction_, *info, out ? native : external_, out ? external_ : native,
               static_cast<std::size_t>(count * numbers));
      native += count * info->size;
      external_ += count * info->external_size;
    }
    if (!out) data_.write(offset_, native_.data(), bytes_);
    offset_ += std::exchange(bytes_, 0);
    batched_ = 0;
  }

  Direction direction_;
  Data data_;
  std::byte* external_;
  Count offset_ = 0;
  Count bytes_ = 0;
  std::size_t batched_ = 0;
  std::array<Scalars, 128> batch_;
  std::array<std::byte, 4096> native_;
};

}  // namespace

Count external_size(Count count, const Type& type) {
  packed_size(count, type);  // Checks for overflow: no external size exceeds the native one.
  return count * type.external_size();
}

void pack_external(const void* buffer, Count count, const Type& type, void* out) {
  Converter(Direction::out, describe(buffer, count, type), out).convert_all(type, count);
}

void unpack_external(const void* in, void* buffer, Count count, const Type& type) {
  Converter(Direction::in, describe(buffer, count, type), in).convert_all(type, count);
}

}  // namespace weft
