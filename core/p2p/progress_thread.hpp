#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "datatypes/counted.hpp"

namespace weft {

class Engine;

// Makes progress while the program computes. As long as the program's own threads keep waiting or
// polling, it only looks at a counter now and then, and takes neither the lock nor their messages.
class ProgressThread final : public Counted {
 public:
  // The process's one thread, which runs until its last reference goes. Turns the engine lock on.
  static Ref<Counted> share(Engine& engine);
  // Ends the thread though references are left, as they are if a program never frees a window.
  static void dismiss();
  static bool is_running();

  ~ProgressThread() override { stop(); }

 private:
  explicit ProgressThread(Engine& engine);

  void run();
  // False if the thread is to stop.
  bool nap();
  void stop();

  Engine& engine_;
  std::mutex mutex_;
  std::condition_variable bell_;
  bool stopping_ = false;  // written under both the engine lock and the mutex
  std::thread thread_;
};

}  // namespace weft
