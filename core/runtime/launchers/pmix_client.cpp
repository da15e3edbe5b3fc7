// PMIx, as Open MPI's launcher and Slurm's pmix serve it. Only calls that every libpmix.so.2 has
// are used, and none of the header's macros, which expand to newer ones.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <optional>
#include <tuple>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/shared_library.hpp"
#include "core/base/words.hpp"
#include "core/runtime/launchers/launcher_clients.hpp"
#include "core/runtime/launchers/spawn_request.hpp"
#include "core/runtime/launchers/store_client.hpp"
#include "core/runtime/pmix_found.hpp"

#if WEFT_HAS_PMIX
#include <pmix.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace weft {
namespace {

// Frees what PMIx_Get has allocated for a number or for bytes.
struct FreeValue {
  void operator()(pmix_value_t* value) const {
    // NOLINTBEGIN(*-no-malloc)
    if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
    std::free(value);
    // NOLINTEND(*-no-malloc)
  }
};
using Value = std::unique_ptr<pmix_value_t, FreeValue>;

pmix_info_t flag_named(std::string_view key) {
  pmix_info_t info{};
  key.copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = PMIX_BOOL;
  info.value.data.flag = true;
  return info;
}

// 0 if it cannot be read.
pid_t parent_of(pid_t process) {
  const std::string status = read_file(text("/proc/{}/stat", process)).value_or("");
  const auto fields = words_of(std::string_view(status).substr(status.rfind(')') + 1));
  return fields.size() > 1 ? static_cast<pid_t>(parse_integer(fields[1]).value_or(0)) : 0;
}

constexpr const char* parent_variable = "WEFTRUN_PARENT";

// Owns what the description of one program points to.
class App {
 public:
  App(const SpawnRequest& request, SpawnRequest::Program program)
      : program_(std::move(program)), parent_(text("{}={}", parent_variable, request.parent_port)) {
    program_.command.insert(program_.command.begin(), request.tools + "/weft-exec");
    for (std::string& word : program_.command) arguments_.push_back(word.data());
    arguments_.push_back(nullptr);
    for (char** entry = environ; *entry != nullptr; ++entry) {
      if (std::string_view(*entry).starts_with("WEFT_")) variables_.push_back(*entry);
    }
    variables_.insert(variables_.end(), {parent_.data(), nullptr});
    add_key(PMIX_WDIR, program_.folder);
    if (!program_.host.empty()) add_key(PMIX_HOST, program_.host);
  }

  pmix_app_t native() {
    return {arguments_.front(), arguments_.data(), variables_.data(), program_.folder.data(),
            program_.ranks,     keys_.data(),      keys_.size()};
  }

 private:
  void add_key(std::string_view key, std::string& value) {
    pmix_info_t& info = keys_.emplace_back(flag_named(key));
    info.value.type = PMIX_STRING;
    info.value.data.string = value.data();
  }

  SpawnRequest::Program program_;
  std::string parent_;
  std::vector<char*> arguments_;
  std::vector<char*> variables_;
  std::vector<pmix_info_t> keys_;
};

// A fence under way, which the library's own thread ends.
struct Fence {
  explicit Fence(const pmix_proc_t& job) : all(job) {}

  static void finish(pmix_status_t result, void* held) {
    const std::unique_ptr<std::shared_ptr<Fence>> fence(static_cast<std::shared_ptr<Fence>*>(held));
    (*fence)->status = result;
    eventfd_write((*fence)->over.get(), 1);
  }

  pmix_proc_t all;
  pmix_info_t collect = flag_named(PMIX_COLLECT_DATA);
  std::atomic<pmix_status_t> status = PMIX_SUCCESS;
  Descriptor over{eventfd(0, EFD_CLOEXEC), "make an event descriptor"};
};

class PmixClient final : public StoreClient {
 public:
  std::string_view name() const override { return "pmix"; }
  int lifeline() const override { return -1; }

  // The nearest ancestor that was not started as a part of this job, as a wrapper script is. One in
  // another session may merely have adopted an orphan.
  pid_t daemon() const override {
    const std::string mark = text("PMIX_NAMESPACE={}", std::string_view(self_.nspace));
    for (pid_t process = getppid(); process > 0 && getsid(process) == getsid(0);
         process = parent_of(process)) {
      const std::string variables = read_file(text("/proc/{}/environ", process)).value_or("");
      if (std::ranges::count(split(variables, '\0'), mark) == 0) return process;
    }
    return 0;
  }

  bool spawn(const SpawnRequest& request) override {
    std::deque<App> owners;
    std::vector<pmix_app_t> apps;
    for (const auto& program : request.programs)
      apps.push_back(owners.emplace_back(request, program).native());
    pmix_nspace_t name{};
    const pmix_status_t status =
        WEFT_IMPORT(pmix_, PMIx_Spawn)(nullptr, 0, apps.data(), apps.size(), name);
    if (status == PMIX_ERR_NOT_SUPPORTED) return false;
    if (status == PMIX_SUCCESS) return true;
    fail(ErrorClass::spawn, "the launcher has not started {}: {}",
         request.programs.front().command.front(), WEFT_IMPORT(pmix_, PMIx_Error_string)(status));
  }

 private:
  Placement connect() override {
    if (!pmix_) {
      fail(ErrorClass::other, "this launcher needs the PMIx library (Debian: libpmix2): {}",
           pmix_.failure());
    }
    check(WEFT_IMPORT(pmix_, PMIx_Init)(&self_, nullptr, 0), "reach the launcher");
    const std::optional<int> size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    if (!size) fail(ErrorClass::other, "the launcher does not tell the job's size through PMIx");
    Placement place;
    place.rank = static_cast<int>(self_.rank);
    place.size = *size;
    place.appnum = number(self_.rank, PMIX_APPNUM).value_or(0);
    place.universe_size = number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE).value_or(0);
    environment(parent_variable).copy(place.parent_port.data(), place.parent_port.size() - 1);
    unsetenv(parent_variable);
    return place;
  }

  void put(const std::string& key, std::string_view bytes) override {
    std::string padded = std::string(bytes) + '.';  // an empty value is not stored
    pmix_value_t value{};
    value.type = PMIX_BYTE_OBJECT;
    value.data.bo = {padded.data(), padded.size()};
    check(WEFT_IMPORT(pmix_, PMIx_Put)(PMIX_GLOBAL, key.c_str(), &value), "store a record");
  }

  int begin_fence() override {
    check(WEFT_IMPORT(pmix_, PMIx_Commit)(), "publish a record");
    fence_ = std::make_shared<Fence>(process(PMIX_RANK_WILDCARD));
    auto held = std::make_unique<std::shared_ptr<Fence>>(fence_);
    const pmix_status_t status = WEFT_IMPORT(pmix_, PMIx_Fence_nb)(
        &fence_->all, 1, &fence_->collect, 1, Fence::finish, held.get());
    if (status == PMIX_SUCCESS) {
      std::ignore = held.release();
    } else {
      Fence::finish(status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status, held.release());
    }
    return fence_->over.get();
  }

  void end_fence() override {
    StartupWait{}.first_ready({{fence_->over.get(), POLLIN, 0}});
    check(std::exchange(fence_, {})->status, "wait for the other ranks");
  }

  std::string get(int rank, const std::string& key) override {
    const Value value = get_value(rank, key.c_str(), {});
    if (!value || value->type != PMIX_BYTE_OBJECT || value->data.bo.size == 0) {
      fail(ErrorClass::other, "PMIx has no record of rank {}, which may not be running on Weft",
           rank);
    }
    return {value->data.bo.bytes, value->data.bo.size - 1};
  }

  void publish(const std::string& name, const std::string& value) override {
    std::string copy = value;
    pmix_info_t entry = flag_named(name);
    entry.value.type = PMIX_STRING;
    entry.value.data.string = copy.data();
    WEFT_IMPORT(pmix_, PMIx_Publish)(&entry, 1);
  }

  void unpublish(const std::string& name) override {
    std::string copy = name;
    std::array<char*, 2> names{copy.data(), nullptr};
    WEFT_IMPORT(pmix_, PMIx_Unpublish)(names.data(), nullptr, 0);
  }

  std::optional<std::string> look_up(const std::string& name) override {
    pmix_pdata_t entry{};
    name.copy(entry.key, PMIX_MAX_KEYLEN);
    if (WEFT_IMPORT(pmix_, PMIx_Lookup)(&entry, 1, nullptr, 0) != PMIX_SUCCESS ||
        entry.value.type != PMIX_STRING || entry.value.data.string == nullptr) {
      return std::nullopt;
    }
    const std::unique_ptr<char, void (*)(void*)> value(entry.value.data.string, std::free);
    return value.get();
  }

  void finalize() override { WEFT_IMPORT(pmix_, PMIx_Finalize)(nullptr, 0); }

  void request_abort(int status) override {
    WEFT_IMPORT(pmix_, PMIx_Abort)(status, "", nullptr, 0);
  }

  bool notices_desertion() const override { return true; }

  pmix_proc_t process(pmix_rank_t rank) const {
    pmix_proc_t other = self_;
    other.rank = rank;
    return other;
  }

  Value get_value(pmix_rank_t rank, const char* key, std::span<const pmix_info_t> how) const {
    const pmix_proc_t owner = process(rank);
    pmix_value_t* value = nullptr;
    const pmix_status_t status =
        WEFT_IMPORT(pmix_, PMIx_Get)(&owner, key, how.data(), how.size(), &value);
    return Value(status == PMIX_SUCCESS ? value : nullptr);
  }

  // Launchers give the same fact different types.
  std::optional<int> number(pmix_rank_t rank, const char* key) const {
    const pmix_info_t never_wait = flag_named(PMIX_OPTIONAL);
    const Value value = get_value(rank, key, {&never_wait, 1});
    switch (value ? value->type : PMIX_UNDEF) {
      case PMIX_INT:
      case PMIX_INT32:
      case PMIX_UINT:
      case PMIX_UINT32:
        return value->data.int32;
      case PMIX_UINT16:
        return value->data.uint16;
      default:
        return std::nullopt;
    }
  }

  void check(pmix_status_t status, std::string_view action) const {
    if (status == PMIX_SUCCESS) return;
    fail(ErrorClass::other, "cannot {} through PMIx: {}", action,
         WEFT_IMPORT(pmix_, PMIx_Error_string)(status));
  }

  SharedLibrary pmix_{"libpmix.so.2"};
  pmix_proc_t self_{};
  std::shared_ptr<Fence> fence_;
};

}  // namespace

std::unique_ptr<StoreClient> make_pmix_client() { return std::make_unique<PmixClient>(); }

}  // namespace weft

#else

std::unique_ptr<weft::StoreClient> weft::make_pmix_client() {
  fail(ErrorClass::other,
       "this launcher speaks PMIx, which Weft was built without; build with libpmix-dev installed, "
       "or use srun --mpi=pmi2 or MPICH's mpiexec");
}

#endif
