#include "core/io/failure.hpp"

#include <cerrno>
#include <cstring>
#include <new>

#include "core/object/callback.hpp"
#include "datatypes/error.hpp"

namespace weft::io {
namespace {

ErrorClass class_of(int number) {
  switch (number) {
    case ENOENT:
      return ErrorClass::no_such_file;
    case EACCES:
    case EPERM:
      return ErrorClass::access;
    case EROFS:
      return ErrorClass::read_only;
    case EEXIST:
      return ErrorClass::file_exists;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
      return ErrorClass::bad_file;
    case EBUSY:
    case ETXTBSY:
      return ErrorClass::file_in_use;
    case ENOSPC:
      return ErrorClass::no_space;
    case EDQUOT:
      return ErrorClass::quota;
    default:
      return ErrorClass::io;
  }
}

}  // namespace

void fail_on_path(std::string_view action, std::string_view path, int number) {
  fail(class_of(number), "cannot {} '{}': {}", action, path, std::strerror(number));
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const TypeError& error) {
    const bool converting = error.kind() == TypeError::Kind::conversion;
    return {converting ? ErrorClass::conversion : ErrorClass::arg, error.what()};
  } catch (const std::bad_alloc&) {
    return {ErrorClass::no_mem, "out of memory"};
  } catch (...) {
    // The other ranks are told of an error, so it cannot pass through to the program.
    return {ErrorClass::conversion, "a function of the data representation threw an exception"};
  }
}

SentError::SentError(const Error& error) : error_class(error.error_class()) {
  std::string_view(error.what()).copy(cause.data(), cause.size() - 1);
}

Error SentError::as_error_of(int rank) const {
  return {error_class, text("on rank {}, {}", rank, cause.data())};
}

}  // namespace weft::io
