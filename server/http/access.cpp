#include "server/http/access.h"

#include <fmt/core.h>

#include "server/http/json.h"
#include "server/http/location.h"
#include "server/http/viewer_query.h"
#include "server/log/log.h"
#include "server/net/json_fields.h"

namespace mjpegd {
namespace {

constexpr std::int64_t kUsualLinkSeconds = 3600;
constexpr std::int64_t kMostLinkSeconds = std::int64_t{366} * 24 * 3600;

// In the order of Role.
constexpr std::array<std::string_view, 6> kRoleNames = {"publish", "view", "admin",
                                                        "stream",  "link", "anyone"};

Error wrong_token() {
  return {Error::Code::unauthorized, "the token is wrong: give another, or none"};
}

Result<std::int64_t> link_seconds(std::string_view body) {
  Result<Fields> fields = trimmed(body).empty() ? Fields() : parse_json_fields(body);
  const std::optional<std::string> given = fields ? take_field(*fields, "seconds") : std::nullopt;
  const std::optional<std::int64_t> seconds =
      given ? parse_integer(*given, 1, kMostLinkSeconds) : kUsualLinkSeconds;
  if (fields && fields->empty() && seconds) return *seconds;
  return Error{
      Error::Code::bad_option,
      fmt::format(R"(a link takes only its lifetime: send {{"seconds": N}}, with N from 1 to {})",
                  kMostLinkSeconds)};
}

}  // namespace

Result<> check_page(const Provenance& page, Trust needed, bool guarded, const Service& service) {
  if (trust_in(page, service.cors_origins, guarded) >= needed) return {};
  if (trust_in(page, service.cors_origins, /*token_guards=*/true) < needed) {
    return Error{Error::Code::forbidden,
                 fmt::format("the page at {} may not do this: name it with --cors-origin",
                             quote(page.origin))};
  }
  return Error{
      Error::Code::forbidden,
      fmt::format("the page at {} is not trusted while no token guards this, since any site can "
                  "point its name here: "
                  "name it with --cors-origin, set tokens, or open it by the server's address",
                  quote(page.origin))};
}

Result<> check_listing(const Request& request, const Service& service) {
  const Role role = service.tokens.role_of(request.token);
  if (role == Role::stream) return {};
  // Or a listing would tell a guesser at once whether it had found a stream's token.
  if (role == Role::unknown && service.tokens.is_private()) return wrong_token();
  return service.tokens.check(Right::view, request.token);
}

Answer get_access(const Exchange& exchange) {
  const Service& service = exchange.service;
  const Role role = exchange.role;
  if (role == Role::unknown) co_return error_response(wrong_token());
  Provenance page = exchange.request.provenance;
  page.origin = query_value(exchange.request, "origin").value_or(page.origin);
  const Result<> trusted =
      check_page(page, Trust::reading, service.tokens.guards(Right::view), service);
  co_return json_response(
      access_json({.role = kRoleNames[static_cast<std::size_t>(role)],
                   .may_view = static_cast<bool>(check_listing(exchange.request, service)),
                   .may_change = exchange.may(Right::admin, ""),
                   .may_share = role == Role::admin,
                   .origin_refusal = trusted ? "" : trusted.error().message}));
}

Answer post_share(const Exchange& exchange) {
  const Location location = co_await locate(exchange);
  if (!location) co_return no_such_stream(exchange);
  const Request& request = exchange.request;
  Result<std::string> text;
  Body body(exchange.connection, request.body_extent());
  if (request.chunked || request.content_length) text = co_await body.read_text(kMaxJsonBody);
  const Result<std::int64_t> seconds = text ? link_seconds(*text) : text.error();
  if (!seconds) co_return error_response(seconds.error());

  // It is rounded up, so that a link never ends early.
  const LinkToken link = {location.name, std::time(nullptr) + 1 + *seconds};
  const Result<std::string> token = exchange.service.tokens.sign(link);
  if (!token) co_return error_response(token.error());
  log::info(fmt::format("stream {}: shared for {} s by {}", link.stream, *seconds,
                        exchange.connection.peer()));
  const std::string& host = request.provenance.host;
  const bool has_host =
      !host.empty() && std::ranges::all_of(host, [](char c) { return c > ' ' && c <= '~'; });
  const std::string server =
      has_host ? fmt::format("{}://{}", exchange.connection.secure() ? "https" : "http", host) : "";
  co_return json_response(link_json(
      *token, fmt::format("{}/streams/{}/stream.mjpg?token={}", server, link.stream, *token),
      link.expires));
}

}  // namespace mjpegd
