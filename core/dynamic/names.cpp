#include "core/dynamic/names.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/algorithm/hex.hpp>
#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/settings.hpp"
#include "core/runtime/launchers/name_server.hpp"

namespace weft {
namespace {

// Of a service's name and of a port's.
constexpr std::size_t max_length = 1023;

// A publisher locks the first to claim a name, and the second once the file is written. These are
// process-owned locks, so that a forked child does not keep a dead parent's name alive.
enum class LockedByte : off_t { claimed, written };

using Entry = NameService::Entry;

[[noreturn]] void fail_on(ErrorClass error_class, const char* action, const std::string& path) {
  fail(error_class, "cannot {} {}: {}", action, path, std::strerror(errno));
}

// Names hold secrets, and a false one would send clients to a stranger.
std::string private_folder(ErrorClass error_class) {
  std::string folder = settings().names_dir;
  const bool chosen = !folder.empty();
  if (!chosen) folder = text("/tmp/weft-names-{}", geteuid());
  if (mkdir(folder.c_str(), S_IRWXU) < 0 && errno != EEXIST)
    fail_on(error_class, "make the folder of published names", folder);
  struct stat status {};
  if ((chosen ? stat : lstat)(folder.c_str(), &status) < 0) fail_on(error_class, "examine", folder);
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    fail(error_class,
         "{} cannot hold published names: it must be a folder of this user's that nobody else may "
         "write to; see WEFT_NAMES_DIR",
         folder);
  }
  return folder;
}

// The service is the user's text, so the file is named by its 128-bit FNV-1a hash.
std::string file_name_for(std::string_view service) {
  if (service.empty() || service.size() > max_length) {
    fail(ErrorClass::arg, "the service name has {} characters; it needs 1 to {}", service.size(),
         max_length);
  }
  using Wide = unsigned __int128;
  Wide hash = Wide{0x6c62272e07bb0142} << 64 | 0x62b821756295c58d;
  for (const char letter : service)
    hash = (hash ^ static_cast<unsigned char>(letter)) * (Wide{1} << 88 | 0x13b);
  return text("{:016x}{:016x}", static_cast<std::uint64_t>(hash >> 64),
              static_cast<std::uint64_t>(hash));
}

struct flock lock_on(LockedByte byte) {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = static_cast<off_t>(byte);
  lock.l_len = 1;
  return lock;
}

bool try_lock(const Entry& entry, LockedByte byte) {
  struct flock lock = lock_on(byte);
  if (fcntl(entry.file.get(), F_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) fail_on(ErrorClass::service, "lock", entry.path);
  return false;
}

bool is_published(const Descriptor& file, const std::string& path) {
  struct flock lock = lock_on(LockedByte::written);
  if (fcntl(file.get(), F_GETLK, &lock) < 0) fail_on(ErrorClass::name, "test the lock on", path);
  return lock.l_type != F_UNLCK;
}

// False if an earlier owner has removed the file since it was opened.
bool is_in_place(const Entry& entry) {
  struct stat opened {};
  struct stat named {};
  return fstat(entry.file.get(), &opened) == 0 && stat(entry.path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

[[noreturn]] void refuse_taken(std::string_view service) {
  fail(ErrorClass::service, "the service \"{}\" is already published by a running process",
       service);
}

NameServer* server_of(Launcher& launcher) {
  return settings().names_dir.empty() ? launcher.name_server() : nullptr;
}

std::optional<std::string> ask_server(Launcher& launcher, const std::string& name) {
  NameServer* server = server_of(launcher);
  const std::optional<std::string> digits = server ? server->look_up(name) : std::nullopt;
  if (!digits || digits->size() % 2 != 0 ||
      digits->find_first_not_of("0123456789ABCDEF") != std::string::npos) {
    return std::nullopt;
  }
  return boost::algorithm::unhex(*digits);
}

void withdraw(Launcher& launcher, const std::string& name, const Entry& entry) {
  if (is_in_place(entry)) unlink(entry.path.c_str());
  if (NameServer* server = server_of(launcher)) server->unpublish(name);
}

}  // namespace

void NameService::publish(Launcher& launcher, std::string_view service, std::string_view port) {
  const std::string name = file_name_for(service);
  if (port.size() > max_length)
    fail(ErrorClass::port, "the port name has {} characters; the limit is {}", port.size(),
         max_length);
  if (own_.contains(name) || ask_server(launcher, name)) refuse_taken(service);
  Entry entry{std::string(service),
              std::string(port),
              private_folder(ErrorClass::service) + '/' + name,
              {}};
  do {
    entry.file = Descriptor(
        open(entry.path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
    if (!entry.file) fail_on(ErrorClass::service, "create", entry.path);
    if (!try_lock(entry, LockedByte::claimed)) refuse_taken(service);
  } while (!is_in_place(entry));

  // A client of a shared file system writes its changes out before it takes a lock.
  if (ftruncate(entry.file.get(), 0) < 0 ||
      !write_all(entry.file.get(), entry.service + '\0' + entry.port + '\0')) {
    fail_on(ErrorClass::service, "write", entry.path);
  }
  if (!try_lock(entry, LockedByte::written)) refuse_taken(service);
  if (NameServer* server = server_of(launcher); server != nullptr && !port.empty())
    server->publish(name, boost::algorithm::hex(entry.port));
  own_.emplace(name, std::move(entry));
}

void NameService::unpublish(Launcher& launcher, std::string_view service, std::string_view port) {
  const auto found = own_.find(file_name_for(service));
  if (found == own_.end())
    fail(ErrorClass::service, "this process has not published the service \"{}\"", service);
  if (found->second.port != port)
    fail(ErrorClass::service, "the service \"{}\" was published with another port name", service);
  withdraw(launcher, found->first, found->second);
  own_.erase(found);
}

std::string NameService::look_up(Launcher& launcher, std::string_view service) const {
  const std::string name = file_name_for(service);
  if (const auto own = own_.find(name); own != own_.end()) return own->second.port;
  const std::string folder = private_folder(ErrorClass::name);
  const std::string path = folder + '/' + name;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file && errno != ENOENT) fail_on(ErrorClass::name, "open", path);
  if (file && is_published(file, path)) {
    std::string contents(2 * (max_length + 1), '\0');
    contents.resize(std::max<ssize_t>(read(file.get(), contents.data(), contents.size()), 0));
    const std::size_t start = service.size() + 1;
    if (contents.starts_with(std::string(service) + '\0') && contents.size() > start &&
        contents.back() == '\0') {
      return contents.substr(start, contents.size() - start - 1);
    }
  }
  if (auto port = ask_server(launcher, name)) return std::move(*port);
  fail(ErrorClass::name, "no running process has published the service \"{}\" in {}", service,
       folder);
}

void NameService::unpublish_all(Launcher& launcher) {
  for (const auto& [name, entry] : std::exchange(own_, {})) withdraw(launcher, name, entry);
}

}  // namespace weft
