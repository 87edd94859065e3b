#pragma once

#include "server/http/exchange.h"

/// The handlers that the table in routes.cpp names, by the file that defines them.
namespace mjpegd {

// control.cpp and metrics.cpp describe the daemon and its streams, or change them.
Answer get_health(const Exchange& exchange);
Answer get_readiness(const Exchange& exchange);
Answer get_streams(const Exchange& exchange);
Answer get_stream(const Exchange& exchange);
Answer get_report(const Exchange& exchange);  ///< For other nodes.
Answer get_state(const Exchange& exchange);
Answer patch_stream(const Exchange& exchange);
Answer delete_stream(const Exchange& exchange);
Answer get_metrics(const Exchange& exchange);

// events.cpp lists what has happened, or tells of it as it happens.
Answer get_events(const Exchange& exchange);

// trigger.cpp starts and ends the recordings that have when=trigger.
Answer post_trigger(const Exchange& exchange);

// access.cpp tells what a token allows, and makes links.
Answer get_access(const Exchange& exchange);
Answer post_share(const Exchange& exchange);

// camera_controls.cpp answers a GET and a PATCH with all the controls of the stream's camera.
Answer serve_controls(const Exchange& exchange);

// publish.cpp and encode.cpp take a body that is video.
Answer put_stream(const Exchange& exchange);
Answer post_encode(const Exchange& exchange);

// snapshot.cpp sends the newest frame as a file.
Answer get_snapshot(const Exchange& exchange, Codec codec);

// multipart_writer.cpp, websocket_writer.cpp and relay_writer.cpp send video.
Answer get_multipart(const Exchange& exchange, Codec codec);
Answer get_websocket(const Exchange& exchange);
Answer get_relay(const Exchange& exchange);  ///< For other nodes.

// recordings.cpp, playback.cpp and past.cpp answer from the recordings.
Answer get_recordings(const Exchange& exchange);
Answer get_recorded_snapshot(const Exchange& exchange, Codec codec);
Answer get_clip(const Exchange& exchange);
Answer get_recorded_frames(const Exchange& exchange);  ///< For other nodes.

}  // namespace mjpegd
