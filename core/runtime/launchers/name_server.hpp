#pragma once

#include <optional>
#include <string>

namespace weft {

// A launcher's table of published names, which all hosts of its job see. Keys and values are hex
// digits. Where the launcher has no such table, or no room, a name is just not found.
class NameServer {
 public:
  virtual void publish(const std::string& key, const std::string& value) = 0;
  virtual void unpublish(const std::string& key) = 0;
  virtual std::optional<std::string> look_up(const std::string& key) = 0;

 protected:
  ~NameServer() = default;
};

}  // namespace weft
