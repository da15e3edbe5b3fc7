// Info objects.

#include <string>
#include <vector>

#include "abi/bindings/frame/guard.hpp"

namespace weft::bindings {

// Programs size their buffers for keys as MPI_MAX_INFO_KEY, so that must hold the null too.
inline std::string_view checked_key(std::string_view key) {
  if (key.empty()) fail(ErrorClass::info_key, "the key is empty");
  if (key.size() >= MPI_MAX_INFO_KEY) {
    fail(ErrorClass::info_key, "the key \"{}...\" has {} characters; the limit is {}",
         key.substr(0, 30), key.size(), MPI_MAX_INFO_KEY - 1);
  }
  return key;
}

inline void info_create(MPI_Info& info) { info = publish_hints({}); }

inline void info_create_env(int argc, char** argv, MPI_Info& info) {
  Hints hints = describe_process();
  if (argv != nullptr) {
    std::vector<std::string> words;
    for (const char* word : array_of(argv, argc, "argv"))
      words.emplace_back(string_of(word, "a word of argv"));
    describe_command(hints, words);
  }
  info = publish_hints(std::move(hints));
}

inline void info_dup(const Info& info, MPI_Info& newinfo) { newinfo = publish_hints(info.hints()); }

inline void info_free(MPI_Info& info) {
  if (info == MPI_INFO_ENV) fail(ErrorClass::info, "MPI_INFO_ENV cannot be freed");
  release<Info>(info);
}

inline void info_set(Info& info, std::string_view key, std::string_view value) {
  if (value.size() > MPI_MAX_INFO_VAL) {
    fail(ErrorClass::info_value, "the value of \"{}\" has {} characters; the limit is {}",
         checked_key(key), value.size(), MPI_MAX_INFO_VAL);
  }
  info.hints().set(checked_key(key), value);
}

inline void info_delete(Info& info, std::string_view key) {
  if (!info.hints().erase(checked_key(key))) {
    fail(ErrorClass::info_nokey, "there is no key \"{}\"", key);
  }
}

// `valuelen` does not count the null.
inline void info_get(const Info& info, std::string_view key, int valuelen, char* value, int& flag) {
  if (valuelen < 0) fail(ErrorClass::arg, "valuelen {} is negative", valuelen);
  const auto found = info.hints().find(checked_key(key));
  flag = static_cast<int>(found.has_value());
  if (found) value[found->copy(value, static_cast<std::size_t>(valuelen))] = '\0';
}

inline void info_get_string(const Info& info, std::string_view key, int& buflen, char* value,
                            int& flag) {
  const auto found = info.hints().find(checked_key(key));
  flag = static_cast<int>(found.has_value());
  if (found) write_sized_string(value, *found, buflen);
}

inline void info_get_valuelen(const Info& info, std::string_view key, int& valuelen, int& flag) {
  const auto found = info.hints().find(checked_key(key));
  flag = static_cast<int>(found.has_value());
  if (found) valuelen = static_cast<int>(found->size());
}

inline void info_get_nkeys(const Info& info, int& nkeys) {
  nkeys = static_cast<int>(info.hints().size());
}

inline void info_get_nthkey(const Info& info, int n, char* key) {
  const Hints& hints = info.hints();
  if (n < 0 || n >= std::ssize(hints)) {
    fail(ErrorClass::arg, "there is no key number {} among {} keys", n, hints.size());
  }
  write_string(key, hints.at(static_cast<std::size_t>(n)).key, MPI_MAX_INFO_KEY);
}

}  // namespace weft::bindings

#include <info.inc>
