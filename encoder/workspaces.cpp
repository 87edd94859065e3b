#include "encoder/workspaces.h"

#include <string>

namespace mjpegd {

Result<std::shared_ptr<Buffer>> Workspaces::acquire(std::size_t bytes) {
  constexpr std::size_t kLargestKept = 200'000'000;
  constexpr std::size_t kSlack = 128;  // Other libraries' vectors read a little past the end.
  const Error refusal{
      Error::Code::out_of_memory,
      "no memory for the " + std::to_string(bytes) +
          " bytes that work on a frame takes: send smaller frames or fewer streams" +
          (budget_ ? ", or raise --max-memory" : "")};
  if (budget_ && !budget_->take(bytes, 0)) return refusal;
  BufferPool unkept(0);
  std::shared_ptr<Buffer> buffer =
      (bytes <= kLargestKept ? pool_ : unkept).acquire(bytes + kSlack, Buffer::Pages::huge);
  Buffer* const taken = buffer.get();
  std::shared_ptr<Buffer> counted(
      taken, [buffer = std::move(buffer), budget = budget_, bytes](Buffer*) mutable {
        buffer.reset();
        if (budget) budget->give_back(bytes);
      });
  if (!counted) return refusal;
  return counted;
}

}  // namespace mjpegd
