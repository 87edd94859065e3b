#include "server/stream/intake.h"

namespace mjpegd {

Result<> Intake::take(Result<std::shared_ptr<Frame>> frame, Guesses guessed) {
  if (!frame && (!frame.error().one_frame || reply_ != nullptr)) return frame.error();
  if (frame && *frame) {
    if (publisher_ == nullptr) reply_->push(*frame);
    Result<> published = publisher_ != nullptr ? publish(std::move(*frame), guessed) : Result<>();
    if (published) ++frames_;
    return published;
  }
  if (publisher_ == nullptr) return {};
  Stream& stream = publisher_->stream();
  if (!frame) stream.report(publisher_->tenancy(), frame.error());
  const std::optional<Error> dismissal = stream.standing(publisher_->tenancy()).dismissal;
  return dismissal ? *dismissal : Result<>();
}

Result<> Intake::publish(std::shared_ptr<Frame> frame, Guesses guessed) {
  Stream& stream = publisher_->stream();
  const Stream::Tenancy& tenancy = publisher_->tenancy();
  if (admission_.version != stream.version() || admitted_format_ != frame->format) {
    const Stream::Admission admission = TRY(stream.admit(tenancy, frame->format));
    admission_ = admission;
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
