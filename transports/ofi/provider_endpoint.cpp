#include "transports/ofi/provider_endpoint.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>

#include "core/base/error.hpp"

namespace weft::ofi {
namespace {

using namespace std::chrono_literals;

static_assert(sizeof(Workspace) >= sizeof(fi_context2));

constexpr std::size_t completions_in_a_read = 16;
constexpr std::size_t deepest_queue = 1 << 16;
// A provider may hold a buffer of 16 KiB for each unfinished send.
constexpr int most_sends = 1024;

// A sleeper that the provider cannot wake naps for a part of the time that it has been idle. Naps
// add up along a collective, so the part is tiny unless somebody else could use the core.
constexpr int naps_with_core = 256;
constexpr int naps_without_core = 16;
constexpr std::chrono::nanoseconds shortest_nap = 30us;
constexpr std::chrono::nanoseconds longest_nap = 1ms;
constexpr std::chrono::nanoseconds longest_sleep = 10ms;

void* context_of(OperationContext& operation) { return static_cast<Workspace*>(&operation); }
OperationContext* operation_of(void* context) {
  return static_cast<OperationContext*>(static_cast<Workspace*>(context));
}

int depth(std::size_t size) { return static_cast<int>(std::min(size, deepest_queue)); }

void watch(const Descriptor& watcher, int descriptor) {
  epoll_event event{.events = EPOLLIN, .data = {}};
  if (epoll_ctl(watcher.get(), EPOLL_CTL_ADD, descriptor, &event) < 0) {
    fail_system("watch a descriptor");
  }
}

// In the hints this would be lost on older releases of opx, which answer with all that they can do.
// opx reads it in the capabilities of each direction, where efa would refuse it.
void leave_out_own_host(fi_info& info) {
  const std::uint64_t whole = info.caps;
  for (std::uint64_t* caps : {&info.caps, &info.tx_attr->caps, &info.rx_attr->caps}) {
    if (*caps == whole || (*caps & FI_LOCAL_COMM) != 0) {
      *caps = (*caps & ~FI_LOCAL_COMM) | FI_REMOTE_COMM;
    }
  }
}

}  // namespace

ProviderEndpoint::ProviderEndpoint(std::shared_ptr<const Library> library, const Offer& offer,
                                   bool within_host)
    : library_(std::move(library)),
      name_(offer.provider),
      device_(offer.device),
      quirks_(provider_named(name_)),
      limits_{.tag_bits = offer.tag_bits,
              .largest = offer.largest,
              .prompt = std::min(quirks_.prompt, offer.largest),
              .sends = std::min(depth(offer.info->tx_attr->size), most_sends),
              .receives = depth(offer.info->rx_attr->size),
              .unexpected = quirks_.unexpected,
              .matches_lazily = quirks_.matches_lazily,
              .connects_to_receive = quirks_.connects_to_receive},
      fabric_(library_->open_fabric(*offer.info)),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "make a timer"),
      watcher_(epoll_create1(EPOLL_CLOEXEC), "make an epoll descriptor") {
  if (const ClaimFault& fault = quirks_.claim_fault; library_->release() < fault.mended) {
    limits_.unclaimable = {fault.shortest, fault.longest};
  }
  if (quirks_.shares_memory && !within_host) leave_out_own_host(*offer.info);

  const auto open = [&]<class Object>(Open<Object>& owner, const char* call, auto function,
                                      auto* parent, auto* attributes) {
    Object* object = nullptr;
    library_->check(function(parent, attributes, &object, nullptr), call);
    owner.reset(object);
  };
  fi_av_attr table{};
  table.type = FI_AV_TABLE;
  fi_cq_attr queue{};
  if (!quirks_.sizes_queue) {
    queue.size =
        static_cast<std::size_t>(limits_.sends) + static_cast<std::size_t>(limits_.receives);
  }
  queue.format = FI_CQ_FORMAT_TAGGED;
  queue.wait_obj = quirks_.wakes ? FI_WAIT_FD : FI_WAIT_NONE;

  open(domain_, "fi_domain", fi_domain, fabric_.get(), offer.info);
  open(table_, "fi_av_open", fi_av_open, domain_.get(), &table);
  open(queue_, "fi_cq_open", fi_cq_open, domain_.get(), &queue);
  open(endpoint_, "fi_endpoint", fi_endpoint, domain_.get(), offer.info);
  library_->check(fi_ep_bind(endpoint_.get(), &table_->fid, 0), "fi_ep_bind");
  library_->check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  library_->check(fi_enable(endpoint_.get()), "fi_enable");
  if (ProviderRma::is_in(offer)) {
    rma_.emplace(*library_, offer, *domain_, *endpoint_,
                 [this](PeerId peer) { return addresses_[peer]; });
  }

  watch(watcher_, timer_.get());
  if (!quirks_.wakes) return;
  int descriptor = -1;
  library_->check(fi_control(&queue_->fid, FI_GETWAIT, &descriptor), "fi_control");
  watch(watcher_, descriptor);
}

std::vector<std::byte> ProviderEndpoint::address() const {
  std::vector<std::byte> address(256);
  std::size_t size = address.size();
  library_->check(fi_getname(&endpoint_->fid, address.data(), &size), "fi_getname");
  address.resize(size);
  return address;
}

void ProviderEndpoint::start(PeerId self, Directory peers) {
  addresses_.start(*table_, std::move(peers));
  pinger_.start(self);
}

// The others are left to the kernel, since some of them wait for their peers when they are closed.
void ProviderEndpoint::before_exit() {
  if (quirks_.shares_memory) endpoint_.reset();
}

// An operation that fails at once is reported like one that fails later.
bool ProviderEndpoint::accepted(ssize_t result, OperationContext& operation) {
  if (result == -FI_EAGAIN) return false;
  if (result < 0) completions_.push_back({&operation, static_cast<int>(-result), 0, {}});
  return true;
}

bool ProviderEndpoint::send(PeerId to, Label label, std::span<const std::byte> bytes,
                            OperationContext& operation) {
  const bool taken =
      accepted(fi_tsenddata(endpoint_.get(), bytes.data(), bytes.size(), nullptr, label.data,
                            addresses_[to], label.tag, context_of(operation)),
               operation);
  // A poll sends one message, and the provider's own greeting may be ahead of this one.
  for (int polls = quirks_.sends_when_polled ? 2 : 0; polls > 0; --polls) read_completions();
  return taken;
}

bool ProviderEndpoint::post(std::optional<PeerId> from, TagPattern pattern,
                            std::span<std::byte> room, OperationContext& operation) {
  return accepted(fi_trecv(endpoint_.get(), room.data(), room.size(), nullptr,
                           from ? addresses_[*from] : FI_ADDR_UNSPEC, pattern.tag, pattern.ignored,
                           context_of(operation)),
                  operation);
}

// Providers give various results for a receive that has already matched.
void ProviderEndpoint::cancel(OperationContext& operation) {
  fi_cancel(&endpoint_->fid, context_of(operation));
}

std::optional<Outcome> ProviderEndpoint::claim(TagPattern pattern, OperationContext& operation) {
  fi_msg_tagged request{};
  request.addr = FI_ADDR_UNSPEC;
  request.tag = pattern.tag;
  request.ignore = pattern.ignored;
  request.context = context_of(operation);
  ssize_t result = 0;
  while ((result = fi_trecvmsg(endpoint_.get(), &request, FI_PEEK | FI_CLAIM | FI_COMPLETION)) ==
         -FI_EAGAIN) {
    read_completions();
  }
  if (result == -FI_ENOMSG) return std::nullopt;
  library_->check(result, "a peek with fi_trecvmsg");
  const Completion found = await(operation, completions_.size());
  if (found.error == FI_ENOMSG) return std::nullopt;
  library_->check(-found.error, "a peek with fi_trecvmsg");
  quiet_since_.reset();
  was_busy_ = true;
  return outcome_of(found);
}

bool ProviderEndpoint::fetch(Label label, std::span<std::byte> room, OperationContext& operation) {
  iovec place{room.data(), room.size()};
  void* registration = nullptr;
  const fi_msg_tagged request{.msg_iov = &place,
                              .desc = &registration,
                              .iov_count = 1,
                              .addr = FI_ADDR_UNSPEC,
                              .tag = label.tag,
                              .ignore = 0,
                              .context = context_of(operation),
                              .data = 0};
  return accepted(fi_trecvmsg(endpoint_.get(), &request, FI_CLAIM | FI_COMPLETION), operation);
}

Outcome ProviderEndpoint::fetch_now(Label label, std::span<std::byte> room,
                                    OperationContext& operation) {
  const std::size_t first = completions_.size();
  while (!fetch(label, room, operation)) read_completions();
  return outcome_of(await(operation, first));
}

// For operations that need no other process, and so end soon even if an adapter carries them out.
ProviderEndpoint::Completion ProviderEndpoint::await(const OperationContext& operation,
                                                     std::size_t first) {
  for (std::size_t next = first;; ++next) {
    while (next == completions_.size()) read_completions();
    const Completion completion = completions_[next];
    if (completion.operation != &operation) continue;
    completions_.erase(completions_.begin() + static_cast<std::ptrdiff_t>(next));
    return completion;
  }
}

void ProviderEndpoint::read_completions() {
  std::array<fi_cq_tagged_entry, completions_in_a_read> entries;
  const ssize_t count = fi_cq_read(queue_.get(), entries.data(), entries.size());
  if (count == -FI_EAGAIN) return;
  if (count != -FI_EAVAIL) {
    library_->check(count, "fi_cq_read");
    for (const fi_cq_tagged_entry& entry : std::span(entries.data(), count)) {
      completions_.push_back({operation_of(entry.op_context),
                              0,
                              static_cast<Count>(entry.len),
                              {entry.tag, entry.data}});
    }
    return;
  }
  // Later libraries have a longer entry, and some of their providers fill all of it.
  struct {
    fi_cq_err_entry entry;
    std::array<std::uint64_t, 8> spare;
  } error{};
  const ssize_t result = fi_cq_readerr(queue_.get(), &error.entry, 0);
  if (result == -FI_EAGAIN) return;
  library_->check(result, "fi_cq_readerr");
  const fi_cq_err_entry& entry = error.entry;
  if (entry.op_context == nullptr) {
    fail(ErrorClass::other, "{} has failed: {}", name_, library_->describe(entry.err));
  }
  completions_.push_back({operation_of(entry.op_context),
                          entry.err == 0 ? FI_EOTHER : std::abs(entry.err),
                          0,
                          {entry.tag, entry.data}});
}

Outcome ProviderEndpoint::outcome_of(const Completion& completion) const {
  if (completion.error == 0) return {.bytes = completion.bytes, .label = completion.label};
  using Kind = Outcome::Kind;
  return {.kind = completion.error == FI_ETRUNC      ? Kind::truncated
                  : completion.error == FI_ECANCELED ? Kind::cancelled
                                                     : Kind::failed,
          .label = completion.label,
          .cause = library_->describe(completion.error)};
}

bool ProviderEndpoint::poll() {
  read_completions();
  bool moved = false;
  while (!completions_.empty()) {
    const Completion completion = completions_.front();
    completions_.pop_front();
    completion.operation->finish(outcome_of(completion));
    moved |= !pinger_.take_finished();
  }
  if (moved) {
    quiet_since_.reset();
    was_busy_ = true;
  }
  if (pinger_.has_backlog()) [[unlikely]]
    pinger_.push();
  return moved;
}

std::vector<PeerFailure> ProviderEndpoint::check_peers(SilentPeers silent) {
  if (!monitor_) return {};
  // A wait for any of many peers goes on while some of them send.
  if (std::exchange(was_busy_, false)) {
    silent.idle = false;
    silent.possible.clear();
  }
  return monitor_->check(silent, pinger_, limits_);
}

ProviderEndpoint::Clock::duration ProviderEndpoint::nap_for(Urgency urgency, bool has_core) {
  if (!completions_.empty()) return shortest_nap;
  if (pinger_.has_backlog()) urgency = std::max(urgency, Urgency::retries);
  // A message that came just after the last claim has woken nobody, and room never does.
  const auto longest = urgency == Urgency::arrivals ? longest_sleep : longest_nap;
  if (quirks_.wakes) {
    fid* queue = &queue_->fid;
    if (fi_trywait(fabric_.get(), &queue, 1) != 0) return shortest_nap;
    return longest;
  }
  if (urgency == Urgency::bulk) return shortest_nap;
  const Clock::time_point now = Clock::now();
  if (!quiet_since_) quiet_since_ = now;
  return std::clamp((now - *quiet_since_) / (has_core ? naps_with_core : naps_without_core),
                    shortest_nap, longest);
}

void ProviderEndpoint::prepare_sleep(Urgency urgency, bool has_core) {
  itimerspec alarm{};
  alarm.it_value.tv_nsec = std::chrono::nanoseconds(nap_for(urgency, has_core)).count();
  if (timerfd_settime(timer_.get(), 0, &alarm, nullptr) < 0) fail_system("set a timer");
}

}  // namespace weft::ofi
