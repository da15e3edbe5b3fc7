#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace weft {

// The meaning of error classes, and the classes and codes that the program adds. A predefined class
// is its own only code; added classes and codes share the numbers after `last_predefined`.
class ErrorCodes {
 public:
  static bool is_added(ErrorClass code) { return code > ErrorClass::last_predefined; }
  bool exists(ErrorClass code);

  // Every code that is passed to the calls below must exist.
  ErrorClass class_of(ErrorClass code);
  std::string meaning(ErrorClass code);

  // The largest class or code in use: MPI_LASTUSEDCODE.
  ErrorClass last_used() const;

  ErrorClass add_class();
  ErrorClass add_code(ErrorClass error_class);
  void add_string(ErrorClass code, std::string_view meaning);

  void remove_class(ErrorClass error_class);
  void remove_code(ErrorClass code);
  void remove_string(ErrorClass code);

 private:
  struct Added {
    // Itself for a class; nothing for a number that has been removed.
    std::optional<ErrorClass> error_class;
    std::optional<std::string> meaning;
    int codes = 0;  // of a class
  };

  Added& entry_of(ErrorClass code);
  void remove(ErrorClass code);

  std::vector<Added> added_;
};

}  // namespace weft
