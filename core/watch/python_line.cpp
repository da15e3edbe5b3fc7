#include "core/watch/python_line.hpp"

#include <dlfcn.h>

namespace weft {

struct PythonLine::Api {
  template <class Function>
  Function* load(const char* name) {
    void* const found = dlsym(RTLD_DEFAULT, name);
    complete &= found != nullptr;
    return reinterpret_cast<Function*>(found);
  }

  bool complete = true;
  int (*is_initialized)() = load<int()>("Py_IsInitialized");
  void* (*own_thread)() = load<void*()>("PyGILState_GetThisThreadState");
  int (*take_gil)() = load<int()>("PyGILState_Ensure");
  void (*release_gil)(int) = load<void(int)>("PyGILState_Release");
  void* (*frame)() = load<void*()>("PyEval_GetFrame");
  int (*line_of)(void*) = load<int(void*)>("PyFrame_GetLineNumber");
  void* (*code_of)(void*) = load<void*(void*)>("PyFrame_GetCode");
  void* (*attribute)(void*,
                     const char*) = load<void*(void*, const char*)>("PyObject_GetAttrString");
  void* (*encode_path)(void*) = load<void*(void*)>("PyUnicode_EncodeFSDefault");
  const char* (*bytes_of)(void*) = load<const char*(void*)>("PyBytes_AsString");
  void (*hold)(void*) = load<void(void*)>("Py_IncRef");
  void (*drop)(void*) = load<void(void*)>("Py_DecRef");
  void (*take_error)(void**, void**, void**) = load<void(void**, void**, void**)>("PyErr_Fetch");
  void (*restore_error)(void*, void*, void*) = load<void(void*, void*, void*)>("PyErr_Restore");
};

std::shared_ptr<const PythonLine::Api> PythonLine::find_interpreter() {
  const auto api = std::make_shared<Api>();
  return api->complete ? api : nullptr;
}

// mpi4py finalizes MPI after the interpreter has gone.
PythonLine::PythonLine(const Api& api) : api_(api) {
  if (api.is_initialized() == 0 || api.own_thread() == nullptr) return;
  gil_ = api.take_gil();
  if (void* const frame = api.frame()) {
    line_ = api.line_of(frame);
    code_ = api.code_of(frame);
  }
}

PythonLine::~PythonLine() {
  if (!gil_) return;
  api_.drop(code_);
  api_.release_gil(*gil_);
}

std::string PythonLine::pin() const {
  api_.hold(code_);
  // An object may free its handle while an exception is on its way.
  void* type = nullptr;
  void* value = nullptr;
  void* traceback = nullptr;
  api_.take_error(&type, &value, &traceback);
  void* const name = api_.attribute(code_, "co_filename");
  void* const bytes = name != nullptr ? api_.encode_path(name) : nullptr;
  std::string file = bytes != nullptr ? api_.bytes_of(bytes) : "?";
  api_.drop(bytes);
  api_.drop(name);
  api_.restore_error(type, value, traceback);
  return file;
}

}  // namespace weft
