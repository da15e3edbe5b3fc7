#pragma once

#include <algorithm>
#include <cstddef>

#include "abi/fortran/handles.hpp"

// mpi_f08 passes a buffer as a descriptor, which may stand for an array section with gaps. MPI sees
// such a section as if its elements were contiguous. abi/api/fortran/differences.api gives each
// buffer one of the four classes below.

namespace weft::fortran {

// As gfortran lays it out since version 8.
struct Descriptor {
  struct Dimension {
    std::ptrdiff_t stride;  // in spans
    std::ptrdiff_t lower;
    std::ptrdiff_t upper;

    std::ptrdiff_t extent() const { return upper - lower + 1; }
  };

  char* first;
  std::ptrdiff_t offset;
  std::ptrdiff_t element_size;
  int version;
  signed char rank;
  signed char type;
  short attribute;
  std::ptrdiff_t span;       // more than an element for a pointer to components
  Dimension dimensions[15];  // only `rank` of them are there

  // In bytes. Older compilers may leave the span 0.
  std::ptrdiff_t step(int dimension) const {
    return dimensions[dimension].stride * std::max(span, element_size);
  }
  bool is_scalar_or_row() const { return rank == 0 || (rank == 1 && step(0) == element_size); }
  bool contiguous() const { return is_scalar_or_row() || has_no_gaps(); }
  bool has_no_gaps() const;
};

// Only the address of its first element matters.
class Located {
 public:
  explicit Located(const Descriptor* array) : address_(array->first) {}
  void* address() const { return address_; }

 protected:
  void* address_;
};

// For a call that is done with its buffer when it returns.
class Copied : public Located {
 public:
  Copied(const Descriptor* array, bool written) : Located(array) {
    if (!array->contiguous()) [[unlikely]]
      copy_in(*array, written);
  }
  Copied(const Copied&) = delete;
  ~Copied() {
    if (copied_ != nullptr) [[unlikely]]
      finish();
  }

 private:
  void copy_in(const Descriptor& array, bool written);
  void finish();

  const Descriptor* copied_ = nullptr;
  bool written_ = false;
};

#define WEFT_CONTIGUOUS_REFUSAL                                                                   \
  "is an array section with gaps, which this call would use after it returns; pass a contiguous " \
  "array"

class Contiguous : public Located {
 public:
  explicit Contiguous(const Descriptor* array) : Located(array), refused_(!array->contiguous()) {}
  bool refused() const { return refused_; }

 private:
  bool refused_;
};

#define WEFT_DESCRIBED_REFUSAL                                                                   \
  "is an array section with gaps, so the count must fit it, and the datatype must have no gaps " \
  "and divide its elements"

// Points the call's `count` and `datatype` to one item of a type that has the section's gaps. An
// operation keeps a type that is freed while it runs.
class Described : public Located {
 public:
  template <class Length>
  Described(const Descriptor* array, Length*& count, void*& datatype) : Located(array) {
    if (array->contiguous() || *count <= 0) [[likely]]
      return;
    static Length one = 1;
    describe(*array, *count, handle<Datatype>(datatype));
    count = &one;
    datatype = &number_;
  }
  Described(const Described&) = delete;
  ~Described() {
    if (made_ != MPI_DATATYPE_NULL) [[unlikely]]
      PMPI_Type_free(&made_);
  }

  bool refused() const { return refused_; }

 private:
  void describe(const Descriptor& array, MPI_Count count, MPI_Datatype item);

  MPI_Datatype made_ = MPI_DATATYPE_NULL;
  int number_ = 0;
  bool refused_ = false;
};

}  // namespace weft::fortran
