// Error handlers, classes, codes and strings.

#include <string>

#include "abi/bindings/frame/errhandlers.hpp"

namespace weft::bindings {

inline void errhandler_free(MPI_Errhandler& errhandler) { release<Errhandler>(errhandler); }

inline void refuse(auto /*owner*/, std::string_view cause) {
  fail(ErrorClass::buffer, "{}", cause);
}

// The name of a code that the ABI defines and the engine never raises, or null.
inline const char* name_of_other_code(int code) {
  for (const auto& constant : constants::other_error_codes) {
    if (constant.value == code) return constant.name;
  }
  return nullptr;
}

inline void error_class(int code, int& errorclass) {
  errorclass = name_of_other_code(code) != nullptr
                   ? code
                   : code_for_program(error_codes().class_of(code_from_program(code)));
}

inline std::string error_text(int code) {
  if (const char* name = name_of_other_code(code)) return name;
  const ErrorClass known = code_from_program(code);
  const std::string meaning = error_codes().meaning(known);
  // The program gets its own strings back as it gave them.
  const std::string_view sentence = ErrorCodes::is_added(known) ? "" : latest_sentence(known);
  return sentence.empty() ? meaning : text("{}: {}", meaning, sentence);
}

inline void error_string(int code, char* string, int& resultlen) {
  resultlen = write_string(string, error_text(code), MPI_MAX_ERROR_STRING);
}

inline void add_error_class(int& errorclass) {
  errorclass = code_for_program(error_codes().add_class());
}

inline void add_error_code(int errorclass, int& code) {
  code = code_for_program(error_codes().add_code(code_from_program(errorclass)));
}

inline void add_error_string(int code, std::string_view string) {
  if (string.size() > MPI_MAX_ERROR_STRING) {
    fail(ErrorClass::arg, "the string has {} characters; the limit is {}", string.size(),
         MPI_MAX_ERROR_STRING);
  }
  error_codes().add_string(code_from_program(code), string);
}

inline void remove_error_class(int errorclass) {
  error_codes().remove_class(code_from_program(errorclass));
}

inline void remove_error_code(int code) { error_codes().remove_code(code_from_program(code)); }

inline void remove_error_string(int code) { error_codes().remove_string(code_from_program(code)); }

}  // namespace weft::bindings

#include <errors.inc>
