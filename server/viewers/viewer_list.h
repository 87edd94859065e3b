#pragma once

#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "encoder/base/result.h"
#include "server/stream/rate_meter.h"

namespace mjpegd {

/// Who watches video on this node, for ustreamer's /state. Thread-safe.
class ViewerList {
 public:
  struct Entry {
    std::string stream;
    std::string key;  ///< What the viewer calls itself.
    bool extra_headers = false;
    bool advance_headers = false;
    bool dual_final_frames = false;
    std::string id;                ///< The list chooses it.
    double frames_per_second = 0;  ///< Only viewers_of() sets it.
  };

  /// A viewer's place in the list, for as long as this lives.
  class Listing : NoCopy {
   public:
    Listing(ViewerList& list, Entry entry);
    ~Listing();

    void count_frame(RateMeter::Clock::time_point now);
    [[nodiscard]] double frames_per_second() const;
    [[nodiscard]] const Entry& entry() const { return entry_; }

   private:
    ViewerList& list_;
    Entry entry_;
    std::list<const Listing*>::iterator registration_;
    mutable std::mutex mutex_;
    RateMeter frames_;
  };

  [[nodiscard]] std::vector<Entry> viewers_of(const std::string& stream) const;

 private:
  mutable std::mutex mutex_;
  std::list<const Listing*> listings_;
  /// It begins with the time, so that a page never finds its old number after a restart.
  std::uint64_t next_id_ = std::chrono::system_clock::now().time_since_epoch().count();
};

}  // namespace mjpegd
