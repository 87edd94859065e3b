#include "server/security/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <fmt/core.h>
#include <system_error>

#include "proto/text.h"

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

}  // namespace

TlsSession::TlsSession(SSL_CTX* context, int descriptor) : ssl_(SSL_new(context), SSL_free) {
  if (!ssl_ || SSL_set_fd(ssl_.get(), descriptor) != 1) throw std::bad_alloc();
}

Result<TlsTrust> TlsTrust::load(const std::string& file, std::string_view flag) {
  TlsTrust trust;
  trust.flag_ = flag;
  trust.context_ = make_context(TLS_client_method());
  SSL_CTX* context = trust.context_.get();
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  const int loaded = file.empty() ? SSL_CTX_set_default_verify_paths(context)
                                  : SSL_CTX_load_verify_locations(context, file.c_str(), nullptr);
  if (loaded == 1) return trust;
  return Error{Error::Code::io,
               fmt::format("can't read the certificates in {}: {}", file, tls_reason())};
}

Result<TlsSession> TlsTrust::connect(int descriptor, const std::string& host) const {
  TlsSession session(context_.get(), descriptor);
  session.authorities_flag_ = flag_;
  SSL* ssl = session.ssl_.get();
  if (SSL_set1_host(ssl, host.c_str()) != 1)
    return Error{Error::Code::io, fmt::format("TLS can't check the name {}", host)};
  SSL_set_tlsext_host_name(ssl, host.c_str());
  SSL_set_connect_state(ssl);
  return session;
}

TlsTrust TlsTrust::anyone() {
  TlsTrust trust;
  trust.context_ = make_context(TLS_client_method());
  return trust;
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
  if (done && done->bytes == 0 && done->wait == Transferred::Wait::none) {
    return Error{Error::Code::io, "the connection failed: the peer has closed it"};
  }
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
  if (const long verdict = SSL_get_verify_result(ssl_.get());
      verdict != X509_V_OK && !authorities_flag_.empty()) {
    return Error{Error::Code::io,
                 fmt::format("the server's certificate is refused ({}): use the name that is in "
                             "it, and give its authority with {}",
                             X509_verify_cert_error_string(verdict), authorities_flag_)};
  }
  return Error{Error::Code::io, fmt::format("TLS failed: {}", tls_reason())};
}

Result<> TlsIdentity::load(const std::string& certificate_file, const std::string& key_file) {
  const std::shared_ptr<SSL_CTX> context = make_context(TLS_server_method());
  // A ticket would be bytes that a plain producer never reads: see docs/protocol.md.
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()) != 1) {
    return Error{Error::Code::io, fmt::format("can't use the certificate {} ({}): give a PEM file",
                                              certificate_file, tls_reason())};
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return Error{
        Error::Code::io,
        fmt::format(
            "can't use the key {} ({}): give the certificate's own, as PEM with no password",
            key_file, tls_reason())};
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
