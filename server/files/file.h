#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "server/files/byte_input.h"
#include "server/files/stop_flag.h"

namespace mjpegd {

/// Makes the error "can't VERB PATH: REASON", with the reason from errno.
Error file_error(std::string_view verb, std::string_view path);

/// All of a file, which must have at most `limit` bytes.
Result<std::string> read_small_file(const std::string& path, std::size_t limit);

/// A file, a pipe or standard input, read without a buffer in between.
class InputFile final : public ByteInput {
 public:
  /// `-` is standard input. `stop` must outlive the file.
  static Result<std::unique_ptr<InputFile>> open(const std::string& path, const StopFlag& stop);
  ~InputFile() override;

  [[nodiscard]] bool finite() const override { return regular_; }
  Result<> rewind() override;
  [[nodiscard]] Result<> check_lent() const override;

 private:
  InputFile(int descriptor, std::string name, const StopFlag& stop);
  Result<std::size_t> read_more(const ReadSpace& space) override;
  [[nodiscard]] bool has_more() const override;
  std::shared_ptr<std::uint8_t> lend_more(std::size_t bytes, std::size_t read) override;
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] Error cut_short() const;

  int descriptor_;
  std::string name_;
  const StopFlag& stop_;
  bool regular_ = false;
  std::int64_t lent_to_ = 0;       ///< The end of the last part that was lent.
  std::int64_t largest_size_ = 0;  ///< A smaller size shows that it was truncated.
};

/// A file, a device or standard output, written without a buffer in between.
class OutputFile : NoCopy {
 public:
  /// Creates or empties the file. `-` is standard output.
  static Result<std::unique_ptr<OutputFile>> open(const std::string& path);
  /// Fails if the name is taken, even by a link.
  static Result<std::unique_ptr<OutputFile>> create(const std::string& path, int mode = 0666);
  ~OutputFile();

  Result<> write(std::span<const std::uint8_t> bytes);

  /// Waits until the disk has what was written. Another thread may be writing meanwhile.
  [[nodiscard]] Result<> sync() const;

  /// Some file systems report a failed write only now.
  Result<> close();

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  OutputFile(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
};

}  // namespace mjpegd
