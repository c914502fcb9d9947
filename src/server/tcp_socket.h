#pragma once

#include <optional>
#include <string>
#include <utility>

#include "server/socket.h"
#include "server/tcp_stream.h"
#include "server/tls.h"

namespace tailrace {

class TcpSocket final : public Socket {
 public:
  // `certificate` may be null.
  TcpSocket(TcpStream& stream, std::string peer, const TlsCertificate* certificate)
      : stream_(stream), peer_(std::move(peer)), certificate_(certificate) {}

  size_t Read(std::span<char> into, int64_t deadline) override {
    return tls_ ? tls_->Read(into, deadline) : stream_.Read(into, deadline);
  }
  void Write(std::string_view bytes) override { tls_ ? tls_->Write(bytes) : stream_.Write(bytes); }

  bool OffersTls() const override { return certificate_ != nullptr; }
  void StartTls(int64_t deadline) override { tls_.emplace(*certificate_, stream_, deadline); }
  bool IsEncrypted() const override { return tls_.has_value(); }
  int Descriptor() const override { return stream_.Descriptor(); }
  std::string Peer() const override { return peer_; }

  // For a protocol in which the client just starts with a handshake.
  void StartTlsIfAsked(int64_t deadline) {
    constexpr char kHandshakeRecord = 0x16;
    if (OffersTls() && stream_.Peek(deadline) == kHandshakeRecord) StartTls(deadline);
  }
  void Finish() {
    if (tls_) tls_->Finish();
  }

 private:
  TcpStream& stream_;
  std::string peer_;
  const TlsCertificate* certificate_;
  std::optional<TlsSession> tls_;
};

}  // namespace tailrace
