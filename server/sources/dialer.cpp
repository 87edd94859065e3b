#include "server/sources/dialer.h"

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <cstdlib>
#include <exception>
#include <utility>

#include "server/log/errors.h"
#include "server/sources/fetcher.h"

namespace mjpegd {
namespace {

constexpr int kProxyWantsLogin = 407;

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

/// Each name in the list stands for its subdomains too, and * stands for all hosts.
bool is_listed(const std::string& host, std::string list) {
  std::ranges::replace(list, ',', ' ');
  std::string_view rest = list;
  for (std::string_view name = take_word(rest); !name.empty(); name = take_word(rest)) {
    if (name == "*") return true;
    name.remove_prefix(std::min(name.find_first_not_of("*."), name.size()));
    if (fmt::format(".{}", host).ends_with(fmt::format(".{}", name))) return true;
  }
  return false;
}

template <class T>
Task<void> keep_result(Task<T> task, std::optional<T>& result) {
  result = co_await std::move(task);
}

}  // namespace

template <class T>
Result<T> ServerInput::await(Task<Result<T>> task) {
  constexpr std::chrono::milliseconds kStopCheck{100};
  client_.limit_time(patience_);
  std::optional<Result<T>> result;
  std::optional<std::exception_ptr> ending;
  asio::co_spawn(context_, keep_result(std::move(task), result),
                 [&](const std::exception_ptr& thrown) { ending = thrown; });
  using Clock = std::chrono::steady_clock;
  const auto silent_at = last_silence_ ? Clock::now() + *last_silence_ : Clock::time_point::max();
  for (context_.restart(); !ending;) {
    fell_silent_ |= Clock::now() >= silent_at;
    if (stop_ || fell_silent_) client_.close();
    const Clock::time_point check = Clock::now() + kStopCheck;
    context_.run_one_until(fell_silent_ ? check : std::min(check, silent_at));
  }
  if (*ending) std::rethrow_exception(*ending);
  if (stop_) return interruption();
  return std::move(*result);
}

Result<> ServerInput::connect() { return await(client_.connect()); }

Result<HttpResponseHead> ServerInput::open_tunnel(const Fields& headers) {
  return await(client_.open_tunnel(headers));
}

Result<HttpResponseHead> ServerInput::ask(const HttpRequest& request) {
  Result<HttpResponseHead> head = await(client_.request(request));
  finite_ = head && head->content_length && !is_endless(*head->content_length);
  return head;
}

Result<std::size_t> ServerInput::read_more(const ReadSpace& space) {
  Result<std::size_t> count = await(client_.read_body(space));
  if (!count && fell_silent_ && !stop_) return std::size_t{0};
  // Cameras get lengths and last chunks wrong, and a picture that is cut shows that by itself.
  if (!count && count.error().code == Error::Code::cut_frame) return std::size_t{0};
  return count;
}

Dialer::Dialer(SourceRequest request) : request_(std::move(request)) {
  if (const Result<HttpUrl> proxy = parse_http_url(variable("http_proxy")); proxy && !proxy->tls)
    proxy_ = *proxy;
}

Result<std::unique_ptr<ServerInput>> Dialer::connect(const HttpUrl& url,
                                                     std::chrono::seconds patience) {
  if (url.tls && !trust_) {
    trust_ = TRY(load_trust(request_.trust, request_.stream));
  }
  Client::Server server = {.address = url.address, .tls = url.tls ? trust_ : std::nullopt};
  if (is_proxied(url)) server.proxy = proxy_->address;
  for (bool again = false;; again = true) {
    auto input = std::make_unique<ServerInput>(server, patience, request_.stop);
    if (const Result<> connected = input->connect(); !connected)
      return server.proxy ? proxy_failure(connected.error()) : connected.error();
    if (!server.proxy || !url.tls) return input;
    const Result<HttpResponseHead> head =
        input->open_tunnel(proxy_headers("CONNECT", to_string(url.address)));
    if (head && head->status == 200) return input;
    const Result<> taken = head ? take_proxy_refusal(*head, again) : head.error();
    if (!taken) return proxy_failure(taken.error());
  }
}

Result<Dialer::Reply> Dialer::get(const HttpUrl& url, const Fields& headers,
                                  std::chrono::seconds patience) {
  const bool read_by_proxy = !url.tls && is_proxied(url);
  for (bool again = false;; again = true) {
    std::unique_ptr<ServerInput> input = TRY(connect(url, patience));
    HttpRequest request = {.target = (read_by_proxy ? url.origin() : "") + url.target,
                           .to_camera = true};
    if (read_by_proxy) request.headers = proxy_headers(request.method, request.target);
    request.headers.insert(request.headers.end(), headers.begin(), headers.end());
    HttpResponseHead head = TRY(input->ask(request));
    if (!read_by_proxy || head.status != kProxyWantsLogin)
      return Reply{std::move(input), std::move(head)};
    if (const Result<> taken = take_proxy_refusal(head, again); !taken)
      return proxy_failure(taken.error());
  }
}

bool Dialer::is_proxied(const HttpUrl& url) const {
  return proxy_ && !is_listed(lower(url.address.host), lower(variable("no_proxy")));
}

Fields Dialer::proxy_headers(std::string_view method, std::string_view target) {
  const auto login = proxy_login_.authorize(proxy_->user, proxy_->password, method, target);
  return login ? Fields{{"Proxy-Authorization", *login}} : Fields();
}

/// Succeeds if the request is worth sending once more, with a login.
Result<> Dialer::take_proxy_refusal(const HttpResponseHead& head, bool again) {
  if (head.status == kProxyWantsLogin && proxy_->has_login() && !again)
    return proxy_login_.take_challenge(head.headers, "proxy-authenticate");
  return errors::io("it answers {}", head.status);
}

Error Dialer::proxy_failure(const Error& error) const {
  return {error.code,
          fmt::format("the proxy {} failed ({}): check http_proxy, or put the camera in no_proxy",
                      Locator(variable("http_proxy")).shown(), error.message)};
}

}  // namespace mjpegd
