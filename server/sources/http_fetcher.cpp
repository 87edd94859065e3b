#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <exception>
#include <utility>

#include "server/net/client.h"
#include "server/net/url.h"
#include "server/security/http_login.h"
#include "server/sources/fetcher.h"

namespace mjpegd {
namespace {

/// One request and its answer, on the caller's thread.
class HttpExchange final : public ByteInput {
 public:
  HttpExchange(Client::Server server, const StopFlag& stop)
      : client_(context_.get_executor(), std::move(server)), stop_(stop) {}

  Result<HttpResponseHead> ask(const HttpRequest& request) {
    client_.limit_time(kSourcePatience);
    Result<HttpResponseHead> head = await(client_.request(request));
    if (head) length_ = head->content_length;
    return head;
  }

  [[nodiscard]] bool finite() const override { return length_ && !is_endless(*length_); }

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override {
    client_.limit_time(kSourcePatience);
    Result<std::size_t> count = await(client_.read_body(space));
    // Cameras get lengths and last chunks wrong, and a picture that is cut shows that by itself.
    if (!count && count.error().code == Error::Code::cut_frame) return std::size_t{0};
    return count;
  }

  template <class T>
  Result<T> await(Task<Result<T>> task) {
    constexpr std::chrono::milliseconds kStopCheck{100};
    std::optional<Result<T>> result;
    asio::co_spawn(context_, std::move(task),
                   [&](const std::exception_ptr& thrown, Result<T> value) {
                     if (thrown) std::rethrow_exception(thrown);
                     result = std::move(value);
                   });
    for (context_.restart(); !result; context_.run_one_for(kStopCheck)) {
      if (stop_) client_.close();
    }
    if (stop_) return interruption();
    return std::move(*result);
  }

  asio::io_context context_{1};
  Client client_;
  const StopFlag& stop_;
  std::optional<std::size_t> length_;
};

class HttpFetcher final : public Fetcher {
 public:
  HttpFetcher(HttpUrl url, TlsTrust trust, bool verified, const StopFlag& stop)
      : url_(std::move(url)), trust_(std::move(trust)), verified_(verified), stop_(stop) {}

  Result<Answer> fetch() override {
    constexpr int kMostRequests = 12;
    constexpr std::array kRedirections = {301, 302, 303, 307, 308};
    HttpUrl url = url_;
    bool challenged = false;
    for (int requests = 0; requests < kMostRequests; ++requests) {
      auto exchange = std::make_unique<HttpExchange>(
          Client::Server{url.address, url.tls ? std::optional(trust_) : std::nullopt}, stop_);
      Result<HttpResponseHead> head = exchange->ask(request_for(url));
      if (!head) return head.error();
      if (head->status / 100 == 2)
        return Answer{std::move(exchange), head->content_type, !url.user.empty()};

      const std::optional<std::string> location = take_field(head->headers, "location");
      if (location && std::ranges::count(kRedirections, head->status) > 0) {
        const Result<HttpUrl> next = follow_redirection(url, *location);
        if (!next)
          return Error{Error::Code::io,
                       "it redirects to what is no HTTP URL: give that URL itself"};
        if (url.tls && !next->tls && verified_)
          return Error{Error::Code::io,
                       "it redirects from TLS to plain HTTP, which --source-ca can't verify"};
        url = *next;
        challenged = false;
      } else if (head->status == 401 && !url.user.empty() && !std::exchange(challenged, true)) {
        if (const Result<> taken = login_.take_challenge(head->headers); !taken)
          return taken.error();
      } else {
        return refusal(head->status, url);
      }
      for (const auto& [name, value] : head->headers) {
        if (name == "set-cookie" && url.address == url_.address) keep_cookie(value);
      }
    }
    return Error{Error::Code::io, "it redirects in a circle: check the URL"};
  }

 private:
  HttpRequest request_for(const HttpUrl& url) {
    HttpRequest request = {
        .target = url.target,
        .headers = {
            {"User-Agent", "mjpegd/" MJPEGD_VERSION}, {"Accept", "*/*"}, {"Connection", "close"}}};
    const auto authorization =
        url.user.empty() ? std::nullopt : login_.authorize(url.user, url.password, url.target);
    if (authorization) request.headers.push_back({"Authorization", *authorization});
    std::string cookies;
    for (const auto& [name, value] : cookies_)
      cookies += fmt::format("{}{}={}", cookies.empty() ? "" : "; ", name, value);
    if (!cookies.empty() && url.address == url_.address)
      request.headers.push_back({"Cookie", cookies});
    return request;
  }

  /// Some cameras hand out a session's cookie with their challenge or their redirection.
  void keep_cookie(std::string_view header) {
    constexpr std::size_t kMostCookies = 8;
    std::string_view pair = take_until(header, ';');
    const std::string name(take_until(pair, '='));
    take_field(cookies_, name);
    if (cookies_.size() < kMostCookies) cookies_.push_back({name, std::string(pair)});
  }

  static Error refusal(int status, const HttpUrl& url) {
    std::string_view cure = "check the URL, and that the camera has a stream to spare";
    if (status == 401 && url.user.empty())
      cure = "it wants a login, so give one as in http://USER:PASSWORD@HOST/";
    if (status == 401 && !url.user.empty()) cure = "check the user and the password";
    if (status == 403) cure = "check that this user and this address may watch";
    return {Error::Code::io, fmt::format("it answers {}: {}", status, cure)};
  }

  const HttpUrl url_;
  const TlsTrust trust_;
  const bool verified_;
  const StopFlag& stop_;
  HttpLogin login_;
  Fields cookies_;
};

}  // namespace

Result<std::unique_ptr<Fetcher>> make_http_fetcher(const SourceRequest& request) {
  const Result<HttpUrl> url = parse_http_url(request.location);
  if (!url) return url.error();
  const Result<TlsTrust> trust = source_trust(request.authorities);
  if (!trust) return trust.error();
  return {std::make_unique<HttpFetcher>(*url, *trust, !request.authorities.empty(), request.stop)};
}

}  // namespace mjpegd
