#pragma once

#include <memory>
#include <string_view>

#include "core/runtime/launchers/launcher.hpp"

// The clients that `connect_to_launcher` chooses from, and what they share.
namespace weft {

class StoreClient;

// Empty if another live process has joined as this rank, and so must have started this one.
std::unique_ptr<Launcher> connect_to_weftrun(std::string_view ticket);

std::unique_ptr<StoreClient> make_pmi_client(int socket);
std::unique_ptr<StoreClient> make_pmix_client();

// Keeps the programs that this process starts from joining a PMI-1 or PMIx job.
void hide_other_launchers();

// An exit status has eight bits, yet an error must never read as success.
constexpr int exit_status_for(int code) {
  return code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
}

// Flushes what the program has printed, so that it precedes the reason for an abort.
void flush_output();

}  // namespace weft
