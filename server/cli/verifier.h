#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "encoder/packet.h"
#include "encoder/settings.h"

namespace mjpegd {

/// Has libjpeg-turbo decode each JPEG, and measures it against its frame as converted to JFIF.
class Verifier {
 public:
  explicit Verifier(Sampling sampling);

  /// Fails if libjpeg-turbo refuses the packet, or so much as warns of it.
  Result<> check(const Frame& frame, const Packet& packet);

  /// PSNR for people.
  [[nodiscard]] std::string summary() const;

 private:
  struct Distortion {
    double squared_error = 0;
    double samples = 0;

    void operator+=(const Distortion& other);
    [[nodiscard]] double psnr() const;
  };

  Sampling sampling_;
  std::unique_ptr<void, int (*)(void*)> decoder_;
  std::array<std::vector<std::uint8_t>, 3> decoded_;
  std::array<Distortion, 3> components_;
  Distortion all_;
  double worst_psnr_;
  std::uint64_t frames_ = 0;
};

}  // namespace mjpegd
