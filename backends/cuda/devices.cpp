#include "backends/cuda/devices.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <random>

#include "backends/cuda/lane.h"

namespace mjpegd::cuda {
namespace {

struct Trial {
  const char* pixels;
  int width;
  Settings settings;
};

/// Between them they use every kernel, both ways of loading, and more than one tile.
constexpr std::array kTrials = {
    Trial{"i420", 272, {}},
    Trial{"rgb24", 45, {.quality = 100, .coding = Coding::compact, .restart = 2}},
    Trial{"gray", 70, {.filters = {.denoise = 8}, .codec = Codec::j2k, .lossless = true}},
    Trial{"gray", 9, {.max_bytes = 150, .filters = {8, Denoiser::wavelet}, .codec = Codec::j2k}}};

std::shared_ptr<const Frame> noisy_ramp(const Trial& trial, std::vector<std::uint8_t>& bytes) {
  const FrameFormat format = {
      find_pixel_format(trial.pixels), trial.width, 24, 0, 0, Range::limited, Matrix::bt709};
  const FrameLayout layout = *lay_out(format);
  std::minstd_rand random;  // NOLINT(cert-msc51-cpp,cert-msc32-c): the same test every time.
  bytes.resize(layout.bytes);
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<std::uint8_t>(i / 3 + random() % 32);
  return std::make_shared<Frame>(Frame{format, layout, {}, bytes, nullptr});
}

bool agrees_with_reference(int device, Size block_shape) {
  std::vector<std::uint8_t> bytes;
  BufferPool packets(1);
  cpu::CpuBackend reference(cpu::scalar_kernels(), 1);
  Lane lane(device, Lane::Wait::asleep, block_shape);
  return std::ranges::all_of(kTrials, [&](const Trial& trial) {
    const auto frame = noisy_ramp(trial, bytes);
    const auto promise = std::make_shared<std::promise<Result<Packet>>>();
    auto future = promise->get_future();
    reference.submit(frame, trial.settings, Priority::recording,
                     [promise](Result<Packet> packet) { promise->set_value(std::move(packet)); });
    const Result<Packet> expected = future.get();

    const Result<Packet> packet = lane.encode(frame, trial.settings, packets, Priority::recording);
    return expected && packet && std::ranges::equal(packet->bytes, expected->bytes);
  });
}

}  // namespace

Module<Runtime>& cuda_module() {
  static Module<Runtime> module("cuda", kCudaDigest);
  return module;
}

const Runtime& runtime() { return **cuda_module().load("a GPU"); }

Result<> find_driver_and_module() {
  // The usual driver has the first two, the one of WSL the third, and those of Jetson the rest.
  constexpr std::array kDriverFiles = {"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg",
                                       "/dev/nvgpu", "/dev/nvhost-gpu"};
  if (std::ranges::none_of(kDriverFiles, [](const char* file) { return access(file, F_OK) == 0; }))
    return Error{Error::Code::unavailable, "there is no NVIDIA driver"};
  return find_module("cuda", "a GPU");
}

Result<std::vector<Device>> list_devices() {
  const Runtime* loaded = TRY(cuda_module().load("a GPU"));
  const std::vector<std::string> names = TRY(loaded->list_devices());
  std::vector<Device> devices;
  devices.reserve(names.size());
  for (const std::string& name : names) devices.push_back({static_cast<int>(devices.size()), name});
  return devices;
}

Result<> check_device(const Device& device, Size block_shape) {
  std::string fault = "its bytes differ from the reference's";
  try {
    if (agrees_with_reference(device.index, block_shape)) return {};
  } catch (const std::exception& exception) {
    fault = exception.what();
  }
  return Error{Error::Code::unavailable,
               "GPU " + std::to_string(device.index) + " failed its first check (" + fault + ")"};
}

std::string describe(const std::vector<Device>& devices) {
  std::string text = devices.size() > 1 ? std::to_string(devices.size()) + " GPUs: " : "";
  for (const Device& device : devices)
    text += (&device == devices.data() ? "" : ", ") + device.name;
  return text;
}

}  // namespace mjpegd::cuda
