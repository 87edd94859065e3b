#include "server/daemon/admin_token.h"

#include <fmt/core.h>

#include "server/security/link_token.h"
#include "server/security/secret.h"

namespace mjpegd {

Result<MadeToken> load_or_make_admin_token(const StateFolder& state) {
  constexpr std::size_t kMostBytes = 4096;
  const Result<std::optional<std::string>> kept = state.read(kAdminTokenFile, kMostBytes);
  if (kept && !*kept) {
    MadeToken made = {random_token()};
    if (const Result<> written = state.write(kAdminTokenFile, made.token + "\n"); !written)
      made.not_kept = written.error();
    return made;
  }
  const Result<std::string> token =
      kept ? Secret{.file = state.path_of(kAdminTokenFile)}.read() : kept.error();
  if (token) return MadeToken{*token};
  return Error{token.error().code, fmt::format("{}; or delete that file to have a new token made",
                                               token.error().message)};
}

}  // namespace mjpegd
