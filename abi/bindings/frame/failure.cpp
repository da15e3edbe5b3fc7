#include "abi/bindings/frame/failure.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <new>
#include <stdexcept>
#include <utility>

#include "abi/check/process_check.hpp"
#include "abi/crash_handler.hpp"
#include "abi/observers.hpp"
#include "abi/startup.hpp"
#include "abi/world.hpp"
#include "core/base/log.hpp"
#include "datatypes/error.hpp"

namespace weft::bindings {
namespace {

constinit Immortal<Failure> noted;

ErrorClass class_of(TypeError::Kind kind) {
  switch (kind) {
    case TypeError::Kind::type:
      return ErrorClass::type;
    case TypeError::Kind::count:
      return ErrorClass::count;
    case TypeError::Kind::arg:
      return ErrorClass::arg;
    case TypeError::Kind::op:
      return ErrorClass::op;
    case TypeError::Kind::truncate:
      return ErrorClass::truncate;
    case TypeError::Kind::value_too_large:
      return ErrorClass::value_too_large;
    case TypeError::Kind::conversion:
      return ErrorClass::conversion;
  }
  return ErrorClass::intern;
}

template <class T>
const T* as(const std::exception& caught) {
  return dynamic_cast<const T*>(&caught);
}

using Sentences = std::map<ErrorClass, std::string>;

// Not a thread_local object, which would be destroyed before an atexit handler calls MPI.
Sentences& own_sentences() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    ::pthread_key_create(&made, [](void* sentences) { delete static_cast<Sentences*>(sentences); });
    return made;
  }();
  if (::pthread_getspecific(key) == nullptr) ::pthread_setspecific(key, new Sentences);
  return *static_cast<Sentences*>(::pthread_getspecific(key));
}

}  // namespace

void note_failure(const std::exception& caught) {
  const bool from_program = std::exchange(thrown_by_program, nullptr) == &caught;
  if (const auto* owned = as<OwnedError>(caught)) {
    *noted = {owned->error_class(), owned->what(), owned->owner(),
              as<ErrorInStatus>(caught) != nullptr};
  } else if (const auto* error = as<Error>(caught)) {
    *noted = {error->error_class(), error->what(), nullptr};
  } else if (const auto* type_error = as<TypeError>(caught)) {
    *noted = {class_of(type_error->kind()), type_error->what(), nullptr};
  } else if (from_program) {
    throw;
  } else if (as<std::bad_alloc>(caught) != nullptr || as<std::length_error>(caught) != nullptr) {
    *noted = {ErrorClass::no_mem, "out of memory", nullptr};
  } else {
    *noted = {ErrorClass::intern, caught.what(), nullptr};
  }
}

Failure take_failure() { return std::exchange(*noted, {}); }

ErrorOwner* default_owner() {
  Comm* self = comm_self();
  Comm* world = comm_world();
  if (self == nullptr || world == nullptr) return nullptr;
  return self->errhandler() == nullptr && world->errhandler() != nullptr ? world : self;
}

void remember_sentence(ErrorClass error_class, std::string sentence) {
  own_sentences()[error_class] = std::move(sentence);
}

std::string_view latest_sentence(ErrorClass error_class) { return own_sentences()[error_class]; }

void end_job(int code, std::string_view reason) {
  end_job_with_status(code > 0 && code < 126 ? code : 1, reason);
}

void end_job_for_error(int code, std::string_view sentence) {
  std::string reason(sentence);
  // A backtrace has the caller too, unless that is a line of Python.
  const CallSite site =
      current_call().name != nullptr ? call_sites()[current_call().site] : find_call_site();
  if (!site.file.empty() && (site.line != 0 || !sends_backtraces()))
    reason += ", called at " + find_source_lines(std::span(&site, 1)).front().place;
  end_job(checking ? checked_status(code, true) : code, reason);
}

void end_job_with_status(int status, std::string_view reason) {
  if (checking) status = checked_status(status, false);
  std::fflush(nullptr);
  report_profile_at_abort(reason);
  send_abort_backtrace(status, reason);
  if (process_job != nullptr) process_job->launcher().abort(status, reason);
  log_line(reason);
  std::_Exit(status);
}

}  // namespace weft::bindings
