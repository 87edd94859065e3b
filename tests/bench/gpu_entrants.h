#pragma once

#include <optional>
#include <thread>

#include "tests/bench/clip.h"

namespace mjpegd::bench {

/// Has `threads` threads each call `encode(thread)` for a number of frames.
template <class Encode>
Entrant on_threads(std::string name, int threads, Encode encode) {
  return {std::move(name), [=] {
            constexpr int kFramesEach = 100;
            std::vector<std::jthread> running;
            running.reserve(threads);
            for (int thread = 0; thread < threads; ++thread) {
              running.emplace_back([&, thread] {
                for (int i = 0; i < kFramesEach; ++i) encode(thread);
              });
            }
            return threads * kFramesEach;
          }};
}

/// nvJPEG from pixels on the card to a JPEG in host memory, with a thread for each stream. Nothing
/// if this was built without it.
std::optional<Entrant> nvjpeg(const Clip& clip, int streams);

/// Textbook DCTs beside ours, with a thread for each block.
void race_gpu_dcts(const Frame& frame);

/// The device transforms and one host thread codes the coefficients.
Entrant entropy_on_host(const std::shared_ptr<const Frame>& frame);

}  // namespace mjpegd::bench
