#pragma once

/// The examples that close each page of --help.
namespace mjpegd::help {

inline constexpr const char* kProgram = R"(Examples:
  mjpegd serve --demo                     then open the address that it prints
  mjpegd cameras                          this machine's cameras, and how to serve them
  mjpegd encode clip.mp4 clip.avi --quality 90
  mjpegd COMMAND --help                   a command's options, and more examples

Exit status: 0 done, 1 bad input or a failure, 2 bad usage.)";

inline constexpr const char* kServe = R"(Input and output options are the defaults of every stream.

Examples:
  mjpegd serve --demo
  mjpegd serve --source door=rtsp://camera.local/main --set door.quality=60
  mjpegd serve --source yard=http://user:password@camera.local/video
  mjpegd serve --demo --http 0.0.0.0:8080 --anyone view
  mjpegd serve --source desk=/dev/video0 --set desk.size=1280x720 --control desk.brightness=140
  mjpegd serve --listen cam=9001 --set cam.size=640x480 --output cam=recordings/cam.mkv
  mjpegd serve --config mjpegd.toml --view-token-file view.token

Publish to it:
  ffmpeg -re -i clip.mp4 -pix_fmt yuv420p -f yuv4mpegpipe tcp://127.0.0.1:9000
Watch:
  http://127.0.0.1:8080/streams/default/stream.mjpg)";

inline constexpr const char* kEncode = R"(Examples:
  mjpegd encode clip.y4m clip.mjpeg --quality 90 --verify
  mjpegd encode clip.mp4 clip.mkv --bitrate 20M --coding compact --overwrite
  mjpegd encode clip.mp4 thumb.jpg --start 12.5 --frames 1 --width 320
  mjpegd encode camera.yuv frame%04d.jpg --size 1920x1080 --format nv12
  ffmpeg -i clip.mp4 -f yuv4mpegpipe - | mjpegd encode - - > clip.mjpeg)";

inline constexpr const char* kSend = R"(Examples:
  mjpegd send clip.y4m --to 127.0.0.1:9000 -o clip.avi --quality 90
  mjpegd send clip.mp4 --to 127.0.0.1:9000 --name cam --realtime)";

inline constexpr const char* kTune = R"(Examples:
  mjpegd tune --size 1280x720 --format yuyv
  mjpegd tune --config /etc/mjpegd/mjpegd.toml
  mjpegd serve --config mjpegd.toml)";

inline constexpr const char* kHealth =
    R"(It takes all the flags, variables and the file of serve, and asks /healthz where they say.

Examples:
  mjpegd health
  mjpegd health --config /etc/mjpegd/mjpegd.toml)";

inline constexpr const char* kRun =
    R"(The program and its children encode with mjpegd's kernels when they call libjpeg or TurboJPEG.
The exit status is the program's.

Examples:
  mjpegd run -- python3 camera.py
  mjpegd run --verbose -- cjpeg -outfile picture.jpg picture.ppm)";

inline constexpr const char* kUstreamer =
    R"(ustreamer's other flags are accepted, and the log names each that has no effect.
The variables of serve hold too, and so does the file that MJPEGD_CONFIG names.

Examples:
  mjpegd ustreamer --device /dev/video0 --format MJPEG --resolution 1280x720 --port 8080
  ln -s /usr/bin/mjpegd ustreamer && ./ustreamer -d /dev/video0 -f 15)";

inline constexpr const char* kGenerate = R"(Examples:
  mjpegd generate man | man -l -
  source <(mjpegd generate bash))";

}  // namespace mjpegd::help
