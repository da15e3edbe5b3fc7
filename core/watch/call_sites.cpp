#include "core/watch/call_sites.hpp"

#include "core/watch/callers.hpp"

namespace weft {
namespace {

[[gnu::no_sanitize_address]] std::uintptr_t word_at(const std::byte* place) {
  return *reinterpret_cast<const volatile std::uintptr_t*>(place);
}

// Where a frame keeps its return address; null if it is disguised, as by pointer authentication.
const std::byte* find_return_slot(const Caller& frame, const Caller& outer) {
  constexpr std::ptrdiff_t word = sizeof(std::uintptr_t);
  for (const std::byte* place = outer.stack - word; place >= frame.stack; place -= word) {
    if (word_at(place) == outer.return_address) return place;
  }
  return nullptr;
}

}  // namespace

SiteId CallSites::find(const char* call, const void* caller) {
  const auto* const base = static_cast<const std::byte*>(__builtin_frame_address(0));
  const auto address = reinterpret_cast<std::uintptr_t>(caller);
  std::unique_lock held(mutex_);
  const Step* const known = follow(call, address, base);
  Step step = known != nullptr ? *known : Step{};
  held.unlock();
  if (known == nullptr) step = learn(call, address, base);
  return step.kind == Step::Kind::mpi4py ? find_in_python(call, step.site) : step.site;
}

const CallSite& CallSites::operator[](SiteId id) const {
  const std::lock_guard held(mutex_);
  return sites_[id];
}

const CallSites::Step* CallSites::follow(const char* call, std::uintptr_t caller,
                                         const std::byte* base) const {
  for (Key key{call, caller};;) {
    const auto found = by_address_.find(key);
    if (found == by_address_.end()) return nullptr;
    const Step* const step = found->second;
    if (step->kind == Step::Kind::layer_of_varying_size) return nullptr;
    if (step->kind != Step::Kind::layer) return step;
    key = {step, word_at(base + step->next)};
  }
}

CallSites::Step CallSites::learn(const char* call, std::uintptr_t caller, const std::byte* base) {
  // Unwinding takes the loader's lock, whose holder may be calling MPI.
  const std::vector<Caller> callers = find_callers(call, caller);
  const CallSite site =
      callers.empty() || callers.back().is_layer ? CallSite{call, ""} : callers.back().site;
  const auto python =
      site.file.find("/mpi4py/") != std::string::npos ? PythonLine::find_interpreter() : nullptr;

  const std::lock_guard held(mutex_);
  if (!python_) python_ = python;
  const Step last{python ? Step::Kind::mpi4py : Step::Kind::program, number(site)};
  Key key{call, caller};
  for (std::size_t index = 0;; ++index) {
    Step seen = last;
    if (index + 1 < callers.size()) {
      const std::byte* const slot = find_return_slot(callers[index], callers[index + 1]);
      seen = slot != nullptr ? Step{Step::Kind::layer, unknown, slot - base}
                             : Step{Step::Kind::layer_of_varying_size};
    }
    Step*& step = by_address_[key];
    if (step == nullptr) step = &steps_.emplace_back(seen);
    if (step->next != seen.next) step->kind = Step::Kind::layer_of_varying_size;
    if (step->kind != Step::Kind::layer) return last;
    key = {step, callers[index + 1].return_address};
  }
}

SiteId CallSites::find_in_python(const char* call, SiteId otherwise) {
  const PythonLine place(*python_);
  if (place.code() == nullptr || place.line() <= 0) return otherwise;
  const std::tuple key(place.code(), place.line(), call);
  {
    const std::lock_guard held(mutex_);
    if (const auto found = by_python_line_.find(key); found != by_python_line_.end())
      return found->second;
    if (by_python_line_.size() >= most) return otherwise;
  }
  // Python may collect garbage here, and so call MPI.
  const CallSite site{call, place.pin(), 0, place.line()};
  const std::lock_guard held(mutex_);
  return by_python_line_[key] = number(site);
}

SiteId CallSites::number(const CallSite& site) {
  if (const auto found = numbers_.find(site); found != numbers_.end()) return found->second;
  if (sites_.size() >= most) return unknown;
  sites_.push_back(site);
  return numbers_[site] = static_cast<SiteId>(sites_.size() - 1);
}

}  // namespace weft
