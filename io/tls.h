// TLS on OpenSSL, with bytes in and bytes out, so that it needs nothing of a socket or a loop.
//
// Any thread may use a context. One thread uses a session at a time, and it may outlive its context.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "io/byte_buffer.h"

struct bio_st;
struct ssl_ctx_st;
struct ssl_st;

namespace cairn::io {

struct TlsOptions {
  enum class Verify : uint8_t { kAlways, kNever, kIfPresented };

  // A client need not have these.
  std::string certificate_file;
  std::string key_file;
  std::string key_password;
  // Who must have signed the peer's certificate. As in Redis, the name in it is not checked.
  std::string authority_file;
  std::string authority_directory;
  Verify verify = Verify::kAlways;

  std::string protocols;      // Such as "TLSv1.2 TLSv1.3", which is the default.
  std::string ciphers;        // Up to TLS 1.2.
  std::string cipher_suites;  // From TLS 1.3.

  // For a server.
  std::string dh_file;
  bool prefers_own_ciphers = false;
  bool resumes_sessions = true;
  int64_t cached_sessions = 20480;
  int64_t session_seconds = 300;
};

class TlsContext {
 public:
  enum class Role : uint8_t { kServer, kClient };

  // Reads the files, and blocks.
  static absl::StatusOr<std::shared_ptr<const TlsContext>> Load(Role role, const TlsOptions& options);

  explicit TlsContext(Role role);

 private:
  friend class TlsSession;

  const Role role_;
  const std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

class TlsSession {
 public:
  // A client's greeting is in outgoing() at once. `server_name` goes with it, unless that is an address.
  explicit TlsSession(const TlsContext& context, const std::string& server_name = {});
  TlsSession(const TlsSession&) = delete;

  // Takes what the peer sent, and appends what that decrypts to. After an error nothing more can be
  // received. kOutOfRange is the peer's orderly end, and the only one after which Write() still works.
  absl::Status Read(std::string_view encrypted, ByteBuffer& plain);
  // Once established. False if the session has failed.
  bool Write(std::string_view plain);
  // Says that nothing more will be written.
  void End();
  // What the calls above have left to be sent. The caller takes it.
  ByteBuffer& outgoing() { return outgoing_; }

  bool established() const { return established_; }
  // The common name in the peer's certificate, if it presented one that was verified.
  std::string PeerName() const;

 private:
  static int ReadFromPeer(bio_st* bio, char* into, int size);
  static int WriteToPeer(bio_st* bio, const char* bytes, int size);

  const std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string_view incoming_;
  ByteBuffer outgoing_;
  bool starved_ = false;  // OpenSSL asked for more than there was.
  bool established_ = false;
  bool failed_ = false;
};

}  // namespace cairn::io
