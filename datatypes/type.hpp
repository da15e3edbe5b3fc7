#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "datatypes/basic.hpp"
#include "datatypes/count.hpp"
#include "datatypes/counted.hpp"
#include "datatypes/trailing.hpp"

namespace weft {

class Program;
class Type;
using TypeRef = Ref<const Type>;

enum class Combiner : std::uint8_t {
  named,
  dup,
  contiguous,
  vector,
  hvector,
  indexed,
  hindexed,
  indexed_block,
  hindexed_block,
  struct_,
  subarray,
  darray,
  f90_real,
  f90_complex,
  f90_integer,
  resized,
};

// Whether a type came from a constructor's large-count form, which changes how it is decoded.
enum class Form : std::uint8_t { plain, large };

// One scalar or array argument of a constructor.
struct Argument {
  enum class Role : std::uint8_t { integer, count, address, order, distribution, block_size };
  // Stands for a default block size, precision or range; no int has this value.
  static constexpr Count left_out = INT64_MIN;

  Role role;
  std::span<const Count> values;
};

// The call that made a type, with its arguments in the order of the call.
struct Recipe {
  Combiner combiner = Combiner::named;
  Form form = Form::plain;
  std::span<const Argument> arguments;
  std::span<const Type* const> types;  // the type that was made holds a reference to each
};

// An immutable type map. datatypes/constructors.hpp makes them. Recipes and parts nest as deep as
// the program likes, so nothing may follow them by recursion.
class Type final : public Counted, public WithTrailer<Type> {
 public:
  // So many copies of a type, one after the other in the signature.
  struct Part {
    Count copies;
    const Type* type;  // is predefined, or held by the recipe, directly or not
  };

  ~Type() override;

  Count size() const { return size_; }
  Count external_size() const { return external_size_; }
  Count lb() const { return lb_; }
  Count ub() const { return ub_; }
  Count extent() const { return ub_ - lb_; }
  Count true_lb() const { return true_lb_; }
  Count true_ub() const { return true_ub_; }
  Count true_extent() const { return true_ub_ - true_lb_; }

  // The data of any number of copies is one run of bytes, in order, from `true_lb`.
  bool contiguous() const { return contiguous_; }
  // The same holds for a single copy.
  bool single_run() const { return single_run_; }

  // The predefined type that all of the data has, if there is one. A pair counts as one type.
  std::optional<Basic> basic() const { return basic_; }
  // Whether there is one, and it is no pair.
  bool has_sole_scalar() const { return sole_scalar_; }
  // Which predefined type this is, if it is one.
  std::optional<Basic> name() const {
    return recipe_.combiner == Combiner::named ? basic_ : std::nullopt;
  }
  // The length of the signature, in which a pair counts twice.
  Count elements() const { return elements_; }
  // The signature in terms of other types; empty for a scalar and for a type without data. No
  // part is of a type that has only one part itself.
  std::span<const Part> parts() const { return parts_; }

  const Recipe& recipe() const { return recipe_; }
  const Program& program() const { return *program_; }

 private:
  friend class TypeBuilder;
  Type();

  void release_members(Type*& orphans);

  bool contiguous_ = true;
  bool single_run_ = true;
  std::optional<Basic> basic_;
  bool sole_scalar_ = false;
  Count size_ = 0;
  Count true_lb_ = 0;
  Count true_ub_ = 0;
  Count lb_ = 0;
  Count ub_ = 0;
  // A bound that was set explicitly overrides those of plain data in every enclosing type.
  bool lb_marked_ = false;
  bool ub_marked_ = false;
  int alignment_ = 1;
  Count elements_ = 0;
  Count external_size_ = 0;
  Ref<const Program> program_;
  std::span<Part> parts_;
  Recipe recipe_;
  Type* next_orphan_ = nullptr;
};

// These live until the process ends.
const Type& predefined(Basic basic);

}  // namespace weft
