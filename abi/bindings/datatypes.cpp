// Datatypes, packing and reduction operations.

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <limits>
#include <optional>

#include "abi/bindings/frame/guard.hpp"
#include "abi/bindings/frame/names.hpp"
#include "abi/bindings/reduction.hpp"
#include "datatypes/constructors.hpp"
#include "datatypes/external.hpp"

namespace weft::bindings {

// The program's constants, in the order of the engine's enumerations.
inline constexpr std::array<int, 2> orders{MPI_ORDER_C, MPI_ORDER_FORTRAN};
inline constexpr std::array<int, 3> distributions{MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC,
                                                  MPI_DISTRIBUTE_NONE};
inline constexpr std::array<int, 3> type_classes{MPI_TYPECLASS_INTEGER, MPI_TYPECLASS_REAL,
                                                 MPI_TYPECLASS_COMPLEX};
inline constexpr std::array<int, 16> combiners{
    MPI_COMBINER_NAMED,    MPI_COMBINER_DUP,           MPI_COMBINER_CONTIGUOUS,
    MPI_COMBINER_VECTOR,   MPI_COMBINER_HVECTOR,       MPI_COMBINER_INDEXED,
    MPI_COMBINER_HINDEXED, MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK,
    MPI_COMBINER_STRUCT,   MPI_COMBINER_SUBARRAY,      MPI_COMBINER_DARRAY,
    MPI_COMBINER_F90_REAL, MPI_COMBINER_F90_COMPLEX,   MPI_COMBINER_F90_INTEGER,
    MPI_COMBINER_RESIZED};

template <class Enum>
Enum choice_of(int value, std::span<const int> choices, const char* name, const char* prefix) {
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    fail(ErrorClass::arg, "{} {} is none of the {} constants", name, value, prefix);
  }
  return static_cast<Enum>(found - choices.begin());
}

inline Order order_of(int order) { return choice_of<Order>(order, orders, "order", "MPI_ORDER_"); }

inline std::optional<Count> unless(int value, int left_out) {
  return value == left_out ? std::nullopt : std::optional<Count>(value);
}

inline weft::Numbers lengths_of(const auto* lengths, Count count) {
  return array_of(lengths, count, "array_of_blocklengths");
}

inline weft::Numbers displacements_of(const auto* displacements, Count count) {
  return array_of(displacements, count, "array_of_displacements");
}

inline MPI_Datatype publish_type(TypeRef type) {
  return publish(make_ref<Datatype>(std::move(type)));
}

// Constructors

inline void type_contiguous(Form form, Count count, const Datatype& old, MPI_Datatype& newtype) {
  newtype = publish_type(make_contiguous(count, old.type(), form));
}

inline void type_vector(Form form, Count count, Count length, Count stride, const Datatype& old,
                        MPI_Datatype& newtype) {
  newtype = publish_type(make_vector(count, length, stride, old.type(), form));
}

inline void type_create_hvector(Form form, Count count, Count length, Count stride,
                                const Datatype& old, MPI_Datatype& newtype) {
  newtype = publish_type(make_hvector(count, length, stride, old.type(), form));
}

inline void type_indexed(Form form, Count count, const auto* lengths, const auto* displacements,
                         const Datatype& old, MPI_Datatype& newtype) {
  newtype = publish_type(make_indexed(lengths_of(lengths, count),
                                      displacements_of(displacements, count), old.type(), form));
}

inline void type_create_hindexed(Form form, Count count, const auto* lengths,
                                 const auto* displacements, const Datatype& old,
                                 MPI_Datatype& newtype) {
  newtype = publish_type(make_hindexed(lengths_of(lengths, count),
                                       displacements_of(displacements, count), old.type(), form));
}

inline void type_create_indexed_block(Form form, Count count, Count length,
                                      const auto* displacements, const Datatype& old,
                                      MPI_Datatype& newtype) {
  newtype = publish_type(
      make_indexed_block(length, displacements_of(displacements, count), old.type(), form));
}

inline void type_create_hindexed_block(Form form, Count count, Count length,
                                       const auto* displacements, const Datatype& old,
                                       MPI_Datatype& newtype) {
  newtype = publish_type(
      make_hindexed_block(length, displacements_of(displacements, count), old.type(), form));
}

inline void type_create_struct(Form form, Count count, const auto* lengths,
                               const auto* displacements, const MPI_Datatype* datatypes,
                               MPI_Datatype& newtype) {
  const auto members = array_of(datatypes, count, "array_of_types");
  boost::container::small_vector<const Type*, 64> types(members.size(),
                                                        boost::container::default_init);
  std::ranges::transform(members, types.data(),
                         [](MPI_Datatype member) { return &object_of<Datatype>(member).type(); });
  newtype =
      publish_type(make_struct(lengths_of(lengths, count), displacements_of(displacements, count),
                               {types.data(), types.size()}, form));
}

inline void type_create_subarray(Form form, int ndims, const auto* sizes, const auto* subsizes,
                                 const auto* starts, int order, const Datatype& old,
                                 MPI_Datatype& newtype) {
  newtype = publish_type(make_subarray(
      array_of(sizes, ndims, "array_of_sizes"), array_of(subsizes, ndims, "array_of_subsizes"),
      array_of(starts, ndims, "array_of_starts"), order_of(order), old.type(), form));
}

inline void type_create_darray(Form form, int size, int rank, int ndims, const auto* gsizes,
                               const int* distribs, const int* dargs, const int* psizes, int order,
                               const Datatype& old, MPI_Datatype& newtype) {
  boost::container::small_vector<Spread, 4> dimensions;
  for (const Count gsize : array_of(gsizes, ndims, "array_of_gsizes")) {
    const std::size_t i = dimensions.size();
    const int distribution = required(distribs, "array_of_distribs")[i];
    dimensions.push_back(
        {gsize,
         choice_of<Distribution>(distribution, distributions, "distribution", "MPI_DISTRIBUTE_"),
         unless(required(dargs, "array_of_dargs")[i], MPI_DISTRIBUTE_DFLT_DARG),
         required(psizes, "array_of_psizes")[i]});
  }
  newtype = publish_type(make_darray(size, rank, {dimensions.data(), dimensions.size()},
                                     order_of(order), old.type(), form));
}

inline void type_create_resized(Form form, const Datatype& old, Count lb, Count extent,
                                MPI_Datatype& newtype) {
  newtype = publish_type(make_resized(old.type(), lb, extent, form));
}

inline void type_create_f90_real(int p, int r, MPI_Datatype& newtype) {
  newtype = publish(datatype_of(fortran_real(unless(p, MPI_UNDEFINED), unless(r, MPI_UNDEFINED))));
}

inline void type_create_f90_complex(int p, int r, MPI_Datatype& newtype) {
  newtype =
      publish(datatype_of(fortran_complex(unless(p, MPI_UNDEFINED), unless(r, MPI_UNDEFINED))));
}

inline void type_create_f90_integer(int r, MPI_Datatype& newtype) {
  if (r == MPI_UNDEFINED) fail(ErrorClass::arg, "the range of an integer may not be MPI_UNDEFINED");
  newtype = publish(datatype_of(fortran_integer(r)));
}

inline void type_match_size(int typeclass, int size, MPI_Datatype& datatype) {
  const auto chosen = choice_of<TypeClass>(typeclass, type_classes, "typeclass", "MPI_TYPECLASS_");
  datatype = handle_of(datatype_of(match_size(chosen, size)));
}

inline void type_get_value_index(const Datatype& value, const Datatype& index, MPI_Datatype& pair) {
  const auto basic = pair_of(value.type(), index.type());
  pair = basic ? handle_of(datatype_of(*basic)) : MPI_DATATYPE_NULL;
}

// Lifetime and names

inline void type_commit(MPI_Datatype& datatype) { object_of<Datatype>(datatype).commit(); }

inline void type_dup(Datatype& old, MPI_Datatype& newtype) {
  newtype = MPI_DATATYPE_NULL;
  newtype = publish(old.duplicate());
}

inline void type_free(MPI_Datatype& datatype) {
  object_of<Datatype>(datatype).free();
  datatype = MPI_DATATYPE_NULL;
}

inline void type_set_name(Datatype& datatype, std::string_view name) {
  set_object_name(datatype, name);
}

inline void type_get_name(MPI_Datatype datatype, char* name, int& length) {
  length = write_object_name<Datatype>(name, datatype, MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL");
}

// Queries

inline void type_size(const Datatype& datatype, auto& size) {
  store_or_undefined(size, datatype.type().size());
}

inline void type_get_extent(const Datatype& datatype, auto& lb, auto& extent) {
  lb = datatype.type().lb();
  extent = datatype.type().extent();
}

inline void type_get_true_extent(const Datatype& datatype, auto& lb, auto& extent) {
  lb = datatype.type().true_lb();
  extent = datatype.type().true_extent();
}

inline void get_address(const void* location, MPI_Aint& address) {
  address = reinterpret_cast<MPI_Aint>(location);
}

// Other names, and the calls that MPI 3 removed

inline void type_size_x(const Datatype& datatype, MPI_Count& size) { type_size(datatype, size); }

inline void type_get_extent_x(const Datatype& datatype, MPI_Count& lb, MPI_Count& extent) {
  type_get_extent(datatype, lb, extent);
}

inline void type_get_true_extent_x(const Datatype& datatype, MPI_Count& lb, MPI_Count& extent) {
  type_get_true_extent(datatype, lb, extent);
}

inline void address(const void* location, MPI_Aint& address) { get_address(location, address); }
inline void type_lb(const Datatype& datatype, MPI_Aint& lb) { lb = datatype.type().lb(); }
inline void type_ub(const Datatype& datatype, MPI_Aint& ub) { ub = datatype.type().ub(); }
inline void type_extent(const Datatype& datatype, MPI_Aint& extent) {
  extent = datatype.type().extent();
}

inline void type_hvector(Count count, Count length, Count stride, const Datatype& old,
                         MPI_Datatype& newtype) {
  type_create_hvector(Form::plain, count, length, stride, old, newtype);
}

inline void type_hindexed(Count count, const int* lengths, const MPI_Aint* displacements,
                          const Datatype& old, MPI_Datatype& newtype) {
  type_create_hindexed(Form::plain, count, lengths, displacements, old, newtype);
}

inline void type_struct(Count count, const int* lengths, const MPI_Aint* displacements,
                        const MPI_Datatype* datatypes, MPI_Datatype& newtype) {
  type_create_struct(Form::plain, count, lengths, displacements, datatypes, newtype);
}

// Decoding

// The arrays into which a constructor's numbers are sorted.
enum class Slot : std::uint8_t { integer, address, large_count };

inline Slot slot_of(Argument::Role role, Form form) {
  if (role != Argument::Role::count && role != Argument::Role::address) return Slot::integer;
  if (form == Form::large) return Slot::large_count;
  return role == Argument::Role::address ? Slot::address : Slot::integer;
}

inline Count numbers_in(const Recipe& recipe, Slot slot) {
  Count numbers = 0;
  for (const Argument& argument : recipe.arguments) {
    if (slot_of(argument.role, recipe.form) == slot) numbers += std::ssize(argument.values);
  }
  return numbers;
}

inline Count as_passed(Argument::Role role, Count value) {
  if (role == Argument::Role::order) return orders[value];
  if (role == Argument::Role::distribution) return distributions[value];
  if (value != Argument::left_out) return value;
  if (role == Argument::Role::block_size) return MPI_DISTRIBUTE_DFLT_DARG;
  return role == Argument::Role::integer ? MPI_UNDEFINED : value;
}

template <class Number>
void write_numbers(const Recipe& recipe, Slot slot, Number* out) {
  for (const Argument& argument : recipe.arguments) {
    if (slot_of(argument.role, recipe.form) != slot) continue;
    for (const Count value : argument.values) {
      *out++ = static_cast<Number>(as_passed(argument.role, value));
    }
  }
}

inline void check_room(const void* array, Count room, Count needed, const char* what) {
  if (needed == 0) return;
  if (room < needed)
    fail(ErrorClass::arg, "max_{} is {}, but the datatype has {}", what, room, needed);
  if (array == nullptr) fail(ErrorClass::arg, "array_of_{} is a null pointer", what);
}

inline const Datatype& plainly_made(const Datatype& datatype) {
  if (datatype.type().recipe().form == Form::large) {
    fail(ErrorClass::type,
         "a large-count constructor made the datatype, so only the large-count form of this call "
         "decodes it");
  }
  return datatype;
}

inline void type_get_envelope_c(const Datatype& datatype, auto& integers, auto& addresses,
                                auto& large_counts, auto& datatypes, int& combiner) {
  const Recipe& recipe = datatype.type().recipe();
  store_exactly(integers, numbers_in(recipe, Slot::integer), "num_integers");
  store_exactly(addresses, numbers_in(recipe, Slot::address), "num_addresses");
  store_exactly(large_counts, numbers_in(recipe, Slot::large_count), "num_large_counts");
  store_exactly(datatypes, std::ssize(recipe.types), "num_datatypes");
  combiner = combiners[static_cast<std::size_t>(recipe.combiner)];
}

inline void type_get_envelope(const Datatype& datatype, int& integers, int& addresses,
                              int& datatypes, int& combiner) {
  int large_counts = 0;
  type_get_envelope_c(plainly_made(datatype), integers, addresses, large_counts, datatypes,
                      combiner);
}

inline void type_get_contents_c(const Datatype& datatype, Count max_integers, Count max_addresses,
                                Count max_large_counts, Count max_datatypes, int* integers,
                                MPI_Aint* addresses, MPI_Count* large_counts,
                                MPI_Datatype* datatypes) {
  const Recipe& recipe = datatype.type().recipe();
  if (const auto basic = datatype.type().name()) {
    fail(ErrorClass::type, "{} is predefined and has no contents", info_of(*basic).name);
  }
  check_room(integers, max_integers, numbers_in(recipe, Slot::integer), "integers");
  check_room(addresses, max_addresses, numbers_in(recipe, Slot::address), "addresses");
  check_room(large_counts, max_large_counts, numbers_in(recipe, Slot::large_count), "large_counts");
  check_room(datatypes, max_datatypes, std::ssize(recipe.types), "datatypes");
  write_numbers(recipe, Slot::integer, integers);
  write_numbers(recipe, Slot::address, addresses);
  write_numbers(recipe, Slot::large_count, large_counts);
  for (const Type* type : recipe.types) *datatypes++ = publish(datatype_of(*type));
}

inline void type_get_contents(const Datatype& datatype, Count max_integers, Count max_addresses,
                              Count max_datatypes, int* integers, MPI_Aint* addresses,
                              MPI_Datatype* datatypes) {
  type_get_contents_c(plainly_made(datatype), max_integers, max_addresses, 0, max_datatypes,
                      integers, addresses, nullptr, datatypes);
}

// Packing

// Where `bytes` more bytes lie in a buffer of packed data.
inline std::byte* packed_place(const void* buffer, Count size, Count position, Count bytes) {
  if (position < 0 || position > size) {
    fail(ErrorClass::arg, "position {} is outside the packed buffer of {} bytes", position, size);
  }
  if (bytes > size - position) {
    fail(ErrorClass::truncate,
         "{} bytes at position {} pass the end of the packed buffer of {} bytes", bytes, position,
         size);
  }
  check_buffer(buffer, bytes, predefined(Basic::packed));
  return displace(buffer, position);
}

template <class Position>
void pack(const void* inbuf, Count incount, const Datatype& datatype, void* outbuf, Count outsize,
          Position& position, const Comm& /*comm*/) {
  const Data data = data_of(inbuf, incount, datatype);
  data.read(0, packed_place(outbuf, outsize, position, data.bytes), data.bytes);
  position += static_cast<Position>(data.bytes);
}

template <class Position>
void unpack(const void* inbuf, Count insize, Position& position, void* outbuf, Count outcount,
            const Datatype& datatype, const Comm& /*comm*/) {
  const Data data = data_of(outbuf, outcount, datatype);
  data.write(0, packed_place(inbuf, insize, position, data.bytes), data.bytes);
  position += static_cast<Position>(data.bytes);
}

inline void pack_size(Count incount, const Datatype& datatype, const Comm& /*comm*/, auto& size) {
  store_or_undefined(size, packed_size(incount, datatype.type()));
}

inline void pack_external_size(std::string_view datarep, Count incount, const Datatype& datatype,
                               auto& size) {
  if (datarep != "external32") {
    fail(ErrorClass::unsupported_datarep, R"(the data representation is "{}", not "external32")",
         datarep);
  }
  size = external_size(incount, datatype.type());
}

inline void pack_external(std::string_view datarep, const void* inbuf, Count incount,
                          const Datatype& datatype, void* outbuf, Count outsize, auto& position) {
  Count bytes = 0;
  pack_external_size(datarep, incount, datatype, bytes);
  check_buffer(inbuf, incount, committed_type(datatype));
  weft::pack_external(inbuf, incount, datatype.type(),
                      packed_place(outbuf, outsize, position, bytes));
  position += bytes;
}

inline void unpack_external(std::string_view datarep, const void* inbuf, Count insize,
                            auto& position, void* outbuf, Count outcount,
                            const Datatype& datatype) {
  Count bytes = 0;
  pack_external_size(datarep, outcount, datatype, bytes);
  check_buffer(outbuf, outcount, committed_type(datatype));
  weft::unpack_external(packed_place(inbuf, insize, position, bytes), outbuf, outcount,
                        datatype.type());
  position += bytes;
}

// Reduction operations

template <class Length>
void op_create(Reduction<Length>* function, int commute, MPI_Op& op) {
  op = publish<Op>(make_ref<ProgramOp>(function, commute != 0));
}

// A reduction in another language, which `proxy` calls.
inline void create_proxied_op(void* proxy, void* function, Count largest_length, int commute,
                              MPI_Op& op) {
  const auto call = [](UserFunction both, const void* in, void* inout, Count count,
                       Datatype& datatype) {
    const Lent lent(datatype);
    call_program<void(void*, const void*, void*, MPI_Count, MPI_Datatype)>(
        both, both.state(), in, inout, count, handle_of(datatype));
  };
  op = publish(make_ref<Op>(Op::Function(call, UserFunction(proxy, required(function, "user_fn"))),
                            commute != 0, largest_length));
}

inline void op_free(MPI_Op& op) {
  if (const auto builtin = object_of<Op>(op).builtin()) {
    fail(ErrorClass::op, "{} is predefined and cannot be freed", name_of(*builtin));
  }
  release<Op>(op);
}

inline void op_commutative(const Op& op, int& commute) {
  commute = static_cast<int>(op.commutative());
}

inline void reduce_local(const void* inbuf, void* inoutbuf, Count count, const Datatype& datatype,
                         const Op& op) {
  const Count bytes = data_of(inbuf, count, datatype).bytes;
  check_buffer(inoutbuf, count, datatype.type());
  check_reduction(op, datatype);
  if (inbuf == inoutbuf && bytes > 0) {
    fail(ErrorClass::buffer, "inbuf and inoutbuf are the same buffer, {}", inbuf);
  }
  op.apply(inbuf, inoutbuf, count, datatype);
}

}  // namespace weft::bindings

#include <datatypes.inc>
