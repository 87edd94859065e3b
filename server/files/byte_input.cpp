#include "server/files/byte_input.h"

#include <algorithm>
#include <vector>

#include "encoder/base/text.h"

namespace mjpegd {

Result<std::size_t> ByteInput::read(const ReadSpace& space) {
  if (peeked_.empty()) return read_more(space);
  const std::size_t count = fill_space(space, peeked_);
  peeked_.erase(0, count);
  return count;
}

Result<std::string_view> ByteInput::peek(std::size_t least, std::size_t most) {
  while (peeked_.size() < least) {
    std::vector<std::uint8_t> bytes(std::max(least, most) - peeked_.size());
    const std::size_t came = TRY(read_more({bytes, {}}));
    if (came == 0) break;
    peeked_ += text_of(std::span(bytes).first(came));
  }
  return std::string_view(peeked_);
}

}  // namespace mjpegd
