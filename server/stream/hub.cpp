#include "server/stream/hub.h"

#include <utility>

#include "proto/hello.h"

namespace mjpegd {

Result<Options> Hub::options_for(const std::string& name, const Fields& fields) const {
  const auto configured = config_.named.find(name);
  Fields all = configured == config_.named.end() ? Fields() : configured->second;
  all.insert(all.end(), fields.begin(), fields.end());
  Result<Options> options = apply_options(config_.defaults, all);
  if (options && options->input.size) {
    if (const auto input = resolve_input(options->input); !input) return input.error();
  }
  return options;
}

Result<std::unique_ptr<Stream::Publisher>> Hub::claim(const std::string& name, Producer producer,
                                                      Stream::Clock::time_point now) {
  if (const Result<> checked = check_stream_name(name); !checked) return checked.error();
  const std::scoped_lock lock(mutex_);
  if (closed_) return Error{Error::Code::unavailable, "the server is stopping: try again later"};
  if (!streams_.contains(name)) {
    if (streams_.size() >= config_.max_streams && !evict_oldest(Stream::Clock::time_point::max())) {
      return Error{Error::Code::unavailable,
                   concat("the limit of ", config_.max_streams,
                          " streams is reached: end one, or raise --max-streams")};
    }
    streams_.emplace(name, std::make_shared<Stream>(name, backend_, config_.queue));
  }
  return Stream::claim(streams_.at(name), std::move(producer), now);
}

std::shared_ptr<Stream> Hub::find(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(name);
  return found == streams_.end() ? nullptr : found->second;
}

std::vector<StreamStatus> Hub::statuses() const {
  const std::scoped_lock lock(mutex_);
  std::vector<StreamStatus> all;
  all.reserve(streams_.size());
  for (const auto& [name, stream] : streams_) all.push_back(stream->status());
  return all;
}

void Hub::sweep(Stream::Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  while (evict_oldest(now - kKeepAbandoned)) {
  }
}

void Hub::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for (const auto& [name, stream] : streams_) stream->close();
}

bool Hub::evict_oldest(Stream::Clock::time_point abandoned_before) {
  auto oldest = streams_.end();
  for (auto entry = streams_.begin(); entry != streams_.end(); ++entry) {
    if (const auto since = entry->second->abandoned_since(); since && *since < abandoned_before) {
      abandoned_before = *since;
      oldest = entry;
    }
  }
  if (oldest == streams_.end()) return false;
  oldest->second->close();  // A viewer may have found it a moment ago.
  streams_.erase(oldest);
  return true;
}

}  // namespace mjpegd
