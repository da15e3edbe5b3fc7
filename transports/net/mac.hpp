#pragma once

#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/crypto_verify_32.h>

#include <array>
#include <type_traits>

#include "core/runtime/secret.hpp"

namespace weft::net {

using Mac = std::array<unsigned char, 32>;

template <class Part>
const unsigned char* bytes_of(const Part& part) {
  static_assert(std::has_unique_object_representations_v<Part>, "padding would be signed");
  return reinterpret_cast<const unsigned char*>(&part);
}

template <class... Parts>
Mac sign(const Secret& key, const Parts&... parts) {
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, bytes_of(key), sizeof key);
  (crypto_auth_hmacsha256_update(&state, bytes_of(parts), sizeof parts), ...);
  Mac mac;
  crypto_auth_hmacsha256_final(&state, mac.data());
  return mac;
}

// Takes the same time wherever the two differ.
inline bool same(const Mac& one, const Mac& other) {
  return crypto_verify_32(one.data(), other.data()) == 0;
}

}  // namespace weft::net
