#pragma once

#include <cstddef>
#include <filesystem>

/// What this process may use of the machine. `root` stands for /, so that tests can make one up.
namespace mjpegd {

/// By its affinity and its control group's quota.
int usable_cpus(const std::filesystem::path& root = "/");

/// Bytes, by the machine's memory and its control group's limit.
std::size_t usable_memory(const std::filesystem::path& root = "/");

}  // namespace mjpegd
