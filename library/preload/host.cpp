#include "library/preload/host.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace mjpegd::preload {
namespace {

bool begins(const char* message, std::string_view text) {
  return message != nullptr && message[0] == text[0] &&
         std::strncmp(message, text.data(), text.size()) == 0;
}

}  // namespace

std::span<const char* const> Host::messages() const {
  const abi::ErrorManager& errors = *object_->err;
  if (errors.jpeg_message_table == nullptr) return {};
  return {errors.jpeg_message_table, static_cast<std::size_t>(errors.last_jpeg_message) + 1};
}

/// An object does not say its version, but its library's messages do. That also works for the copy
/// inside libturbojpeg, which has no symbols.
Host::Version Host::version() const {
  Version version = Version::unknown;
  bool turbo = false;
  for (const char* message : messages()) {
    if (begins(message, "6b ")) version = Version::v62;
    if (begins(message, "8d ")) version = Version::v8;
    if (begins(message, "Copyright")) turbo = std::strstr(message, "libjpeg-turbo") != nullptr;
    // Only mozjpeg has this one. Its users want its smaller files.
    if (begins(message, "I/O suspension not supported in scan")) return Version::unknown;
  }
  return turbo ? version : Version::unknown;
}

void* Host::allocate_bytes(std::size_t bytes) const {
  std::size_t room = bytes + kAlignment;
  void* memory = object_->mem->alloc_large(object_, abi::MemoryManager::kImagePool, room);
  return std::align(kAlignment, bytes, memory, room);
}

bool Host::write(std::span<const std::uint8_t>& bytes) const {
  while (true) {
    abi::Destination& to = *object_->dest;
    // libjpeg's own writers count on room for a byte, so a full buffer is emptied at once.
    if (to.free_in_buffer == 0) {
      if (to.empty_output_buffer(object_) == 0) return false;
    } else if (bytes.empty()) {
      return true;
    } else {
      const std::size_t count = std::min(bytes.size(), to.free_in_buffer);
      to.next_output_byte = std::copy_n(bytes.data(), count, to.next_output_byte);
      to.free_in_buffer -= count;
      bytes = bytes.subspan(count);
    }
  }
}

/// The errors' numbers differ from one build of libjpeg to another.
void Host::fail(std::string_view text) const {
  const std::span<const char* const> all = messages();
  const auto found = std::ranges::find_if(all, [&](const char* one) { return begins(one, text); });
  object_->err->msg_code = static_cast<int>(found - all.begin());
  object_->err->msg_parm[0] = 0;
  object_->err->error_exit(object_);
  std::abort();  // libjpeg forbids that handler to return.
}

}  // namespace mjpegd::preload
