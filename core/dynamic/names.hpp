#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/base/descriptor.hpp"
#include "core/runtime/launchers/launcher.hpp"

namespace weft {

// Published names are files in a folder of the user's own. One counts only while its publisher
// holds a lock on it, which the kernel or the file server takes away from a process that dies.
// Unless the user has chosen a folder that all hosts see, the launcher is told of them too.
class NameService {
 public:
  struct Entry {
    std::string service;
    std::string port;
    std::string path;
    Descriptor file;
  };

  void publish(Launcher& launcher, std::string_view service, std::string_view port);
  void unpublish(Launcher& launcher, std::string_view service, std::string_view port);
  void unpublish_all(Launcher& launcher);
  std::string look_up(Launcher& launcher, std::string_view service) const;

 private:
  // By file name. A process must never open one of these again: closing it would release the locks.
  std::map<std::string, Entry> own_;
};

}  // namespace weft
