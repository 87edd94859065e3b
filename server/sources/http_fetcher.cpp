#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "server/log/errors.h"
#include "server/net/url.h"
#include "server/sources/dialer.h"
#include "server/sources/fetcher.h"
#include "server/sources/inflated_input.h"

namespace mjpegd {
namespace {

bool is_compressed(const Fields& headers) {
  return std::ranges::any_of(headers, [](const Field& header) {
    if (header.key != "content-encoding" && header.key != "transfer-encoding") return false;
    const std::string codings = lower(header.value);
    return codings.find("gzip") != std::string::npos ||
           codings.find("deflate") != std::string::npos;
  });
}

/// Some cameras hand out a session's cookie with their challenge, their redirection, their playlist
/// or their picture. As in a browser, each goes back to any port of the host that set it.
class CookieJar {
 public:
  /// The headers' names are in lower case.
  void take(const HttpUrl& from, const Fields& headers) {
    constexpr std::size_t kMostCookies = 16;
    for (const auto& [header, text] : headers) {
      if (header != "set-cookie") continue;
      std::string_view rest = text;
      std::string_view pair = take_until(rest, ';');
      Cookie cookie = {.host = lower(from.address.host)};
      cookie.name = trimmed(take_until(pair, '='));
      cookie.value = trimmed(pair);
      bool withdrawn = false;
      while (!rest.empty()) {
        const std::string attribute = lower(trimmed(take_until(rest, ';')));
        cookie.needs_tls |= attribute == "secure";
        withdrawn |= attribute == "max-age=0" || attribute.starts_with("max-age=-");
      }
      std::erase_if(cookies_, [&](const Cookie& old) {
        return old.host == cookie.host && old.name == cookie.name;
      });
      if (withdrawn) continue;
      if (cookies_.size() == kMostCookies) cookies_.erase(cookies_.begin());
      cookies_.push_back(std::move(cookie));
    }
  }

  /// The value of the header Cookie. It is empty if there are none to send.
  [[nodiscard]] std::string header_for(const HttpUrl& url) const {
    std::string header;
    for (const auto& [host, name, value, needs_tls] : cookies_) {
      if (host == lower(url.address.host) && (url.tls || !needs_tls))
        header += fmt::format("{}{}={}", header.empty() ? "" : "; ", name, value);
    }
    return header;
  }

 private:
  struct Cookie {
    std::string host;
    std::string name;
    std::string value;
    bool needs_tls = false;
  };

  std::vector<Cookie> cookies_;  ///< The oldest comes first.
};

class HttpFetcher final : public Fetcher {
 public:
  HttpFetcher(const HttpUrl& url, const SourceRequest& request)
      : url_(url), home_(url), verifies_(request.trust.verifies()), dialer_(request) {}

  Result<Answer> fetch(const Ask& ask) override {
    if (!ask.url.empty() && !parse_http_url(ask.url))
      return errors::forbidden("its playlist names what is no HTTP URL: have it name only those");
    HttpUrl url = TRY(ask.url.empty() ? url_ : follow_redirection(home_, ask.url));
    Result<Answer> answer = follow(url, ask);
    if (answer && ask.url.empty()) home_ = url;
    if (answer || url.origin() == url_.origin()) return answer;
    // Or the user might take another server's certificate for the camera's.
    return Error{answer.error().code,
                 fmt::format("it leads to {}, and there {}", Locator(url.origin()).shown(),
                             answer.error().message)};
  }

 private:
  /// Leaves `url` as the last one that it came to.
  Result<Answer> follow(HttpUrl& url, const Ask& ask) {
    constexpr int kMostRequests = 12;
    constexpr std::array kRedirections = {301, 302, 303, 307, 308};
    bool secured = !ask.url.empty() && home_.tls;
    bool challenged = false;
    for (int requests = 0; requests < kMostRequests; ++requests) {
      if (std::exchange(secured, url.tls) && !url.tls && verifies_)
        return errors::forbidden(
            "plain HTTP can't be verified: have the camera keep to https, or give it "
            "fingerprint=any");
      Dialer::Reply reply = TRY(dialer_.get(url, headers_for(url, ask), ask.patience));
      HttpResponseHead& head = reply.head;
      cookies_.take(url, head.headers);
      if (head.status / 100 == 2) return answer_of(std::move(reply), url, ask);

      const std::optional<std::string> location = take_field(head.headers, "location");
      if (location && std::ranges::count(kRedirections, head.status) > 0) {
        const Result<HttpUrl> next = follow_redirection(url, *location);
        if (!next) return errors::io("it redirects to what is no HTTP URL: give that URL itself");
        url = *next;
        challenged = false;
      } else if (head.status == 401 && url.has_login() && !std::exchange(challenged, true)) {
        TRY(login_.take_challenge(head.headers, "www-authenticate"));
        challenger_ = url.origin();
      } else {
        return refusal(head.status, url);
      }
    }
    return errors::io("it redirects in a circle: check the URL");
  }

  Fields headers_for(const HttpUrl& url, const Ask& ask) {
    Fields headers = {{"User-Agent", "mjpegd/" MJPEGD_VERSION},
                      {"Accept", "*/*"},
                      {"Accept-Encoding", "identity"},
                      {"Connection", "close"}};
    // One server's challenge must not decide how another is sent its password.
    if (url.has_login() && url.origin() == challenger_) {
      if (const auto login = login_.authorize(url.user, url.password, "GET", url.target))
        headers.push_back({"Authorization", *login});
    }
    if (const std::string cookies = cookies_.header_for(url); !cookies.empty())
      headers.push_back({"Cookie", cookies});
    if (ask.offset > 0 || ask.end) {
      headers.push_back({"Range", fmt::format("bytes={}-{}", ask.offset,
                                              ask.end ? std::to_string(*ask.end - 1) : "")});
    }
    return headers;
  }

  static Result<Answer> answer_of(Dialer::Reply reply, const HttpUrl& url, const Ask& ask) {
    HttpResponseHead& head = reply.head;
    const bool ranged = ask.offset > 0 || ask.end;
    const auto end_at_silence = std::bind_front(&ServerInput::end_at_silence, reply.body.get());
    Answer answer = {.body = std::move(reply.body),
                     .content_type = head.content_type,
                     .url = url.origin() + url.target,
                     .end_at_silence = end_at_silence};
    const std::optional<std::string> units = take_field(head.headers, "accept-ranges");
    answer.ranges = ranged                     ? Ranges::ignored
                    : !units                   ? Ranges::unknown
                    : lower(*units) == "bytes" ? Ranges::taken
                                               : Ranges::ignored;
    if (head.status == 206 && ranged) {
      const std::string range = lower(take_field(head.headers, "content-range").value_or(""));
      if (!range.starts_with(fmt::format("bytes {}-", ask.offset)))
        return errors::io(
            "it answers with other bytes than were asked for: download the file instead");
      answer.offset = ask.offset;
      answer.ranges = Ranges::taken;
    }
    if (answer.offset == 0 && is_compressed(head.headers)) {
      answer.body = TRY(inflate_input(std::move(answer.body)));
      // Its length and its ranges count the packed bytes.
      answer.ranges = Ranges::ignored;
      return answer;
    }
    if (answer.body->finite()) answer.end = answer.offset + *head.content_length;
    return answer;
  }

  static Error refusal(int status, const HttpUrl& url) {
    std::string_view cure = "check the URL, and that the camera has a stream to spare";
    if (status == 401 && !url.has_login())
      cure = "it wants a login, so give one as in http://USER:PASSWORD@HOST/";
    if (status == 401 && url.has_login()) cure = "check the user and the password";
    if (status == 403) cure = "check that this user and this address may watch";
    return errors::io("it answers {}: {}", status, cure);
  }

  const HttpUrl url_;
  /// Where the source itself was found. Only entries on that server get its login.
  HttpUrl home_;
  const bool verifies_;
  Dialer dialer_;
  HttpLogin login_;
  std::string challenger_;  ///< The origin whose challenge `login_` answers.
  CookieJar cookies_;
};

}  // namespace

Result<std::shared_ptr<Fetcher>> make_http_fetcher(const SourceRequest& request) {
  const HttpUrl url = TRY(parse_http_url(request.location.in_full()));
  return {std::make_shared<HttpFetcher>(url, request)};
}

}  // namespace mjpegd
