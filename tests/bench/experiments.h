#pragma once

#include "tests/bench/clip.h"

namespace mjpegd::bench {

/// Textbook DCTs, scalar and vector, beside ours.
void race_dcts(const Clip& clip);

/// Entropy coding on one thread that follows the workers, against on the workers themselves.
void race_entropy_placement(const Clip& clip, int threads);

/// Each instruction set's JPEG decoder, beside libjpeg-turbo's.
void race_decoders(const Clip& clip);

void race_ffts(const Clip& clip);
void time_filter_bank(const Clip& clip);

/// JPEG 2000's wavelets, with their steps merged and not.
void race_liftings(const Clip& clip);

}  // namespace mjpegd::bench
