// Opening and closing a file, and its properties. Reads and writes are in file_access.cpp.

#include "core/io/file.hpp"

#include <fcntl.h>

#include <bit>
#include <charconv>
#include <filesystem>

#include "core/base/words.hpp"
#include "core/comm/failures.hpp"
#include "core/comm/hints.hpp"
#include "core/io/failure.hpp"
#include "core/io/file_group.hpp"
#include "core/io/nfs.hpp"
#include "core/io/shared_pointer.hpp"
#include "core/io/view.hpp"
#include "core/io/worker.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft {

namespace {

// The shortest limit that an ABI puts on a hint's value.
constexpr std::size_t longest_reported_name = 255;

void check_mode(unsigned mode) {
  const auto refuse = [](const char* why) { fail(ErrorClass::amode, "the access mode {}", why); };
  if ((mode & io::unknown_mode) != 0) refuse("has bits that are not modes of a file");
  if (std::popcount(mode & (io::read_only | io::write_only | io::read_write)) != 1) {
    refuse("needs exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
  }
  if ((mode & io::read_only) != 0 && (mode & (io::create | io::exclusive)) != 0) {
    refuse("has MPI_MODE_CREATE or MPI_MODE_EXCL with MPI_MODE_RDONLY");
  }
  if ((mode & io::read_write) != 0 && (mode & io::sequential) != 0) {
    refuse("has MPI_MODE_SEQUENTIAL with MPI_MODE_RDWR");
  }
}

unsigned permissions_from(const Hints& hints) {
  const std::string_view digits = find_word(hints, "file_perm").value_or("");
  unsigned bits = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), bits, 8);
  return error == std::errc() && end == digits.end() && bits <= 0777 ? bits : 0666;
}

io::Creation creation_from(const Hints& hints) {
  const auto number = [&](std::string_view key) {
    return Count{parse_integer(find_word(hints, key).value_or("")).value_or(0)};
  };
  return {permissions_from(hints), {number("striping_factor"), number("striping_unit")}};
}

// Once no rank has the file open, since NFS would only rename it.
void delete_together(io::FileGroup& file_group, const std::string& path) {
  EngineLock& lock = file_group.comm().process().lock;
  file_group.agree(io::attempt([&] {
    if (file_group.is_root()) io::remove_file(lock, path);
  }));
  const Unlocked unlocked(lock);
  io::nfs::refresh_path(path);
}

}  // namespace

File::File(Comm& comm, std::string_view name, unsigned mode, const Hints& hints,
           const io::Representations& representations, io::SpareSegments& spares)
    : representations_(representations),
      spares_(spares),
      group_(&comm.group()),
      mode_(mode),
      name_(name),
      view_(make_ref<io::View>(representations.named("native"))) {
  comm.require_intra();
  file_group_ = make_ref<io::FileGroup>(comm);
  file_group_->comm().serves = text("file {:?}", name_);
  file_group_->agree(io::attempt([&] { check_mode(mode); }), mode, "the access mode");
  open(io::FileName(name), hints);
  shared_ = std::make_unique<io::SharedPointer>(*file_group_, spares);
  if ((mode & io::append) != 0) {
    Count end = 0;
    file_group_->agree(io::attempt([&] { end = size(); }));
    position_ = file_group_->from_root(end);
  }
  if (file_group_->is_root()) {
    shared_->set(position_);
    file_group_->set_striping(storage_->striping());
  }
  file_group_->tune(hints);
}

File::~File() = default;

// Only the root creates the file. A rank that cannot see it then fails, and does not quietly write
// to a file of its own.
void File::open(const io::FileName& name, const Hints& hints) {
  const Process& process = file_group_->comm().process();
  const int use = (mode_ & io::read_only) != 0    ? O_RDONLY
                  : (mode_ & io::read_write) != 0 ? O_RDWR
                                                  : O_WRONLY;
  const auto open_with = [&](int flags) {
    const bool just_made = (mode_ & io::create) != 0 && !file_group_->is_root();
    storage_ =
        make_ref<io::Storage>(process.lock, name.path, flags, creation_from(hints), just_made);
  };
  const bool is_new = (mode_ & io::create) != 0 && (mode_ & io::exclusive) != 0;
  if ((mode_ & io::create) != 0) {
    file_group_->agree(io::attempt([&] {
      if (file_group_->is_root()) open_with(use | O_CREAT | (is_new ? O_EXCL : 0));
    }));
  }
  try {
    file_group_->agree(io::attempt([&] {
      if (!storage_) open_with(use);
      // An NFS client may write back whole pages, other hosts' bytes too, unless it holds a lock.
      // Ranks on other hosts may open the file by themselves, unless the program says otherwise.
      const bool one_client = file_group_->on_one_host() &&
                              (process.job.on_one_host() || (mode_ & io::unique_open) != 0);
      always_locking_ = name.says_nfs || (storage_->on_nfs() && !one_client);
      if ((mode_ & io::delete_on_close) != 0) {
        std::error_code unknown_folder;
        path_to_delete_ = std::filesystem::current_path(unknown_folder) / name.path;
      }
    }));
  } catch (const Error&) {
    storage_.reset();
    if (is_new) {
      io::attempt([&] {
        file_group_->agree({});
        delete_together(*file_group_, name.path);
      });
    }
    throw;
  }
}

void File::close() {
  end_own_accesses();
  worker_.reset();
  // Once all are here, no rank has an access under way or a question for the root.
  auto failure = io::attempt([&] { file_group_->agree({}); });
  if (Comm& comm = file_group_->comm(); comm.engine().config().tolerates_failures)
    await_survivors(comm);
  if (!failure) shared_->leave_segment_to(spares_);
  shared_.reset();
  const Ref<io::FileGroup> file_group = std::move(file_group_);
  if (failure) throw Error(*failure);

  // An NFS client takes other hosts' writes between its own for its own, and would show the next
  // program the pages that it has, with zeros in the place of their bytes.
  if (always_locking_ && (mode_ & io::read_only) == 0) storage_->forget_cache();
  failure = io::attempt([&] { file_group->agree(io::attempt([&] { storage_->close(); })); });
  if ((mode_ & io::delete_on_close) != 0) delete_together(*file_group, path_to_delete_);
  if (failure) throw Error(*failure);
}

// The program should have completed them, but nothing is lost if it has not.
void File::end_own_accesses() const {
  if (worker_) worker_->wait_until_idle();
}

Hints File::hints() const {
  Hints hints;
  if (name_.size() <= longest_reported_name) hints.set("filename", name_);
  file_group_->report_tuning(hints);
  report_memory_kinds(hints);
  return hints;
}

void File::set_hints(const Hints& hints) { file_group_->tune(hints); }

void File::set_view(std::optional<Count> displacement, const Type& etype, const Type& filetype,
                    std::string_view representation, const Hints& hints) {
  const bool is_sequential = (mode_ & io::sequential) != 0;
  if (is_sequential) file_group_->agree({});  // The shared pointer comes to rest.
  Ref<const io::View> view;
  const auto failure = io::attempt([&] {
    if (displacement.has_value() == is_sequential) {
      fail(ErrorClass::arg,
           "the displacement is MPI_DISPLACEMENT_CURRENT if, and only if, the file's mode has "
           "MPI_MODE_SEQUENTIAL");
    }
    view = make_ref<io::View>(displacement ? *displacement : byte_offset(shared_position()), etype,
                              filetype, representations_.named(representation),
                              (mode_ & io::read_only) == 0);
  });
  const std::size_t name = view ? std::hash<std::string>{}(view->representation().name()) : 0;
  file_group_->agree(failure, static_cast<Count>(name), "the data representation");
  view_ = view;
  position_ = 0;
  if (file_group_->is_root()) shared_->set(0);
  file_group_->tune(hints);  // No rank leaves this before the root has set the pointer.
}

void File::set_atomic(bool atomic) {
  file_group_->agree({}, atomic ? 1 : 0, "the flag");
  atomic_ = atomic;
}

// The first agreement ends every rank's earlier accesses, and the second holds back later ones.
template <class Action>
void File::change_size(Count size, Action action) {
  end_own_accesses();
  file_group_->agree(io::attempt([&] {
                       if (size < 0) fail(ErrorClass::arg, "the size {} is negative", size);
                       require(io::Direction::write);
                     }),
                     size, "the size");
  file_group_->agree(io::attempt([&] {
    if (file_group_->is_root()) action();
  }));
}

void File::resize(Count size) {
  change_size(size, [&] { storage_->resize(size); });
}

void File::preallocate(Count size) {
  change_size(size, [&] { storage_->preallocate(size); });
}

// Every rank takes part, because an aggregator holds the data of others.
void File::sync() {
  end_own_accesses();
  file_group_->agree(io::attempt([&] { storage_->sync(); }));
}

}  // namespace weft
