// One client's bytes, in and out. Only its worker touches it.
//
// Requests run straight from the receive buffer. Only what cannot run yet is copied, so an idle
// connection holds no buffer. One that does not read its replies stops being served, but it is still
// read from, up to a limit, so that a client that writes everything first does not deadlock.
#pragma once

#include <memory>
#include <optional>

#include "core/server/scratch.h"
#include "core/server/send_queue.h"
#include "core/server/session.h"
#include "io/byte_buffer.h"
#include "io/loop.h"
#include "resp/request_parser.h"

namespace cairn {

class Connection final : private io::StreamHandler {
 public:
  Connection(Worker& worker, io::Socket socket, std::shared_ptr<Client> client);

  Session& session() { return session_; }
  size_t output_bytes() const { return output_.bytes(); }

  // For its worker: goes on with input that had to wait, and with replies that had to.
  void Run();
  void Resume();
  void Flush();

  // Sends encoded bytes after the replies so far, once the log has acknowledged `group`. Closes the
  // connection if that takes it past client-output-buffer-limit.
  void Deliver(std::string_view bytes, GroupNumber group);

  // The same, at once and with no limit, for a sender that paces itself.
  void Send(resp::Output output);
  // If the next reply that waits for a group after `released` needs none after `overdue`, sends an error in
  // place of it and all later ones, and closes the connection.
  void FailReplies(GroupNumber released, GroupNumber overdue, std::string_view error);

  // Ends a blocked command with an error, or as if it had timed out. False if there is none any more.
  bool Unblock(std::optional<std::string_view> error);
  void TakeServedReply();
  // After its user's rules have changed.
  void RefuseBlockedIfForbidden();

  // Drops what has not been sent.
  void Close();
  void CloseAfterReplies();
  bool closed() const { return closed_; }
  // Whether the client will send no more.
  bool ended() const { return ended_; }

  // The worker's lists that it is on.
  bool scheduled = false;
  bool parked = false;
  bool held = false;

 private:
  void OnReceive(std::string_view bytes) override;
  void OnEnd() override;
  void OnSent(size_t bytes) override;
  void OnClosed() override;

  io::Stream& Attach(io::Socket socket);
  bool CanRun() const;
  // Runs requests from the front of `input`, and returns the rest.
  std::string_view Serve(std::string_view input);
  bool ServeBatch(std::string_view& input, Scratch& scratch, Reply& reply);
  // Adds to the start of a request that has been kept, copying little more than it needs, and runs it once it
  // is whole. Returns the bytes that come after whatever is still kept.
  std::string_view Complete(std::string_view bytes);
  void Keep(std::string_view bytes);
  void Enqueue(Reply& reply, GroupNumber group);
  bool HasRoomFor(size_t bytes);
  void Settle();
  void EndBlocked();

  Worker& worker_;
  Session session_;
  std::shared_ptr<io::Stream> tls_;
  io::Stream& stream_;
  resp::RequestParser parser_;

  io::ByteBuffer input_;
  size_t input_start_ = 0;
  io::ByteBuffer arrived_meanwhile_;  // While a long command of its own turns the loop.
  bool has_whole_request_ = false;    // As far as is known.
  bool incomplete_ = false;           // The input is the start of one large request.

  SendQueue output_;
  std::string own_messages_;  // Pushed to it by its own command, to follow that command's reply.
  GroupNumber own_messages_group_ = 0;
  GroupNumber awaited_group_ = 0;  // What the command behind Session::Await() wrote or read.
  std::optional<io::Duration> over_soft_limit_since_;
  uint64_t turn_ = 0;
  size_t share_ = 0;  // Commands that it may still run in that turn.
  bool serving_ = false;
  bool sending_ = false;
  bool receiving_ = true;
  bool ended_ = false;
  bool closed_ = false;
};

}  // namespace cairn
