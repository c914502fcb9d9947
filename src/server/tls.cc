#include "server/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <new>

namespace tailrace {
namespace {

constexpr size_t kTlsPieceBytes = 64 << 10;

// The first cause on this thread's list, which it empties.
std::string TakeTlsFailure() {
  const unsigned long code = TR_OPENSSL(ERR_get_error)();
  TR_OPENSSL(ERR_clear_error)();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = TR_OPENSSL(ERR_reason_error_string)(code);
  return reason != nullptr ? reason : "no cause is given";
}

}  // namespace

TlsCertificate::TlsCertificate(const std::string& chain_path, const std::string& key_path)
    : context_(TR_OPENSSL(SSL_CTX_new)(TR_OPENSSL(TLS_server_method)()), TR_OPENSSL(SSL_CTX_free)) {
  SSL_CTX* context = context_.get();
  if (context == nullptr) throw Error(sqlstate::kInternal, "could not set up TLS: {}", TakeTlsFailure());
  TR_OPENSSL(SSL_CTX_ctrl)(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
  TR_OPENSSL(SSL_CTX_ctrl)(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, nullptr);
  TR_OPENSSL(SSL_CTX_set_options)
  (context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
  TR_OPENSSL(SSL_CTX_set_num_tickets)(context, 0);
  // A service has nobody to ask for a passphrase.
  TR_OPENSSL(SSL_CTX_set_default_passwd_cb)(context, [](char*, int, int, void*) { return 0; });
  if (TR_OPENSSL(SSL_CTX_use_certificate_chain_file)(context, chain_path.c_str()) != 1) {
    throw Error(sqlstate::kBadParameter, "could not load the certificate \"{}\": {}", chain_path, TakeTlsFailure())
        .WithHint("It has to be in PEM format.");
  }
  if (TR_OPENSSL(SSL_CTX_use_PrivateKey_file)(context, key_path.c_str(), SSL_FILETYPE_PEM) != 1 ||
      TR_OPENSSL(SSL_CTX_check_private_key)(context) != 1) {
    throw Error(sqlstate::kBadParameter, "could not load the key \"{}\": {}", key_path, TakeTlsFailure())
        .WithHint("It has to be the key of the certificate, in PEM format and without a passphrase.");
  }
}

TlsSession::TlsSession(const TlsCertificate& certificate, TcpStream& stream, int64_t deadline)
    : stream_(stream),
      session_(TR_OPENSSL(SSL_new)(certificate.context_.get()), TR_OPENSSL(SSL_free)),
      scratch_(kTlsPieceBytes + 1024) {  // With room for the headers of a piece's records.
  if (!session_) throw std::bad_alloc();
  received_ = TR_OPENSSL(BIO_new)(TR_OPENSSL(BIO_s_mem)());
  to_send_ = TR_OPENSSL(BIO_new)(TR_OPENSSL(BIO_s_mem)());
  TR_OPENSSL(SSL_set_bio)(session_.get(), received_, to_send_);
  if (received_ == nullptr || to_send_ == nullptr) throw std::bad_alloc();
  for (int result = 0; (result = TR_OPENSSL(SSL_accept)(session_.get())) != 1;) {
    if (!Refill(result, deadline)) throw Error(sqlstate::kConnectionLost, "the TLS handshake took too long");
  }
  Flush();
}

void TlsSession::Flush() {
  for (size_t size = 0; TR_OPENSSL(BIO_read_ex)(to_send_, scratch_.data(), scratch_.size(), &size) == 1;) {
    stream_.Write({scratch_.data(), size});
  }
}

bool TlsSession::Refill(int result, int64_t deadline) {
  const int need = TR_OPENSSL(SSL_get_error)(session_.get(), result);
  const std::string failure = need == SSL_ERROR_WANT_READ ? "" : TakeTlsFailure();
  Flush();
  if (need == SSL_ERROR_ZERO_RETURN) throw Error(sqlstate::kConnectionLost, "the client has closed the connection");
  if (!failure.empty()) throw Error(sqlstate::kConnectionLost, "TLS has failed: {}", failure);
  const int size = static_cast<int>(stream_.Read(scratch_, deadline));
  if (size > 0 && TR_OPENSSL(BIO_write)(received_, scratch_.data(), size) != size) throw std::bad_alloc();
  return size > 0;
}

size_t TlsSession::Read(std::span<char> into, int64_t deadline) {
  size_t size = 0;
  while (TR_OPENSSL(SSL_read_ex)(session_.get(), into.data(), into.size(), &size) != 1) {
    if (!Refill(0, deadline)) return 0;
  }
  return size;
}

void TlsSession::Write(std::string_view bytes) {
  for (size_t size = 0; !bytes.empty(); bytes.remove_prefix(size)) {
    if (TR_OPENSSL(SSL_write_ex)(session_.get(), bytes.data(), std::min(bytes.size(), kTlsPieceBytes), &size) != 1) {
      throw Error(sqlstate::kConnectionLost, "TLS has failed: {}", TakeTlsFailure());
    }
    Flush();
  }
}

void TlsSession::Finish() {
  TR_OPENSSL(SSL_shutdown)(session_.get());
  Flush();
}

}  // namespace tailrace
