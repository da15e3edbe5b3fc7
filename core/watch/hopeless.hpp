#pragma once

#include "core/p2p/request/needs.hpp"

namespace weft {

class Engine;
class Finishers;

// Fails a wait for messages whose possible senders have all finished, and asks those of them that
// might have. `alone` says that no other thread could call MPI.
void end_if_hopeless(Engine& engine, Finishers& finishers, const Needs& needs, bool alone);

}  // namespace weft
