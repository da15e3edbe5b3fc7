#pragma once

#include <optional>
#include <string>

#include "core/coll/collectives.hpp"
#include "core/comm/group.hpp"
#include "core/comm/process.hpp"
#include "core/object/attributes.hpp"
#include "core/object/errhandler.hpp"
#include "core/object/info.hpp"
#include "core/p2p/match/team.hpp"

namespace weft {

struct Neighbours;
struct ProcessTopology;

// One group of a communicator, with the context that each member opened for it.
struct Side {
  Ref<Group> group;
  Ref<const ContextIds> ids;
};

class Comm : public Object<Comm, ErrorOwner> {
 public:
  static constexpr Index world_index = 0;
  static constexpr Index self_index = 1;
  // How many communicators one process can have, which leaves as many contexts for other uses.
  static constexpr int max_alive = max_contexts / 2;

  // `rank` is this process's in `local`. An intracommunicator has no `remote`.
  Comm(Process& process, const Ref<Context>& context, int rank, Side local, Side remote = {});
  ~Comm() override;

  Process& process() const { return process_; }
  Job& job() const { return process_.job; }

  // For the program's point-to-point calls. Its ranks are those of the remote group, if any.
  const Team& team() const { return team_; }
  Engine& engine() const { return team_.engine(); }
  Collectives& collectives() { return *collectives_; }

  int rank() const { return team_.rank(); }
  int size() const { return local_.group->size(); }
  // How many ranks a message can name: `size()` on an intracommunicator.
  int remote_size() const { return team_.size(); }
  // The same, or 0 once it is revoked: the ranks that a send may reach with no further check.
  int open_destinations() const { return open_destinations_; }
  bool inter() const { return remote_.group != nullptr; }

  Group& group() const { return *local_.group; }
  // The group that messages go to: `group()` on an intracommunicator.
  Group& remote_group() const { return inter() ? *remote_.group : *local_.group; }
  // Null in the world model.
  Session* session() const { return local_.group->session().get(); }

  // Each throws if this is the other kind of communicator.
  void require_intra() const;
  void require_inter() const;

  Attributes& attributes() { return attributes_; }

  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }

  // The hints in force, defaults included. Setting ignores unknown keys and bad values.
  Hints hints() const;
  void set_hints(const Hints& hints);

  // Null if there is none.
  const ProcessTopology* topology() const { return topology_.get(); }
  void set_topology(const ProcessTopology* topology);
  // Throws if there is no topology.
  const Neighbours& neighbours() const;

  // Gives a communicator that was made ahead of its exchange its real contexts.
  void connect(const Ref<Context>& context, Ref<const ContextIds> local_ids,
               Ref<const ContextIds> remote_ids);
  // The same for one whose groups were not known either.
  void connect(const Ref<Context>& context, int rank, Side local, Side remote);

  // What MPI_Comm_free does before the handle goes: deletes the attributes, newest first, and
  // resets `send_buffer`. Operations under way hold references, and so finish as usual.
  void close();

  // The buffer attached for buffered sends.
  Ref<Counted> send_buffer;
  // For messages: the window or file whose own communicator this is, as `window "halo"`.
  std::string serves;

 private:
  void start_collectives(const Ref<Context>& context);
  void leave_context();
  void note_closure();

  Process& process_;
  Team team_;
  int open_destinations_ = 0;
  Side local_;
  Side remote_;
  std::optional<Collectives> collectives_;
  Attributes attributes_;
  std::string name_;
  Hints hints_;
  Ref<const ProcessTopology> topology_;
};

// `congruent` for two communicators whose groups are identical.
Likeness compare(const Comm& left, const Comm& right);

}  // namespace weft
