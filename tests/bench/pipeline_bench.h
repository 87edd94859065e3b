#pragma once

#include "tests/bench/clip.h"

// These go through a Pipeline on one thread, as `encode` and the library do.
namespace mjpegd::bench {

void race_changes(const Clip& clip);
void race_reshapings(const Clip& clip);
void race_over_time(const Clip& clip);

}  // namespace mjpegd::bench
