#include "server/daemon/admin_token.h"

#include <fmt/core.h>

#include "server/security/link_token.h"
#include "server/security/secret.h"

namespace mjpegd {

Result<std::optional<std::string>> read_kept_admin_token(const StateFolder& state) {
  constexpr std::size_t kMostBytes = 4096;
  const Result<std::optional<std::string>> kept = state.read(kAdminTokenFile, kMostBytes);
  if (kept && !*kept) return {std::nullopt};
  const Result<std::string> token =
      kept ? Secret{.file = state.path_of(kAdminTokenFile)}.read() : kept.error();
  if (token) return {*token};
  return Error{token.error().code, fmt::format("{}; or delete that file to have a new token made",
                                               token.error().message)};
}

Result<MadeToken> load_or_make_admin_token(const StateFolder& state) {
  const std::optional<std::string> kept = TRY(read_kept_admin_token(state));
  MadeToken made = {kept.value_or(random_token())};
  if (const Result<> written = kept ? Result<>() : state.write(kAdminTokenFile, made.token + "\n");
      !written)
    made.not_kept = written.error();
  return made;
}

}  // namespace mjpegd
