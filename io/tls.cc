#include "io/tls.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <glog/logging.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <climits>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "io/try.h"

namespace cairn::io {
namespace {

// The first of this thread's errors is the most telling. It clears them all.
std::string TakeError() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  const char* const reason =
      ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown error";
}

absl::Status Require(bool done, std::string_view what, const std::string& value) {
  if (done) return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format("cannot use the {} '{}': {}", what, value, TakeError()));
}

absl::Status SetProtocols(SSL_CTX* context, const std::string& names) {
  constexpr std::pair<const char*, uint64_t> kVersions[] = {{"TLSv1", SSL_OP_NO_TLSv1},
                                                            {"TLSv1.1", SSL_OP_NO_TLSv1_1},
                                                            {"TLSv1.2", SSL_OP_NO_TLSv1_2},
                                                            {"TLSv1.3", SSL_OP_NO_TLSv1_3}};
  uint64_t refused = SSL_OP_NO_SSL_MASK;
  for (const auto name : absl::StrSplit(names.empty() ? "TLSv1.2 TLSv1.3" : names, ' ', absl::SkipEmpty())) {
    const auto* const version =
        std::find_if(std::begin(kVersions), std::end(kVersions),
                     [&](const auto& known) { return absl::EqualsIgnoreCase(name, known.first); });
    if (version == std::end(kVersions))
      return absl::InvalidArgumentError("the protocols must be some of TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3");
    refused &= ~version->second;
  }
  SSL_CTX_set_options(context, refused);
  return absl::OkStatus();
}

absl::Status SetIdentity(SSL_CTX* context, const TlsOptions& options) {
  // OpenSSL's own would ask at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char* into, int size, int, void* password) {
    return password == nullptr
               ? 0
               : static_cast<int>(static_cast<const std::string*>(password)->copy(into, size));
  });
  TRY(Require(SSL_CTX_use_certificate_chain_file(context, options.certificate_file.c_str()) == 1,
              "certificate", options.certificate_file));
  SSL_CTX_set_default_passwd_cb_userdata(context, const_cast<std::string*>(&options.key_password));
  const bool loaded = SSL_CTX_use_PrivateKey_file(context, options.key_file.c_str(), SSL_FILETYPE_PEM) == 1;
  SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);
  return Require(loaded && SSL_CTX_check_private_key(context) == 1, "key", options.key_file);
}

absl::Status SetTrust(SSL_CTX* context, const TlsOptions& options) {
  const std::string& file = options.authority_file;
  const std::string& directory = options.authority_directory;
  TRY(Require(file.empty() || SSL_CTX_load_verify_file(context, file.c_str()) == 1, "CA certificate", file));
  TRY(Require(directory.empty() || SSL_CTX_load_verify_dir(context, directory.c_str()) == 1, "CA directory",
              directory));
  if (options.verify == TlsOptions::Verify::kNever) return absl::OkStatus();
  if (file.empty() && directory.empty())
    return absl::InvalidArgumentError("peers cannot be verified without a CA certificate");
  SSL_CTX_set_verify(
      context,
      SSL_VERIFY_PEER | (options.verify == TlsOptions::Verify::kAlways ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
      nullptr);
  return absl::OkStatus();
}

absl::Status SetServing(SSL_CTX* context, const TlsOptions& options) {
  if (options.prefers_own_ciphers) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  constexpr unsigned char kSessionContext[] = "cairn";
  SSL_CTX_set_session_id_context(context, kSessionContext, sizeof kSessionContext);
  SSL_CTX_set_session_cache_mode(context,
                                 options.resumes_sessions ? SSL_SESS_CACHE_SERVER : SSL_SESS_CACHE_OFF);
  SSL_CTX_sess_set_cache_size(context, options.cached_sessions);
  SSL_CTX_set_timeout(context, options.session_seconds);
  if (!options.resumes_sessions) {
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
  }
  SSL_CTX_set_dh_auto(context, options.dh_file.empty() ? 1 : 0);
  if (options.dh_file.empty()) return absl::OkStatus();
  const std::unique_ptr<BIO, int (*)(BIO*)> file(BIO_new_file(options.dh_file.c_str(), "r"), BIO_free);
  EVP_PKEY* const parameters = file ? PEM_read_bio_Parameters(file.get(), nullptr) : nullptr;
  const bool taken = parameters != nullptr && SSL_CTX_set0_tmp_dh_pkey(context, parameters) == 1;
  if (!taken) EVP_PKEY_free(parameters);
  return Require(taken, "DH parameters", options.dh_file);
}

bool IsAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 || inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

}  // namespace

TlsContext::TlsContext(Role role)
    : role_(role),
      context_(CHECK_NOTNULL(SSL_CTX_new(role == Role::kServer ? TLS_server_method() : TLS_client_method())),
               SSL_CTX_free) {}

absl::StatusOr<std::shared_ptr<const TlsContext>> TlsContext::Load(Role role, const TlsOptions& options) {
  const auto loaded = std::make_shared<const TlsContext>(role);
  SSL_CTX* const context = loaded->context_.get();
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  // An idle connection holds no buffer, and a record is not read in two steps.
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context, 1);
  TRY(SetProtocols(context, options.protocols));
  TRY(Require(options.ciphers.empty() || SSL_CTX_set_cipher_list(context, options.ciphers.c_str()) == 1,
              "ciphers", options.ciphers));
  TRY(Require(
      options.cipher_suites.empty() || SSL_CTX_set_ciphersuites(context, options.cipher_suites.c_str()) == 1,
      "cipher suites", options.cipher_suites));
  if (role == Role::kServer || !options.certificate_file.empty()) TRY(SetIdentity(context, options));
  TRY(SetTrust(context, options));
  if (role == Role::kServer) TRY(SetServing(context, options));
  return loaded;
}

TlsSession::TlsSession(const TlsContext& context, const std::string& server_name)
    : ssl_(CHECK_NOTNULL(SSL_new(context.context_.get())), SSL_free) {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* const made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "cairn");
    BIO_meth_set_read(made, ReadFromPeer);
    BIO_meth_set_write(made, WriteToPeer);
    BIO_meth_set_ctrl(made,
                      [](BIO*, int request, long, void*) { return request == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  BIO* const bio = CHECK_NOTNULL(BIO_new(method));
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
  if (context.role_ == TlsContext::Role::kServer) {
    SSL_set_accept_state(ssl_.get());
    return;
  }
  if (!server_name.empty() && !IsAddress(server_name))
    SSL_set_tlsext_host_name(ssl_.get(), server_name.c_str());
  SSL_connect(ssl_.get());
}

int TlsSession::ReadFromPeer(BIO* bio, char* into, int size) {
  TlsSession& session = *static_cast<TlsSession*>(BIO_get_data(bio));
  BIO_clear_retry_flags(bio);
  if (session.incoming_.empty()) {
    session.starved_ = true;
    BIO_set_retry_read(bio);
    return -1;
  }
  const size_t taken = session.incoming_.copy(into, size);
  session.incoming_.remove_prefix(taken);
  return static_cast<int>(taken);
}

int TlsSession::WriteToPeer(BIO* bio, const char* bytes, int size) {
  static_cast<TlsSession*>(BIO_get_data(bio))->outgoing_.Append({bytes, static_cast<size_t>(size)});
  return size;
}

absl::Status TlsSession::Read(std::string_view encrypted, ByteBuffer& plain) {
  SSL* const ssl = ssl_.get();
  incoming_ = encrypted;
  starved_ = false;
  plain.Reserve(encrypted.size());
  bool progressed = true;
  while (progressed && (!incoming_.empty() || SSL_has_pending(ssl) == 1)) {
    char* const into = plain.Reserve(std::max(SSL_pending(ssl), 1));
    size_t size = 0;
    progressed =
        SSL_read_ex(ssl, into, std::min<size_t>(plain.capacity() - plain.size(), INT_MAX), &size) == 1;
    plain.Commit(into + size);
  }
  incoming_ = {};
  established_ = established_ || !plain.empty() || SSL_is_init_finished(ssl) == 1;
  if (progressed || starved_) return absl::OkStatus();
  if (SSL_get_error(ssl, 0) == SSL_ERROR_ZERO_RETURN && established_)
    return absl::OutOfRangeError("the peer has closed the connection");
  failed_ = true;
  std::string reason = TakeError();
  if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK)
    reason = fmt::format("{}: {}", reason, X509_verify_cert_error_string(verdict));
  return absl::UnavailableError(reason);
}

bool TlsSession::Write(std::string_view plain) {
  DCHECK(established_);
  if (size_t size = 0;
      !failed_ && !plain.empty() && SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &size) != 1) {
    failed_ = true;
    ERR_clear_error();
  }
  return !failed_;
}

void TlsSession::End() {
  if (established_ && !failed_ && SSL_shutdown(ssl_.get()) < 0) ERR_clear_error();
}

std::string TlsSession::PeerName() const {
  const X509* const certificate = SSL_get0_peer_certificate(ssl_.get());
  if (certificate == nullptr || SSL_get_verify_result(ssl_.get()) != X509_V_OK) return {};
  const X509_NAME* const subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  unsigned char* text = nullptr;
  const int size =
      index < 0 ? -1
                : ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  std::string name = size > 0 ? std::string(text, text + size) : std::string();
  OPENSSL_free(text);
  return name;
}

}  // namespace cairn::io
