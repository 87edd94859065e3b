#include "server/stream/intake.h"

namespace mjpegd {

Result<> Intake::take(Result<std::shared_ptr<Frame>> frame, Guesses guessed) {
  if (!frame && (!frame.error().one_frame || reply_ != nullptr)) return frame.error();
  if (publisher_ != nullptr && publisher_->tenancy().dismissed)
    return publisher_->tenancy().dismissal;
  if (!frame) publisher_->stream().report(publisher_->tenancy(), frame.error());
  if (!frame || !*frame) return {};
  if (publisher_ == nullptr) reply_->push(*frame);
  if (publisher_ != nullptr) TRY(publish(std::move(*frame), guessed));
  ++frames_;
  return {};
}

Result<> Intake::publish(std::shared_ptr<Frame> frame, Guesses guessed) {
  Stream& stream = publisher_->stream();
  const Stream::Tenancy& tenancy = publisher_->tenancy();
  if (admission_.version != stream.version() || admitted_format_ != frame->format) {
    admission_ = TRY(stream.admit(tenancy, frame->format));
    admitted_format_ = frame->format;
  }
  const auto accept = [&stream, &tenancy, guessed,
                       version = admission_.version](const auto& prepared) {
    stream.accept(tenancy, prepared, guessed, version);
  };
  reply_ != nullptr ? reply_->push(std::move(frame), admission_.needs, accept)
                    : preprocessor_->push(std::move(frame), admission_.needs, accept);
  return {};
}

}  // namespace mjpegd
