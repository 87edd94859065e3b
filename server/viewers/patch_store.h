#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "encoder/packet.h"

namespace mjpegd {

/// Keeps the JPEG that each viewer of patches got last, which is its base, and makes the patches.
/// Viewers with the same base share it, and share the patch to their next JPEG.
///
/// When memory is short, the budget frees the base that was sent longest ago, and its viewers get a
/// whole JPEG next. The store must outlive its bases. Thread-safe.
class PatchStore final : public Reclaimable {
 public:
  /// A JPEG keeps the patches that lead to it from this many older ones.
  static constexpr std::size_t kMostPatches = 4;

  class Base;

  /// What to send to a viewer, and the base that it has once that is sent.
  struct Step {
    Packet message;  ///< Its bytes are a patch or the whole picture.
    std::shared_ptr<Base> base;
  };

  /// The budget, unless it is null, counts the patches and may take bases back.
  static std::shared_ptr<PatchStore> make(const std::shared_ptr<MemoryBudget>& budget);
  explicit PatchStore(std::shared_ptr<MemoryBudget> budget);

  /// `from` is null for a viewer that has no JPEG yet. This reads the two JPEGs at most once and
  /// holds no lock meanwhile, so that a network thread may call it.
  Step step(const std::shared_ptr<Base>& from, Packet to, Clock::time_point now);

  /// Like an unread packet, a base is held for a viewer that may have stalled.
  [[nodiscard]] Kind kind() const override { return Kind::unread_packets; }
  [[nodiscard]] Holding holding() const override;
  void free_oldest() override;

 private:
  struct Held {
    std::span<const std::uint8_t> bytes;
    std::shared_ptr<const Buffer> buffer;
  };

  /// It is empty if the whole JPEG is better.
  Held make_patch(const Held& older, const Packet& newer);

  // These need the lock.
  std::shared_ptr<Base> base_for(const Packet& packet);
  void forget(Base& base);

  BufferPool patch_buffers_;
  mutable std::mutex mutex_;
  std::map<const std::uint8_t*, Base*> bases_;  ///< By the address of their bytes.
  std::uint64_t next_id_ = 0;
};

}  // namespace mjpegd
