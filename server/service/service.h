#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "server/cluster/cluster.h"
#include "server/net/limits.h"
#include "server/net/unread_packets.h"
#include "server/recordings/replay_threads.h"
#include "server/recordings/track.h"
#include "server/security/tokens.h"
#include "server/security/wrong_tokens.h"
#include "server/service/reply_counters.h"
#include "server/sinks/output_status.h"
#include "server/sinks/trigger.h"
#include "server/sources/v4l2/camera_controls.h"
#include "server/stream/hub.h"
#include "server/viewers/patch_store.h"
#include "server/viewers/viewer_list.h"

namespace mjpegd {

/// What the protocols serve. All of it is safe on any thread.
struct Service {
  Hub& hub;
  Cluster& cluster;
  const Tokens& tokens;
  std::vector<std::string> cors_origins;
  std::vector<std::string> allowed_hosts;
  std::chrono::seconds idle_timeout;
  ConnectionCounters& connections;
  ReplyCounters& replies;
  UnreadPackets& unread_packets;
  PatchStore& patches;
  std::function<std::vector<OutputStatus>()> output_statuses;
  /// Says whether the stream has an output on this node that takes triggers.
  std::function<bool(const std::string& stream, const Trigger&)> trigger;
  /// Null unless the stream's source is a camera.
  std::function<std::shared_ptr<v4l2::CameraControls>(const std::string& stream)> camera;
  /// Changes keys among which is a mask, once that is stored. It then calls `done`, on any thread.
  std::function<void(std::shared_ptr<Stream>, RecipePatch keys, std::function<void(Result<>)> done)>
      change_mask;
  /// What this node tells the others of masks, by name.
  std::function<std::map<std::string, StreamRules>()> mask_rules;
  std::function<Playback(const std::string& stream)> playback;
  ReplayThreads& replay_threads;
  bool http_is_local = false;  ///< Only this machine can reach the HTTP port.
  mutable ViewerList viewers;
  mutable WrongTokens wrong_tokens;
  std::atomic<bool> draining = false;
};

}  // namespace mjpegd
