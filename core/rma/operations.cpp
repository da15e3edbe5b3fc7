
#include "core/rma/client.hpp"
#include "core/rma/win.hpp"

namespace weft {

namespace {

// Returns `to`, cut to the size of `from`.
Data fit(const Data& from, Data to, const char* from_name, const char* to_name) {
  if (from.bytes > to.bytes) {
    fail(ErrorClass::truncate, "the {}'s {} bytes do not fit the {}'s {}", from_name, from.bytes,
         to_name, to.bytes);
  }
  to.bytes = from.bytes;
  return to;
}

Builtin checked_op(const Op& op, const Type& type) {
  const std::optional<Builtin> builtin = op.builtin();
  if (!builtin) fail(ErrorClass::op, "one-sided calls take only predefined operations");
  if (!can_reduce(*builtin, type)) {
    fail(ErrorClass::op, "{} is not defined for {}", name_of(*builtin),
         type.basic() ? info_of(*type.basic()).name : "a datatype that mixes predefined types");
  }
  return *builtin;
}

// The standard asks for one predefined type on all sides. Programs mix types that are stored alike,
// such as MPI_LONG and MPI_UINT64_T, and move anything as bytes.
void check_alike(Builtin op, const rma::Operand& operand, const Type& target) {
  if (is_one_sided(op) || operand.data.bytes == 0 || target.size() == 0) return;
  const std::optional<Basic> own = operand.type->basic();
  if (own == target.basic()) return;
  const auto storage = [](const BasicInfo& info) {
    const Family family = info_of(info.value).family;
    return std::pair(info.size,
                     family == Family::unsigned_integer ? Family::signed_integer : family);
  };
  const BasicInfo& wanted = info_of(target.basic().value_or(Basic::byte));
  if (!own || storage(info_of(*own)) != storage(wanted)) {
    fail(ErrorClass::type, "the target's data is {}, and the origin's is {}", wanted.name,
         own ? info_of(*own).name : "mixed");
  }
}

const BasicInfo& single_value(const Type& type) {
  const std::optional<Basic> basic = type.basic();
  if (!basic || (!type.name() && !type.recipe().types.empty())) {
    fail(ErrorClass::type, "this call takes only predefined datatypes");
  }
  return info_of(*basic);
}

}  // namespace

void Win::fail_closed(int rank) const {
  if (epoch_ == Epoch::none) {
    fail(ErrorClass::rma_sync, "the access to rank {} is outside any epoch", rank);
  }
  fail(ErrorClass::rma_sync, "rank {} is not {}", rank,
       epoch_ == Epoch::start ? "in the group that MPI_Win_start was given" : "locked");
}

void Win::fail_range(const rma::Place& place) const {
  if (place.displacement < 0) {
    fail(ErrorClass::disp, "target_disp {} is negative", place.displacement);
  }
  const Target& target = targets_[place.rank];
  const auto [offset, length] = footprint(place.count, place.type);
  fail(ErrorClass::rma_range,
       "an access that spans {} bytes from byte {} x {} + {} lies outside rank {}'s window of {} "
       "bytes",
       length, place.displacement, target.unit, offset, place.rank, target.size);
}

void Win::check_layout(const rma::Place& place, Count offset) const {
  const Footprint touched = footprint(place.count, place.type);
  Count first = 0;
  if (__builtin_add_overflow(offset, touched.offset, &first) || first < 0 ||
      touched.length > targets_[place.rank].size - first) {
    fail_range(place);
  }
}

void Win::transfer(bool outward, const Data& origin, Data target, int rank,
                   rma::Completion* completion) {
  if (outward) target = fit(origin, target, "origin", "target");
  const Data own = outward ? origin : fit(target, origin, "target", "origin");
  if (target.bytes == 0) return;
  if (!targets_[rank].near) return client_->transfer(outward, rank, own, target, completion);
  outward ? copy(own, target, target.bytes) : copy(target, own, target.bytes);
}

void Win::put(const Data& origin, const rma::Place& place, rma::Completion* completion) {
  if (place.rank != proc_null) transfer(true, origin, locate(place), place.rank, completion);
}

void Win::get(const Data& origin, const rma::Place& place, rma::Completion* completion) {
  if (place.rank != proc_null) transfer(false, origin, locate(place), place.rank, completion);
}

void Win::accumulate(const Op& op, const rma::Operand& origin, const rma::Operand& result,
                     const rma::Place& place, rma::Completion* completion) {
  const rma::Update update{checked_op(op, place.type), place.type.basic().value_or(Basic::byte)};
  if (place.rank == proc_null) return;
  check_alike(update.op, origin, place.type);
  const Data whole = locate(place);
  const Data operand = update.op == Builtin::no_op ? Data{} : origin.data;
  const Data changed = fit(operand, whole, "origin", "target");
  const Data old = result.type != nullptr ? fit(whole, result.data, "target", "result") : Data{};
  const Data& target = result.type != nullptr ? whole : changed;
  if (target.bytes == 0) return;
  if (operand.bytes % info_of(update.item).size != 0) {
    fail(ErrorClass::type, "the origin's {} bytes are no whole number of {}", operand.bytes,
         info_of(update.item).name);
  }

  if (!targets_[place.rank].near) {
    return client_->update(place.rank, update, operand, old, target, completion);
  }
  const rma::Latched guard(targets_[place.rank].control->latch, comm_->team());
  rma::apply(update, operand, old, target);
}

void Win::fetch_and_op(const Op& op, const void* origin, void* result, const rma::Place& place) {
  const Type& type = place.type;
  single_value(type);
  // The result may be the origin's buffer.
  rma::Cell value;
  const Data operand = raw_bytes(value.data(), op.builtin() == Builtin::no_op ? 0 : type.size());
  if (place.rank != proc_null) copy(describe(origin, 1, type), operand, operand.bytes);
  accumulate(op, {operand, &type}, {describe(result, 1, type), &type}, place);
}

void Win::compare_and_swap(const void* value, const void* expected, void* result,
                           const rma::Place& place) {
  const BasicInfo& info = single_value(place.type);
  if (info.family > Family::byte && info.size > 1) {
    fail(ErrorClass::type, "{} is not an integer, logical or byte type", info.name);
  }
  if (place.rank == proc_null) return;
  const Data target = locate(place);
  if (!targets_[place.rank].near) return client_->swap(place.rank, value, expected, result, target);
  const rma::Latched guard(targets_[place.rank].control->latch, comm_->team());
  rma::compare_and_swap(value, expected, result, target.base, static_cast<std::size_t>(info.size));
}

}  // namespace weft
