#include "core/runtime/job.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "core/base/descriptor.hpp"
#include "core/base/error.hpp"
#include "core/runtime/guests.hpp"
#include "core/runtime/modex.hpp"
#include "datatypes/dss/dss.hpp"

namespace weft {
namespace {

constexpr std::string_view card_key = "card";

struct Card {
  HostId host = 0;
  Secret secret;
  std::int32_t cores = 0;
};

Card card_of(Modex& modex, PeerId peer) {
  const auto bytes = modex.get(peer, Space::runtime, card_key);
  if (!bytes) fail(ErrorClass::intern, "process {} has published no card", peer);
  dss::Buffer buffer(*bytes);
  Card card{.host = buffer.unpack<HostId>(), .secret = {}};
  buffer.unpack(std::span(card.secret.words));
  card.cores = buffer.unpack<std::int32_t>();
  return card;
}

}  // namespace

HostId this_host() {
  const Descriptor file(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC),
                        "open /proc/sys/kernel/random/boot_id");
  std::array<char, 64> boot_id{};
  if (read(file.get(), boot_id.data(), boot_id.size() - 1) < 0) fail_system("read the boot id");
  struct stat network {};
  if (stat("/proc/self/ns/net", &network) < 0) fail_system("examine /proc/self/ns/net");
  return std::hash<std::string>()(text("{} {}", boot_id.data(), network.st_ino));
}

Job::Job(std::unique_ptr<Launcher> launcher, Modex& modex, HostId host)
    : launcher_(std::move(launcher)),
      modex_(modex),
      host_(host),
      secret_(random_value<Secret>()),
      guests_(std::make_unique<Guests>(placement().size)) {
  dss::Buffer card;
  card.pack(host_).pack(std::span(secret_.words)).pack(std::int32_t{placement().cores});
  modex_.put(Space::runtime, card_key, card.bytes());
}

Job::~Job() = default;

void Job::exchange() {
  launcher_->exchange(modex_.snapshot());
  modex_.set_source([this](PeerId peer) {
    return is_guest(peer) ? Modex::Bytes() : launcher_->record_of(static_cast<int>(peer));
  });
}

ProcessName Job::name_of(PeerId peer) const {
  return is_guest(peer) ? guests_->name_of(peer)
                        : ProcessName{placement().job, static_cast<int>(peer)};
}

PeerId Job::peer_named(const ProcessName& name) const {
  if (const auto guest = guests_->find(name)) return *guest;
  if (name.job != placement().job || name.rank < 0 || name.rank >= placement().size) {
    fail(ErrorClass::group, "rank {} of job {:x} is not connected to this process", name.rank,
         name.job);
  }
  return static_cast<PeerId>(name.rank);
}

HostId Job::host_of(PeerId peer) const {
  if (is_guest(peer)) return guests_->host_of(peer);
  return on_one_host() ? host_ : card_of(modex_, peer).host;
}

const std::vector<PeerId>& Job::local_peers() const {
  if (local_peers_.empty()) {
    for (PeerId peer = 0; peer < static_cast<PeerId>(placement().size); ++peer) {
      if (shares_host(peer)) local_peers_.push_back(peer);
    }
  }
  return local_peers_;
}

int Job::cores_seen_by(PeerId peer) const { return card_of(modex_, peer).cores; }

Secret Job::secret_of(PeerId peer) const { return card_of(modex_, peer).secret; }

}  // namespace weft
