#pragma once

#include <atomic>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "server/cluster/cluster.h"
#include "server/net/limits.h"
#include "server/net/unread_packets.h"
#include "server/security/tokens.h"
#include "server/service/reply_counters.h"
#include "server/service/viewer_list.h"
#include "server/sinks/output.h"
#include "server/stream/hub.h"
#include "server/v4l2/camera_controls.h"

namespace mjpegd {

/// What the protocols serve. All of it is safe on any thread.
struct Service {
  Hub& hub;
  Cluster& cluster;
  const Tokens& tokens;
  std::vector<std::string> cors_origins;
  std::chrono::seconds idle_timeout;
  ConnectionCounters& connections;
  ReplyCounters& replies;
  UnreadPackets& unread_packets;
  const std::list<Output>& outputs;
  /// Of each stream whose source is a camera. The map does not change while connections are served.
  const std::map<std::string, std::shared_ptr<v4l2::CameraControls>>& cameras;
  mutable ViewerList viewers;
  std::atomic<bool> draining = false;

  [[nodiscard]] std::vector<OutputStatus> output_statuses() const {
    std::vector<OutputStatus> all;
    for (const Output& output : outputs) all.push_back(output.status());
    return all;
  }
};

}  // namespace mjpegd
