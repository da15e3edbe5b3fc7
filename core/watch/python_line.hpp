#pragma once

#include <memory>
#include <optional>
#include <string>

namespace weft {

// Where a thread of a Python interpreter is, read through the interpreter's stable ABI.
class PythonLine {
 public:
  struct Api;
  // Looks up the interpreter's functions. Null if the process has none.
  static std::shared_ptr<const Api> find_interpreter();

  // Holds the GIL while it lives, since mpi4py gives that up round its calls. So the thread must
  // hold no lock that one with the GIL could wait for.
  explicit PythonLine(const Api& api);
  ~PythonLine();
  PythonLine(const PythonLine&) = delete;
  PythonLine& operator=(const PythonLine&) = delete;

  // The function's code object; null if the thread runs no Python.
  const void* code() const { return code_; }
  int line() const { return line_; }
  // Keeps the code object for good, so that no other gets its address, and returns its file.
  std::string pin() const;

 private:
  const Api& api_;
  std::optional<int> gil_;
  void* code_ = nullptr;
  int line_ = 0;
};

}  // namespace weft
