#pragma once

#include <span>
#include <vector>

#include "encoder/j2k/packets.h"

namespace mjpegd::j2k {

/// How many of the lowest planes are not worth coding, since none of their passes would be kept in
/// `budget` bytes. Steps are such that a plane is worth about the same in every band.
int planes_to_skip(const Layout& layout, std::span<const Magnitudes> blocks, std::int64_t budget);

/// Whether the planes that were coded leave enough passes to choose from.
bool coded_enough(std::span<const CodedBlock> blocks, std::int64_t budget);

std::vector<Kept> keep_all(std::span<const CodedBlock> blocks);

/// Post-compression rate-distortion optimisation: the passes that gain most for their bytes, such
/// that the packets fit in `budget`. If empty ones don't fit, it keeps nothing.
std::vector<Kept> keep_best(const Layout& layout, std::span<const CodedBlock> blocks,
                            std::int64_t budget);

}  // namespace mjpegd::j2k
