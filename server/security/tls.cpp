#include "server/security/tls.h"

#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <system_error>

#include "encoder/base/locator.h"
#include "encoder/base/text.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// The first error in OpenSSL's queue is the cause of the others.
std::string tls_reason() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "the connection broke";
}

std::shared_ptr<SSL_CTX> make_context(const SSL_METHOD* method) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // Frames have their own lengths, so a cut is noticed without TLS's closing message.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  return context;
}

bool is_ip_address(const std::string& host) {
  const std::unique_ptr<ASN1_OCTET_STRING, void (*)(ASN1_OCTET_STRING*)> address(
      a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free);
  return address != nullptr;
}

/// Whether the first error in OpenSSL's queue says that the peer has only old versions or ciphers.
bool peer_is_outdated() {
  constexpr std::array kReasons = {SSL_R_UNSUPPORTED_PROTOCOL,
                                   SSL_R_TLSV1_ALERT_PROTOCOL_VERSION,
                                   SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE,
                                   SSL_R_DH_KEY_TOO_SMALL,
                                   SSL_R_UNSAFE_LEGACY_RENEGOTIATION_DISABLED,
                                   SSL_R_WRONG_SIGNATURE_TYPE};
  const unsigned long error = ERR_peek_error();
  return ERR_GET_LIB(error) == ERR_LIB_SSL &&
         std::ranges::count(kReasons, ERR_GET_REASON(error)) > 0;
}

}  // namespace

/// What a client asks of the server's certificate, and which one it was shown.
struct TlsSession::Verification {
  std::string_view authorities_flag;
  std::string pin;  ///< Empty if authorities decide.
  FingerprintAdvice advice;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> presented{};

  [[nodiscard]] std::string fingerprint() const {
    return fmt::format("{:02x}", fmt::join(presented, ""));
  }

  /// OpenSSL calls this in place of its own check of the chain.
  static int verify(X509_STORE_CTX* chain, void* /*argument*/) noexcept try {
    const auto* ssl =
        static_cast<SSL*>(X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
    auto& self = *static_cast<Verification*>(SSL_get_app_data(ssl));
    if (X509_digest(X509_STORE_CTX_get0_cert(chain), EVP_sha256(), self.presented.data(),
                    nullptr) != 1)
      return 0;
    if (self.pin.empty()) return X509_verify_cert(chain);
    if (self.pin == self.fingerprint()) return 1;
    X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
    return 0;
  } catch (const std::exception&) {
    return 0;
  }

  [[nodiscard]] Error refusal(long verdict) const {
    const char* reason = X509_verify_cert_error_string(verdict);
    if (!advice) {
      return errors::io(
          "the server's certificate is refused ({}): use the name that is in it, and give its "
          "authority with {}",
          reason, authorities_flag);
    }
    if (!pin.empty()) {
      return errors::forbidden(
          "its certificate is not the one whose fingerprint was given: only if you know that it "
          "has a new one, give {}",
          advice(fingerprint()));
    }
    return errors::forbidden(
        "its certificate is refused ({}): if this is the camera's own, give {}; or use the name "
        "that is in it, and give its authority with {}",
        reason, advice(fingerprint()), authorities_flag);
  }
};

Result<std::string> parse_fingerprint(std::string_view text) {
  std::string digits = lower(text);
  if (digits == kAnyFingerprint) return digits;
  std::erase(digits, ':');
  if (digits.size() == std::size_t{2} * SHA256_DIGEST_LENGTH &&
      digits.find_first_not_of("0123456789abcdef") == std::string::npos)
    return digits;
  return errors::bad_option(
      "fingerprint can't be {}: give the 64 hexadecimal digits of a certificate's SHA-256, or any",
      quote(text));
}

TlsSession::TlsSession(SSL_CTX* context, int descriptor) : ssl_(SSL_new(context), SSL_free) {
  if (!ssl_ || SSL_set_fd(ssl_.get(), descriptor) != 1) throw std::bad_alloc();
}

Result<TlsTrust> TlsTrust::load(const std::string& file, std::string_view flag,
                                FingerprintAdvice advice) {
  TlsTrust trust = pinned("", std::move(advice));
  trust.flag_ = flag;
  SSL_CTX* context = trust.context_.get();
  // A certificate in the file is believed even if whoever signed it is not there.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  const int loaded = file.empty() ? SSL_CTX_set_default_verify_paths(context)
                                  : SSL_CTX_load_verify_locations(context, file.c_str(), nullptr);
  if (loaded == 1) return trust;
  return errors::io("can't read the certificates in {}: {}", Locator(file).shown(), tls_reason());
}

TlsTrust TlsTrust::pinned(std::string fingerprint, FingerprintAdvice advice) {
  TlsTrust trust;
  trust.fingerprint_ = std::move(fingerprint);
  trust.advice_ = std::move(advice);
  trust.context_ = make_context(TLS_client_method());
  SSL_CTX_set_verify(trust.context_.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(trust.context_.get(), TlsSession::Verification::verify, nullptr);
  return trust;
}

TlsTrust TlsTrust::anyone() {
  TlsTrust trust;
  trust.context_ = make_context(TLS_client_method());
  SSL_CTX* context = trust.context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_VERSION);
  SSL_CTX_set_security_level(context, 0);
  SSL_CTX_set_options(context, SSL_OP_LEGACY_SERVER_CONNECT);
  return trust;
}

Result<TlsSession> TlsTrust::connect(int descriptor, const std::string& host) const {
  TlsSession session(context_.get(), descriptor);
  SSL* ssl = session.ssl_.get();
  if (SSL_get_verify_mode(ssl) != SSL_VERIFY_NONE) {
    session.verification_ = std::make_shared<TlsSession::Verification>(
        TlsSession::Verification{flag_, fingerprint_, advice_});
    if (SSL_set_app_data(ssl, session.verification_.get()) != 1) throw std::bad_alloc();
    if (SSL_set1_host(ssl, host.c_str()) != 1)
      return errors::io("TLS can't check the host's name: give a valid one");
  }
  // RFC 6066 allows only names here, and some servers hang up at an address.
  if (!is_ip_address(host)) SSL_set_tlsext_host_name(ssl, host.c_str());
  SSL_set_connect_state(ssl);
  return session;
}

Result<Transferred> TlsSession::read(std::span<std::uint8_t> space) {
  std::size_t bytes = 0;
  ERR_clear_error();
  const int result = SSL_read_ex(ssl_.get(), space.data(), space.size(), &bytes);
  return outcome(result, bytes);
}

Result<Transferred> TlsSession::write(std::span<const std::uint8_t> bytes) {
  std::size_t count = 0;
  ERR_clear_error();
  const int result = SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count);
  Result<Transferred> done = outcome(result, count);
  if (done && done->bytes == 0 && done->wait == Transferred::Wait::none)
    return errors::io("the connection failed: the peer has closed it");
  return done;
}

Transferred TlsSession::finish() {
  ERR_clear_error();
  const int result = SSL_shutdown(ssl_.get());
  const bool full = result < 0 && SSL_get_error(ssl_.get(), result) == SSL_ERROR_WANT_WRITE;
  return {0, full ? Transferred::Wait::writable : Transferred::Wait::none};
}

Result<Transferred> TlsSession::outcome(int result, std::size_t bytes) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_NONE || error == SSL_ERROR_ZERO_RETURN) return Transferred{bytes};
  if (error == SSL_ERROR_WANT_READ) return Transferred{0, Transferred::Wait::readable};
  if (error == SSL_ERROR_WANT_WRITE) return Transferred{0, Transferred::Wait::writable};
  if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK && verification_)
    return verification_->refusal(verdict);
  if (verification_ && verification_->advice && peer_is_outdated()) {
    return errors::forbidden(
        "its TLS is too old to be safe ({}): update the camera, or to take it unverified, give {}",
        tls_reason(), verification_->advice(kAnyFingerprint));
  }
  return errors::io("TLS failed: {}", tls_reason());
}

Result<> TlsIdentity::load(const std::string& certificate_file, const std::string& key_file) {
  const std::shared_ptr<SSL_CTX> context = make_context(TLS_server_method());
  // A ticket would be bytes that a plain producer never reads: see docs/protocol.md.
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()) != 1)
    return errors::io("can't use the certificate {} ({}): give a PEM file", certificate_file,
                      tls_reason());
  if (SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return errors::io(
        "can't use the key {} ({}): give the certificate's own, as PEM with no password", key_file,
        tls_reason());
  }
  const std::scoped_lock lock(mutex_);
  context_ = context;
  return {};
}

TlsSession TlsIdentity::accept(int descriptor) const {
  const std::scoped_lock lock(mutex_);
  TlsSession session(context_.get(), descriptor);
  SSL_set_accept_state(session.ssl_.get());
  return session;
}

}  // namespace mjpegd
