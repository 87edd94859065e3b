#include "proto/hello.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/keys/values.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMaxName = 64;
constexpr std::array<std::string_view, 4> kHelloKeys = {"name", "reply", "token", "demand"};
constexpr std::array<std::string_view, 4> kReplyModes = {"none", "mjpeg", "frames", "status"};

bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

bool is_name_character(char c) { return is_alphanumeric(c) || c == '.' || c == '_' || c == '-'; }

Result<ReplyMode> parse_reply_mode(std::string_view value) {
  const auto* found = std::find(kReplyModes.begin(), kReplyModes.end(), lower(value));
  if (found != kReplyModes.end()) return static_cast<ReplyMode>(found - kReplyModes.begin());
  return Error{Error::Code::bad_option,
               concat("reply can't be ", quote(value), ": give none, status, mjpeg or frames")};
}

}  // namespace

Result<Hello> parse_hello(std::string_view line) {
  if (const std::string_view magic = take_word(line); magic != kHelloMagic) {
    return Error{Error::Code::bad_header, concat("the connection starts with ", quote(magic),
                                                 ": send Y4M, or a hello such "
                                                 "as '",
                                                 kHelloMagic, " size=640x480' before raw frames")};
  }
  Hello hello;
  Fields others;
  for (Field& field : split_fields(line)) {
    if (field.key == "name") {
      TRY(check_stream_name(field.value));
      hello.name = std::move(field.value);
    } else if (field.key == "token") {
      hello.token = std::move(field.value);
    } else if (field.key == "reply") {
      hello.reply = TRY(parse_reply_mode(field.value));
    } else if (field.key == "demand") {
      const std::optional<bool> demand = parse_switch(lower(field.value));
      if (!demand)
        return Error{Error::Code::bad_option,
                     concat("demand can't be ", quote(field.value), ": give on or off")};
      hello.demand = *demand;
    } else {
      others.push_back(std::move(field));
    }
  }
  hello.keys = TRY(RecipePatch::parse(others, kHelloKeys));
  if (hello.demand && hello.wants_frames_back())
    return Error{Error::Code::bad_option,
                 "a reply wants every frame: leave demand out, or give reply=status"};
  if (hello.demand) hello.reply = ReplyMode::status;
  if (hello.name.empty() && !hello.wants_frames_back()) hello.name = kDefaultStream;
  return hello;
}

Result<> check_stream_name(std::string_view name) {
  if (!name.empty() && name.size() <= kMaxName && is_alphanumeric(name.front()) &&
      std::all_of(name.begin(), name.end(), is_name_character)) {
    return {};
  }
  return Error{Error::Code::bad_option,
               concat("a stream's name can't be ", quote(name), ": give 1 to ", kMaxName,
                      " letters, digits, dots, underscores and hyphens, a letter or digit first")};
}

}  // namespace mjpegd
