#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "datatypes/numbers.hpp"
#include "datatypes/type.hpp"

// MPI's datatype constructors. Each checks its arguments and throws a TypeError. Arrays that MPI
// gives one length must have that one length.
namespace weft {

TypeRef make_dup(const Type& old);
TypeRef make_contiguous(Count count, const Type& old, Form form = Form::plain);
TypeRef make_vector(Count count, Count length, Count stride, const Type& old,
                    Form form = Form::plain);
TypeRef make_hvector(Count count, Count length, Count stride, const Type& old,
                     Form form = Form::plain);
TypeRef make_indexed(Numbers lengths, Numbers displacements, const Type& old,
                     Form form = Form::plain);
TypeRef make_hindexed(Numbers lengths, Numbers displacements, const Type& old,
                      Form form = Form::plain);
TypeRef make_indexed_block(Count length, Numbers displacements, const Type& old,
                           Form form = Form::plain);
TypeRef make_hindexed_block(Count length, Numbers displacements, const Type& old,
                            Form form = Form::plain);
TypeRef make_struct(Numbers lengths, Numbers displacements, std::span<const Type* const> types,
                    Form form = Form::plain);
TypeRef make_resized(const Type& old, Count lb, Count extent, Form form = Form::plain);

enum class Order : std::uint8_t { c, fortran };
enum class Distribution : std::uint8_t { block, cyclic, none };

// One dimension of a distributed array.
struct Spread {
  Count size;
  Distribution distribution;
  std::optional<Count> block_size;  // empty for the default
  Count processes;
};

TypeRef make_subarray(Numbers sizes, Numbers subsizes, Numbers starts, Order order, const Type& old,
                      Form form = Form::plain);
TypeRef make_darray(Count processes, Count rank, std::span<const Spread> dimensions, Order order,
                    const Type& old, Form form = Form::plain);

// The types of Fortran's selected kinds, as gfortran chooses them; an empty argument is one that
// was left out. Equal arguments give the same object, which lives until the process ends.
const Type& fortran_real(std::optional<Count> precision, std::optional<Count> range);
const Type& fortran_complex(std::optional<Count> precision, std::optional<Count> range);
const Type& fortran_integer(Count range);
bool is_fortran_kind(const Type& type);

enum class TypeClass : std::uint8_t { integer, real, complex };

// The Fortran type of this class and size.
Basic match_size(TypeClass type_class, Count size);
// The predefined pair of these members, if there is one.
std::optional<Basic> pair_of(const Type& value, const Type& index);

}  // namespace weft
