#include "transports/tcp/handshake.hpp"

#include "transports/tcp/contact.hpp"

namespace weft::tcp {
namespace {

net::Mac sign_hello(const Hello& hello, ProcessName listener, const Secret& key,
                    const net::SocketAddress& from, const net::SocketAddress& to) {
  return net::sign(key, "weft hello", hello.version, hello.job, hello.rank, listener.job,
                   listener.rank, from, to);
}

net::Mac sign_welcome(const Welcome& welcome, const Hello& hello, const Secret& key) {
  return net::sign(key, "weft welcome", hello.mac, welcome.continues);
}

}  // namespace

Hello Hello::make(ProcessName caller, ProcessName listener, const Secret& key,
                  const net::Socket& outgoing) {
  Hello hello{caller.job, caller.rank, wire_version};
  hello.mac = sign_hello(hello, listener, key, outgoing.local(), outgoing.remote());
  return hello;
}

bool Hello::is_proved(ProcessName listener, const Secret& key, const net::Socket& incoming) const {
  return version == wire_version &&
         net::same(mac, sign_hello(*this, listener, key, incoming.remote(), incoming.local()));
}

Welcome Welcome::make(const Hello& hello, bool continues, const Secret& key) {
  Welcome welcome{continues};
  welcome.mac = sign_welcome(welcome, hello, key);
  return welcome;
}

bool Welcome::answers(const Hello& hello, const Secret& key) const {
  return net::same(mac, sign_welcome(*this, hello, key));
}

}  // namespace weft::tcp
