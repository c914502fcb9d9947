#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/openssl.h"
#include "server/tcp_stream.h"

struct bio_st;
struct ssl_st;
struct ssl_ctx_st;

namespace tailrace {

// A certificate chain and its key, from PEM files.
class TlsCertificate {
 public:
  TlsCertificate(const std::string& chain_path, const std::string& key_path);

 private:
  friend class TlsSession;

  OpenSslHandle<ssl_ctx_st> context_;
};

// The server's side of TLS on a stream. It reads, writes and fails as a Socket does.
class TlsSession {
 public:
  // Does the handshake.
  TlsSession(const TlsCertificate& certificate, TcpStream& stream, int64_t deadline);

  size_t Read(std::span<char> into, int64_t deadline);
  void Write(std::string_view bytes);
  // Tells the peer that nothing was cut off.
  void Finish();

 private:
  // After a call that did not succeed: gets it more input, or throws. False at the deadline.
  bool Refill(int result, int64_t deadline);
  void Flush();

  TcpStream& stream_;
  OpenSslHandle<ssl_st> session_;
  // OpenSSL works on these two buffers, which `session_` owns, so that only the stream ever waits.
  bio_st* received_ = nullptr;
  bio_st* to_send_ = nullptr;
  std::vector<char> scratch_;
};

}  // namespace tailrace
