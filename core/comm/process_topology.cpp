#include "core/comm/process_topology.hpp"

#include <cstdint>
#include <utility>

#include "core/base/error.hpp"
#include "core/p2p/match/envelope.hpp"

namespace weft {
namespace {

// `proc_null` past the edge of an axis that is not periodic.
int wrap(const Grid::Axis& axis, std::int64_t coordinate) {
  if (coordinate >= 0 && coordinate < axis.length) return static_cast<int>(coordinate);
  if (!axis.periodic) return proc_null;
  return static_cast<int>((coordinate % axis.length + axis.length) % axis.length);
}

}  // namespace

Grid::Grid(std::vector<Axis> axes, int processes) : axes_(std::move(axes)) {
  for (const Axis& axis : axes_) {
    if (axis.length < 1) fail(ErrorClass::dims, "a dimension has the length {}", axis.length);
    if (axis.length > processes / size_) {
      fail(ErrorClass::arg, "the grid has at least {} points, and the communicator {} processes",
           std::int64_t{size_} * axis.length, processes);
    }
    size_ *= axis.length;
  }
}

std::vector<int> Grid::coordinates_of(int rank) const {
  if (rank < 0 || rank >= size_) {
    fail(ErrorClass::rank, "rank {} is not on a grid of {} points", rank, size_);
  }
  std::vector<int> coordinates(axes_.size());
  for (std::size_t axis = axes_.size(); axis-- > 0;) {
    coordinates[axis] = rank % axes_[axis].length;
    rank /= axes_[axis].length;
  }
  return coordinates;
}

int Grid::rank_at(std::span<const int> coordinates) const {
  int rank = 0;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const int coordinate = wrap(axes_[axis], coordinates[axis]);
    if (coordinate == proc_null) {
      fail(ErrorClass::arg, "coordinate {} is outside dimension {}, of length {} and not periodic",
           coordinates[axis], axis, axes_[axis].length);
    }
    rank = rank * axes_[axis].length + coordinate;
  }
  return rank;
}

Grid::Shift Grid::shift(int rank, int axis, int distance) const {
  if (axis < 0 || axis >= std::ssize(axes_)) {
    fail(ErrorClass::arg, "direction {} is not one of the grid's {} dimensions", axis,
         axes_.size());
  }
  int stride = 1;
  for (std::size_t later = axis + 1; later < axes_.size(); ++later) stride *= axes_[later].length;
  const int here = rank / stride % axes_[axis].length;
  const auto moved_by = [&](std::int64_t steps) {
    const int there = wrap(axes_[axis], here + steps);
    return there == proc_null ? proc_null : rank + (there - here) * stride;
  };
  return {moved_by(-std::int64_t{distance}), moved_by(distance)};
}

Graph::Graph(std::span<const int> ends, const int* edges, int processes) {
  if (std::ssize(ends) > processes) {
    fail(ErrorClass::arg, "the graph has {} nodes, and the communicator {} processes", ends.size(),
         processes);
  }
  int count = 0;
  for (const int end : ends) {
    if (end < count) fail(ErrorClass::arg, "the graph's index falls from {} to {}", count, end);
    count = end;
  }
  if (count > 0 && edges == nullptr) fail(ErrorClass::arg, "the array of {} edges is null", count);
  ends_.assign(ends.begin(), ends.end());
  edges_.assign(edges, edges + count);
  for (const int node : edges_) {
    if (node < 0 || node >= size()) {
      fail(ErrorClass::arg, "an edge leads to node {} of a graph with {} nodes", node, size());
    }
  }
}

std::span<const int> Graph::neighbours_of(int rank) const {
  if (rank < 0 || rank >= size()) {
    fail(ErrorClass::rank, "rank {} is not in a graph of {} nodes", rank, size());
  }
  return {edges_.begin() + (rank == 0 ? 0 : ends_[rank - 1]), edges_.begin() + ends_[rank]};
}

ProcessTopology::ProcessTopology(Grid grid, int rank) : shape(std::move(grid)) {
  const Grid& own = std::get<Grid>(shape);
  for (int axis = 0; axis < std::ssize(own.axes()); ++axis) {
    const auto [below, above] = own.shift(rank, axis, 1);
    neighbours.sources.insert(neighbours.sources.end(), {below, above});
  }
  neighbours.destinations = neighbours.sources;
  neighbours.cartesian = true;
}

ProcessTopology::ProcessTopology(Graph graph, int rank) : shape(std::move(graph)) {
  const auto adjacent = std::get<Graph>(shape).neighbours_of(rank);
  neighbours.sources.assign(adjacent.begin(), adjacent.end());
  neighbours.destinations = neighbours.sources;
}

ProcessTopology::ProcessTopology(DistributedGraph graph, Neighbours adjacent)
    : shape(std::move(graph)), neighbours(std::move(adjacent)) {}

}  // namespace weft
