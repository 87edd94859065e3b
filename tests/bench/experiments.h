#pragma once

#include "tests/bench/clip.h"

namespace mjpegd::bench {

/// Textbook DCTs, scalar and vector, beside ours.
void race_dcts(const Clip& clip);

/// Entropy coding on one thread that follows the workers, against on the workers themselves.
void race_entropy_placement(const Clip& clip, int threads);

}  // namespace mjpegd::bench
