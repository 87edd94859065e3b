#include "server/security/wrong_tokens.h"

#include <algorithm>

namespace mjpegd {

std::chrono::milliseconds WrongTokens::delay_for(const std::string& peer, Clock::time_point now) {
  constexpr int kMostDoublings = 8;
  const std::string host = peer.substr(0, peer.rfind(':') + 1);
  ++total_;
  const std::scoped_lock lock(mutex_);
  if (now >= tidy_at_) {
    std::erase_if(records_,
                  [&](const auto& entry) { return now - entry.second.last >= kForgottenAfter; });
    tidy_at_ = now + std::chrono::seconds(1);
  }
  if (records_.size() >= kMostAddresses && !records_.contains(host)) return kLongestDelay;
  Record& record = records_[host];
  const int doublings = record.count - kAnsweredAtOnce;
  record = {std::min(record.count + 1, kAnsweredAtOnce + kMostDoublings), now};
  return doublings < 0 ? std::chrono::milliseconds(0)
                       : std::min(kFirstDelay * (1 << doublings), kLongestDelay);
}

}  // namespace mjpegd
