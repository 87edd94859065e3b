#include "server/http/access.h"

#include <boost/json/value.hpp>

#include "server/http/handlers.h"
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

// In the order of Clearance.
constexpr std::array<std::string_view, 3> kClearanceNames = {"link", "viewer", "admin"};

/// A link that expires would promise what it can't keep, if its holder could watch without it.
Result<> check_link_guards(const Service& service, const std::string& stream) {
  const Guards guards = service.tokens.guards(stream);
  if (open_to_anyone(Right::view, guards))
    return errors::forbidden(
        "anyone may watch this stream, so a link would guard nothing: give out its plain URL, or "
        "start the server without --anyone");
  if (!service.http_is_local || always_takes_token(Right::view, guards)) return {};
  return errors::forbidden(
      "whoever can reach the server may watch this stream, so a link would guard nothing: start "
      "the server with --view-token TOKEN, or with --http 0.0.0.0:PORT to let other machines use "
      "links");
}

Error wrong_token() { return errors::unauthorized("the token is wrong: give another, or none"); }

Result<std::int64_t> link_seconds(std::string_view body) {
  Result<Fields> fields = trimmed(body).empty() ? Fields() : parse_json_fields(body);
  const std::optional<std::string> given = fields ? take_field(*fields, "seconds") : std::nullopt;
  const std::optional<std::int64_t> seconds =
      given ? parse_integer(*given, 1, kMostLinkSeconds) : kUsualLinkSeconds;
  if (fields && fields->empty() && seconds) return *seconds;
  return errors::bad_option(
      R"(a link takes only its lifetime: send {{"seconds": N}}, with N from 1 to {})",
      kMostLinkSeconds);
}

}  // namespace

Result<> check_page(const Provenance& page, Trust needed, const Service& service) {
  if (trust_in(page, service.cors_origins) >= needed) return {};
  return errors::forbidden("the page at {} may not do this: name it with --cors-origin",
                           quote(page.origin));
}

Result<> check_listing(const Exchange& exchange) {
  if (exchange.role == Role::stream) return {};
  Result<> allowed = exchange.check(Right::view, "");
  // A wrong token is refused, or a listing would tell a guesser at once which token opens a stream.
  if (allowed && exchange.role == Role::unknown && exchange.service.tokens.has_private_streams())
    return wrong_token();
  return allowed;
}

Clearance clearance_of(const Exchange& exchange, const std::string& stream) {
  const Clearance own = exchange.role == Role::link          ? Clearance::link
                        : exchange.may(Right::admin, stream) ? Clearance::admin
                                                             : Clearance::viewer;
  // The header can only take away, so it needs no check of who sent it.
  const auto* stated = std::ranges::find(kClearanceNames, exchange.request.client_clearance);
  return stated == kClearanceNames.end()
             ? own
             : std::min(own, static_cast<Clearance>(stated - kClearanceNames.begin()));
}

std::string_view clearance_name(Clearance clearance) {
  return kClearanceNames[static_cast<std::size_t>(clearance)];
}

void end_with_clearance(const Exchange& exchange, const std::string& stream, Clearance clearance) {
  const Right right = clearance == Clearance::admin ? Right::admin : Right::pictures;
  exchange.connection.keep_checking([&tokens = exchange.service.tokens, right,
                                     caller = exchange.caller,
                                     stream] { return tokens.check(right, caller, stream); });
}

Response refuse_access(const Exchange& exchange, const Error& error) {
  Response response = error_response(error);
  if (response.status != 401 || !LinkToken::parse(exchange.request.token)) return response;
  // A link's holder has no password, so the browser must not ask for one.
  response.headers = "WWW-Authenticate: Bearer realm=\"mjpegd\", error=\"invalid_token\"\r\n";
  if (exchange.request.wants_page) {
    response.content_type = "text/plain; charset=utf-8";
    response.text = exchange.role == Role::link
                        ? "This link has expired. Ask for a new one.\n"
                        : "This link is damaged, or has been withdrawn. Ask for a new one.\n";
  }
  return response;
}

Answer get_access(const Exchange& exchange) {
  const Role role = exchange.role;
  if (!exchange.caller.foreign_host.empty() && (role == Role::anyone || role == Role::unknown))
    co_return error_response(foreign_host_refusal(exchange.caller));
  if (role == Role::unknown) co_return error_response(wrong_token());
  Provenance page = exchange.request.provenance;
  page.origin = query_value(exchange.request, "origin").value_or(page.origin);
  const Result<> trusted = check_page(page, Trust::reading, exchange.service);
  boost::json::object access = {{"role", kRoleNames[static_cast<std::size_t>(role)]},
                                {"may_view", static_cast<bool>(check_listing(exchange))},
                                {"may_change", exchange.may(Right::admin, "")},
                                {"may_share", role == Role::admin},
                                {"origin_refusal", nullptr}};
  if (!trusted) access["origin_refusal"] = trusted.error().message;
  co_return json_response(document(access));
}

Answer post_share(const Exchange& exchange) {
  const Location location = co_await locate(exchange);
  if (!location) co_return no_such_stream(exchange);
  const Request& request = exchange.request;
  const Result<std::string> text = co_await exchange.read_json();
  const Result<std::int64_t> seconds = text ? link_seconds(*text) : text.error();
  if (!seconds) co_return error_response(seconds.error());

  if (const Result<> guarded = check_link_guards(exchange.service, location.name); !guarded)
    co_return error_response(guarded.error());

  // It is rounded up, so that a link never ends early.
  const LinkToken link = {location.name, std::time(nullptr) + 1 + *seconds};
  const std::string token = exchange.service.tokens.sign(link);
  log::info("stream {}: shared for {} s by {}", link.stream, *seconds, exchange.connection.peer());
  const std::string& host = request.provenance.host;
  const bool has_host =
      !host.empty() && std::ranges::all_of(host, [](char c) { return c > ' ' && c <= '~'; });
  const std::string server =
      has_host ? fmt::format("{}://{}", exchange.connection.secure() ? "https" : "http", host) : "";
  const std::string url =
      fmt::format("{}/streams/{}/stream.mjpg?token={}", server, link.stream, token);
  co_return json_response(document({{"token", token}, {"url", url}, {"expires", link.expires}}));
}

}  // namespace mjpegd
