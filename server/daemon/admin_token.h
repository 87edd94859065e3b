#pragma once

#include <optional>
#include <string>

#include "server/daemon/state_folder.h"

namespace mjpegd {

inline constexpr std::string_view kAdminTokenFile = "admin.token";

/// The admin token of a daemon whose operator has set none.
struct MadeToken {
  std::string token;
  std::optional<Error> not_kept;  ///< Why it is not in the state folder, if it is not.
};

/// It gives nothing if the state folder has none.
Result<std::optional<std::string>> read_kept_admin_token(const StateFolder& state);

/// Reads the one in the state folder, or else makes one and keeps it there.
Result<MadeToken> load_or_make_admin_token(const StateFolder& state);

}  // namespace mjpegd
