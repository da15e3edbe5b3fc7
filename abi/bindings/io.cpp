// Files.

#include <array>

#include "abi/bindings/frame/errhandlers.hpp"
#include "abi/bindings/transfers.hpp"
#include "core/io/file.hpp"
#include "core/io/shared_pointer.hpp"
#include "core/io/view.hpp"

namespace weft::bindings {

using io::Direction;
using io::Way;

// Opening and closing

inline constexpr std::array<std::pair<int, io::Mode>, 9> file_modes{{
    {MPI_MODE_RDONLY, io::read_only},
    {MPI_MODE_WRONLY, io::write_only},
    {MPI_MODE_RDWR, io::read_write},
    {MPI_MODE_CREATE, io::create},
    {MPI_MODE_EXCL, io::exclusive},
    {MPI_MODE_APPEND, io::append},
    {MPI_MODE_DELETE_ON_CLOSE, io::delete_on_close},
    {MPI_MODE_SEQUENTIAL, io::sequential},
    {MPI_MODE_UNIQUE_OPEN, io::unique_open},
}};

inline void file_open(Comm& comm, std::string_view name, int amode, const Hints& hints,
                      MPI_File& file) {
  file = MPI_FILE_NULL;
  unsigned mode = 0;
  for (const auto& [bit, meaning] : file_modes) {
    if ((amode & bit) != 0) mode |= meaning;
    amode &= ~bit;
  }
  const Ref<File> opened =
      make_ref<File>(comm, name, amode == 0 ? mode : io::unknown_mode, hints,
                     process_wide<io::Representations>(), process_wide<io::SpareSegments>());
  opened->inherit_errhandler(null_file());
  file = publish(opened);
}

inline void file_get_amode(const File& file, int& amode) {
  amode = 0;
  for (const auto& [bit, meaning] : file_modes) {
    if ((file.mode() & meaning) != 0) amode |= bit;
  }
}

inline void file_close(MPI_File& handle) {
  const Ref<File> file = &object_of<File>(handle);
  release<File>(handle);
  try {
    file->close();
  } catch (const Error& error) {
    // The handler is the file's, but the file can no longer be named.
    const Ref<ErrorOwner> closed = make_ref<ErrorOwner>();
    closed->inherit_errhandler(*file);
    throw OwnedError(error, closed);
  }
}

inline void file_delete(std::string_view name, const Hints& /*hints*/) {
  io::remove_file(process_lock, io::FileName(name).path);
}

// Properties

inline void file_get_group(const File& file, MPI_Group& group) { group = publish(file.group()); }
inline void file_get_size(const File& file, MPI_Offset& size) { size = file.size(); }
inline void file_set_size(File& file, MPI_Offset size) { file.resize(size); }
inline void file_preallocate(File& file, MPI_Offset size) { file.preallocate(size); }
inline void file_get_info(const File& file, MPI_Info& info) { info = publish_hints(file.hints()); }
inline void file_set_info(File& file, const Hints& hints) { file.set_hints(hints); }
inline void file_get_atomicity(const File& file, int& flag) { flag = file.atomic() ? 1 : 0; }
inline void file_set_atomicity(File& file, int flag) { file.set_atomic(flag != 0); }
inline void file_sync(File& file) { file.sync(); }

// Error handlers, which MPI_FILE_NULL has too

inline ErrorOwner& file_or_null(MPI_File file) {
  return file == MPI_FILE_NULL ? null_file() : object_of<File>(file);
}

inline void file_set_errhandler(MPI_File file, Errhandler& errhandler) {
  ErrorOwner& owner = file_or_null(file);
  errhandler.check_target(Errhandler::Target::file);
  owner.set_errhandler(&errhandler);
}

inline void file_get_errhandler(MPI_File file, MPI_Errhandler& errhandler) {
  get_errhandler(file_or_null(file), errhandler);
}

inline void file_call_errhandler(MPI_File file, int code) {
  call_errhandler(file_or_null(file), code);
}

// Views and data representations

inline void file_set_view(File& file, MPI_Offset displacement, const Datatype& etype,
                          const Datatype& filetype, std::string_view representation,
                          const Hints& hints) {
  const TypeRef unit = &committed_type(etype);
  const TypeRef tile = &committed_type(filetype);
  file.set_view(
      displacement == MPI_DISPLACEMENT_CURRENT ? std::nullopt : std::optional<Count>(displacement),
      *unit, *tile, representation, hints);
}

inline void file_get_view(const File& file, MPI_Offset& displacement, MPI_Datatype& etype,
                          MPI_Datatype& filetype, char* representation) {
  const io::View& view = file.view();
  displacement = view.displacement();
  etype = publish(datatype_of(view.etype()));
  filetype = publish(datatype_of(view.filetype()));
  write_string(representation, view.representation().name(), MPI_MAX_DATAREP_STRING);
}

inline void file_get_type_extent(const File& file, const Datatype& datatype, auto& extent) {
  extent = file.view().representation().layout_of(datatype.type())->extent();
}

template <class Length>
using ConversionFunction = int(void*, MPI_Datatype, Length, void*, MPI_Offset, void*);

template <class Length>
void invoke_converter(UserFunction function, void* memory, Datatype& datatype, Count count,
                      void* file, Count position) {
  const Lent lent(datatype);
  const int code = call_program<ConversionFunction<Length>>(function, memory, handle_of(datatype),
                                                            static_cast<Length>(count), file,
                                                            position, function.state());
  if (code != MPI_SUCCESS) fail(ErrorClass::conversion, "a conversion function returned {}", code);
}

inline Count invoke_sizer(UserFunction function, Basic basic) {
  MPI_Aint extent = 0;
  const int code = call_program<MPI_Datarep_extent_function>(
      function, handle_of(datatype_of(basic)), &extent, function.state());
  if (code != MPI_SUCCESS) fail(ErrorClass::conversion, "an extent function returned {}", code);
  if (extent == MPI_UNDEFINED) {
    fail(ErrorClass::value_too_large, "an extent function answered MPI_UNDEFINED");
  }
  return extent;
}

template <class Length>
void register_datarep(std::string_view name, ConversionFunction<Length>* reader,
                      ConversionFunction<Length>* writer, MPI_Datarep_extent_function* sizer,
                      void* state) {
  if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING) {
    fail(ErrorClass::arg, "the name has {} characters, and needs from 1 to {}", name.size(),
         MPI_MAX_DATAREP_STRING - 1);
  }
  const auto converter = [&](ConversionFunction<Length>* function) {
    using Converter = io::Representation::Converter;
    return function == nullptr ? Converter()
                               : Converter(invoke_converter<Length>, UserFunction(function, state));
  };
  process_wide<io::Representations>().add(io::Representation(
      name, converter(reader), converter(writer),
      {invoke_sizer, UserFunction(required(sizer, "dtype_file_extent_fn"), state)}));
}

// Pointers

inline io::Whence whence_of(int whence) {
  if (whence == MPI_SEEK_SET) return io::Whence::start;
  if (whence == MPI_SEEK_CUR) return io::Whence::current;
  if (whence == MPI_SEEK_END) return io::Whence::end;
  fail(ErrorClass::arg, "whence {} is not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
}

inline void file_seek(File& file, MPI_Offset offset, int whence) {
  file.seek(offset, whence_of(whence));
}

inline void file_seek_shared(File& file, MPI_Offset offset, int whence) {
  file.seek_shared(offset, whence_of(whence));
}

inline void file_get_position(const File& file, MPI_Offset& offset) { offset = file.position(); }

inline void file_get_position_shared(File& file, MPI_Offset& offset) {
  offset = file.shared_position();
}

inline void file_get_byte_offset(const File& file, MPI_Offset offset, MPI_Offset& displacement) {
  displacement = file.byte_offset(offset);
}

// Reads and writes. The last parameter tells the form: a status for a blocking call, a request for
// a non-blocking one, and nothing for the start of a split one.

inline void conclude_access(const Request& request, MPI_Status* status) {
  write_status(status, request.status());
  if (request.error() != nullptr) throw Error(*request.error());
}

inline void run_access(File& file, const io::Call& call, MPI_Status* status) {
  conclude_access(*file.perform(call), status);
}

inline void run_access(File& file, const io::Call& call, MPI_Request& request) {
  request = MPI_REQUEST_NULL;
  request = publish_request(file.start(call), &file);
}

inline void run_access(File& file, const io::Call& call) { file.begin(call); }

template <Direction direction, Way way>
void access_at(File& file, std::optional<Count> offset, const void* buffer, Count count,
               Datatype& datatype, auto&&... result) {
  check_buffer(buffer, count, committed_type(datatype));
  run_access(file, {direction, way, offset, buffer, count, datatype}, result...);
}

template <Way way>
void read_at(auto&&... arguments) {
  access_at<Direction::read, way>(arguments...);
}

template <Way way>
void write_at(auto&&... arguments) {
  access_at<Direction::write, way>(arguments...);
}

template <Way way>
void read_next(File& file, auto&&... arguments) {
  read_at<way>(file, std::nullopt, arguments...);
}

template <Way way>
void write_next(File& file, auto&&... arguments) {
  write_at<way>(file, std::nullopt, arguments...);
}

template <Way way>
void end_read(File& file, const void* /*buffer*/, MPI_Status* status) {
  conclude_access(*file.end(Direction::read, way), status);
}

template <Way way>
void end_write(File& file, const void* /*buffer*/, MPI_Status* status) {
  conclude_access(*file.end(Direction::write, way), status);
}

}  // namespace weft::bindings

#include <io.inc>
