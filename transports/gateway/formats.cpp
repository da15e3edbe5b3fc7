#include "transports/gateway/formats.hpp"

#include <algorithm>
#include <charconv>

#include "core/base/error.hpp"
#include "core/base/words.hpp"

namespace weft::gateway {
namespace {

constexpr std::string_view name_prefix = "weft";

// A mistyped name may still hold a live port's secret, so errors show only how it starts.
[[noreturn]] void refuse_name(std::string_view name, std::string_view why) {
  constexpr std::size_t shown = 32;
  fail(ErrorClass::port, "\"{}{}\" is not a port name: {}", name.substr(0, shown),
       name.size() > shown ? "..." : "", why);
}

std::optional<std::uint64_t> read_word(std::string_view digits) {
  std::uint64_t word = 0;
  const char* end = digits.data() + digits.size();
  if (digits.size() != 16 || std::from_chars(digits.data(), end, word, 16).ptr != end)
    return std::nullopt;
  return word;
}

std::optional<std::uint16_t> read_port_number(std::string_view digits) {
  const std::int64_t number = parse_integer(digits).value_or(0);
  if (number < 1 || number > UINT16_MAX) return std::nullopt;
  return static_cast<std::uint16_t>(number);
}

std::optional<net::SocketAddress> read_endpoint(std::string_view written) {
  const std::size_t colon = written.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto address = net::Address::parse(written.substr(0, colon));
  const auto port = read_port_number(written.substr(colon + 1));
  if (!address || !port) return std::nullopt;
  return net::SocketAddress{*address, *port};
}

std::string_view without_white_space(std::string_view name) {
  const auto words = words_of(name);
  if (words.size() != 1) refuse_name(name, "it is not one word");
  if (words.front().size() > max_port_name)
    refuse_name(name, text("it has more than {} characters", max_port_name));
  return words.front();
}

net::Mac sign_proof(const Proof& proof, const Challenge& challenge, const Secret& key) {
  return net::sign(key, "weft proof", challenge, proof.banner, proof.job, proof.rank, proof.purpose,
                   proof.nonce);
}

net::Mac sign_reply(Reply::Answer answer, const Proof& proof, const Secret& key) {
  return net::sign(key, "weft reply", proof.mac, answer);
}

}  // namespace

std::string write_port_name(const Destination& port) {
  std::string name = text("{}{}:{:016x}:{:016x}:{:016x}{:016x}", name_prefix, wire_version,
                          port.host, port.local, port.secret.words[0], port.secret.words[1]);
  for (const net::SocketAddress& endpoint : port.endpoints) {
    const std::string more = text(",{}:{}", endpoint.address.text(), endpoint.port);
    if (name.size() + more.size() <= max_port_name) name += more;
  }
  return name;
}

Destination read_port_name(std::string_view name) {
  name = without_white_space(name);
  const auto parts = split(name, ',');
  const auto fields = split(parts.front(), ':');
  const auto version = name.starts_with(name_prefix)
                           ? parse_integer(fields[0].substr(name_prefix.size()))
                           : std::nullopt;
  if (!version)
    refuse_name(name, "MPI_Open_port of Weft did not make it, and weft_protocol=xmpi is not given");
  if (*version != wire_version) {
    fail(ErrorClass::port, "the port has wire version {}, and this process has version {}",
         *version, wire_version);
  }
  if (fields.size() != 4 || fields[3].size() != 32) refuse_name(name, "it is cut short or damaged");
  const auto word = [name](std::string_view digits) {
    const auto value = read_word(digits);
    if (!value) refuse_name(name, "it is damaged");
    return *value;
  };
  Destination port{word(fields[1]),
                   word(fields[2]),
                   {{word(fields[3].substr(0, 16)), word(fields[3].substr(16))}},
                   {}};
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const auto endpoint = read_endpoint(part);
    if (!endpoint) refuse_name(name, text("\"{}\" is not an address and a port number", part));
    port.endpoints.push_back(*endpoint);
  }
  return port;
}

std::string Banner::objection() const {
  if (magic != Banner().magic) return "the other end does not speak Weft's protocol";
  if (version == wire_version) return {};
  return text("the other end has wire version {}, and this process has version {}", version,
              wire_version);
}

Proof Proof::make(const Challenge& challenge, ProcessName caller, Purpose purpose,
                  const Secret& key) {
  Proof proof{{}, caller.job, caller.rank, purpose, random_value<Secret>()};
  proof.mac = sign_proof(proof, challenge, key);
  return proof;
}

bool Proof::meets(const Challenge& challenge, const Secret& key) const {
  return net::same(mac, sign_proof(*this, challenge, key));
}

Reply Reply::make(Answer answer, const Proof& proof, const Secret& key) {
  return {answer, sign_reply(answer, proof, key)};
}

bool Reply::answers(const Proof& proof, const Secret& key) const {
  return net::same(mac, sign_reply(answer, proof, key));
}

std::string LineHeader::objection() const {
  std::string found = banner.objection();
  if (!found.empty() || size <= max_size) return found;
  return text("the other end announces {} bytes, and the limit is {}", size, max_size);
}

std::string XmpiHeader::objection() const {
  if (signature != XmpiHeader().signature) return "sent a frame that does not start with MARK";
  return length < 0 ? text("sent a frame of length {}", length) : std::string();
}

XmpiName XmpiName::read(std::string_view name) {
  name = without_white_space(name);
  const auto fields = split(name, ':');
  const auto port = fields.size() == 2 ? read_port_number(fields[1]) : std::nullopt;
  if (!port || fields[0].empty())
    refuse_name(name, "one for XMPI is an IPv4 address or a host, a colon and a port number");
  return {std::string(fields[0]), *port};
}

}  // namespace weft::gateway
