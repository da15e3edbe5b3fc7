#include "core/check/type_signatures.hpp"

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "datatypes/text.hpp"

namespace weft::check {
namespace {

constexpr std::uint64_t digest_modulus = (std::uint64_t{1} << 61) - 1;
constexpr std::uint64_t digest_base = 0x0123'4567'89ab'cdef;
// A remembered type stays alive, even if the program has freed it.
constexpr std::size_t most_digests = 4096;

std::uint64_t multiply_add(std::uint64_t left, std::uint64_t right, std::uint64_t more) {
  return static_cast<std::uint64_t>((__uint128_t{left} * right + more) % digest_modulus);
}

Signature uniform_signature(Basic basic, Count elements) {
  Signature signature{elements * info_of(basic).size, elements};
  signature.first.fill(basic);
  return signature;
}

}  // namespace

std::uint64_t mix(std::uint64_t one, std::uint64_t other) {
  const std::array both{one, other};
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(both.data()), sizeof both});
}

std::uint64_t Signature::key() const {
  return elements == 0 ? 0 : mix(hash + static_cast<std::uint64_t>(first[0]), elements);
}

std::optional<Mistake> mismatch(const Signature& one, const Signature& other) {
  if (one.bytes != other.bytes) return Mistake::type_mismatch;
  if (one.bytes == 0 || (one.hash == other.hash && one.first[0] == other.first[0]))
    return std::nullopt;
  if (one.is_of(Basic::packed) || other.is_of(Basic::packed)) return std::nullopt;
  return one.is_of(Basic::byte) || other.is_of(Basic::byte) ? Mistake::byte_mismatch
                                                            : Mistake::type_mismatch;
}

std::string describe(const Signature& signature) {
  if (signature.elements == 0) return "no data";
  if (signature.hash == 0)
    return text("{} {}", signature.elements, info_of(signature.first[0]).name);
  std::string types;
  for (Count index = 0; index < std::min(signature.elements, Count{std::ssize(signature.first)});
       ++index) {
    types += text("{}{}", index == 0 ? "" : ", ", info_of(signature.first[index]).name);
  }
  return text("{} values ({}{})", signature.elements, types,
              signature.elements > std::ssize(signature.first) ? ", ..." : "");
}

void TypeSignatures::Digest::append(const Digest& next) {
  const Signature more = next.signature;
  if (more.elements == 0) return;
  mixed |= next.mixed || (signature.elements > 0 && signature.first[0] != more.first[0]);
  for (Count index = signature.elements; index < std::ssize(signature.first); ++index)
    signature.first[index] = more.first[index - signature.elements];
  signature.hash = multiply_add(signature.hash, next.power, more.hash);
  signature.bytes += more.bytes;
  signature.elements += more.elements;
  power = multiply_add(power, next.power, 0);
}

void TypeSignatures::Digest::append(Digest next, Count copies) {
  for (; copies > 0; copies /= 2) {
    if (copies % 2 != 0) append(next);
    if (copies > 1) next.append(next);
  }
}

// Types nest as deep as the program likes, so this keeps its own stack.
const TypeSignatures::Digest& TypeSignatures::digest_of(const Type& whole) {
  std::vector<const Type*> stack;
  if (!digests_.contains(&whole)) stack.push_back(&whole);
  while (!stack.empty()) {
    const Type& type = *stack.back();
    const std::size_t depth = stack.size();
    const bool is_scalars = type.has_sole_scalar();
    for (const Type::Part& part : is_scalars ? std::span<const Type::Part>() : type.parts()) {
      if (!digests_.contains(part.type)) stack.push_back(part.type);
    }
    if (stack.size() > depth) continue;
    stack.pop_back();
    Digest digest;
    if (is_scalars) {
      Digest scalar{uniform_signature(*type.basic(), 1), digest_base};
      scalar.signature.hash = static_cast<std::uint64_t>(*type.basic()) + 1;
      digest.append(scalar, type.elements());
    } else {
      for (const Type::Part& part : type.parts())
        digest.append(digests_.at(part.type).second, part.copies);
    }
    digests_.try_emplace(&type, &type, digest);
  }
  return digests_.at(&whole).second;
}

Signature TypeSignatures::of(const Type& whole, Count bytes) {
  if (bytes == 0 || whole.size() == 0) return {};
  if (whole.has_sole_scalar()) {
    const Count size = info_of(*whole.basic()).size;
    return uniform_signature(*whole.basic(), (bytes + size - 1) / size);
  }
  if (digests_.size() > most_digests) digests_.clear();
  Digest digest;
  for (const Type* type = &whole;;) {
    digest.append(digest_of(*type), bytes / type->size());
    bytes %= type->size();
    if (bytes == 0) break;
    if (type->parts().empty()) {
      digest.append(digest_of(*type));
      break;
    }
    auto part = type->parts().begin();
    for (; bytes >= part->copies * part->type->size(); ++part) {
      digest.append(digest_of(*part->type), part->copies);
      bytes -= part->copies * part->type->size();
    }
    type = part->type;
  }
  digest.signature.hash = digest.mixed ? digest.signature.hash + 1 : 0;
  return digest.signature;
}

}  // namespace weft::check
