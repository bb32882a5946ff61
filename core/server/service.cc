#include "core/server/service.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/core.h>
#include <glog/logging.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>

#include "io/socket.h"
#include "io/system_error.h"
#include "io/try.h"

namespace cairn {
namespace {

std::atomic<LogLevel> log_level = LogLevel::kNotice;

int OpenToAppend(const std::string& path) {
  return open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
}

void Redirect(int descriptor, std::initializer_list<int> targets) {
  if (descriptor < 0) return;
  for (const int target : targets) dup2(descriptor, target);
  close(descriptor);
}

class Log final : public google::LogSink {
 public:
  Log(std::string file, const Config& config)
      : file_(std::move(file)), syslog_(config.syslog), syslog_name_(config.syslog_name) {
    constexpr int kFacilities[] = {LOG_LOCAL0, LOG_LOCAL1, LOG_LOCAL2, LOG_LOCAL3, LOG_LOCAL4,
                                   LOG_LOCAL5, LOG_LOCAL6, LOG_LOCAL7, LOG_USER};
    if (syslog_) openlog(syslog_name_.c_str(), LOG_PID, kFacilities[config.syslog_facility]);
  }

  void send(google::LogSeverity severity, const char*, const char*, int, const google::LogMessageTime& time,
            const char* message, size_t size) override {
    const bool is_notice = severity == google::GLOG_INFO;
    if (log_level > (is_notice ? LogLevel::kNotice : LogLevel::kWarning)) return;
    if (syslog_) syslog(is_notice ? LOG_NOTICE : LOG_WARNING, "%.*s", static_cast<int>(size), message);
    const std::string line =
        fmt::format("{:%F %T}.{:03} {} {} {}\n", fmt::localtime(time.timestamp()), time.usec() / 1000,
                    getpid(), google::GetLogSeverityName(severity), std::string_view(message, size));
    // The file is opened for each line, so that it can be rotated with no signal.
    const int file = file_.empty() ? -1 : OpenToAppend(file_);
    [[maybe_unused]] const ssize_t written = write(file < 0 ? STDERR_FILENO : file, line.data(), line.size());
    if (file >= 0) close(file);
  }

 private:
  const std::string file_;
  const bool syslog_;
  const std::string syslog_name_;
};

absl::Status StartLog(const Config& config) {
  const std::string file = config.Locate(config.log_file);
  if (!file.empty()) {
    std::error_code ignored;
    if (file != config.log_file) std::filesystem::create_directory(config.directories.front(), ignored);
    const int descriptor = OpenToAppend(file);
    if (descriptor < 0) return io::SystemError(errno, "cannot open the log file", file);
    close(descriptor);
  }
  SetLogLevel(config.log_level);
  FLAGS_logtostderr = false;
  FLAGS_stderrthreshold = google::GLOG_FATAL;
  for (int severity = 0; severity < google::NUM_SEVERITIES; ++severity)
    google::SetLogDestination(severity, "");
  // Never destroyed: other threads may log until the process has gone.
  static Log* const log = new Log(file, config);
  google::AddLogSink(log);
  return absl::OkStatus();
}

// Returns, in the child, a pipe on which a byte lets the parent go.
absl::StatusOr<int> Fork() {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) return io::SystemError(errno, "cannot go to", "the background");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) {
    setsid();
    return ends[1];
  }
  if (char started = 0; TEMP_FAILURE_RETRY(read(ends[0], &started, 1)) == 1) _exit(0);
  waitpid(child, nullptr, 0);
  _exit(1);
}

}  // namespace

void SetLogLevel(LogLevel level) { log_level = level; }

absl::Status Service::Start(const Config& config) {
  TRY(StartLog(config));
  logs_elsewhere_ = !config.log_file.empty() || config.syslog;
  if (const char* const socket = std::getenv("NOTIFY_SOCKET");
      socket != nullptr && config.supervisor != Supervisor::kNone) {
    notify_socket_ = socket;
  } else if (config.supervisor == Supervisor::kSystemd) {
    LOG(WARNING) << "supervised is systemd, but NOTIFY_SOCKET is not set";
  }
  if (config.daemonize && notify_socket_.empty()) parent_ = TRY(Fork());
  return absl::OkStatus();
}

void Service::Detach(const Config& config) {
  if (const std::string path = config.Locate(config.pid_file); !path.empty()) {
    if (std::ofstream(path) << getpid() << std::endl) {
      pid_file_ = path;
    } else {
      LOG(WARNING) << io::SystemError(errno, "Cannot write the pid file", path).message();
    }
  }
  if (parent_ >= 0)
    Redirect(open("/dev/null", O_RDWR | O_CLOEXEC), {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  // A crash is reported on standard error.
  if (parent_ >= 0 && !config.log_file.empty())
    Redirect(OpenToAppend(config.Locate(config.log_file)), {STDERR_FILENO});
  if (parent_ < 0) return;
  [[maybe_unused]] const ssize_t written = write(parent_, "", 1);
  close(std::exchange(parent_, -1));
}

void Service::Notify(std::string_view state) const {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (notify_socket_.empty() || notify_socket_.size() >= sizeof address.sun_path) return;
  notify_socket_.copy(address.sun_path, notify_socket_.size());
  if (address.sun_path[0] == '@') address.sun_path[0] = '\0';
  const io::Socket sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + notify_socket_.size());
  if (sendto(sender.descriptor(), state.data(), state.size(), MSG_NOSIGNAL,
             reinterpret_cast<const sockaddr*>(&address), size) < 0) {
    PLOG(WARNING) << "Cannot notify systemd";
  }
}

void Service::Finish(const absl::Status& outcome) const {
  if (!pid_file_.empty()) unlink(pid_file_.c_str());
  // The caller reports it on standard error.
  if (!outcome.ok() && logs_elsewhere_) LOG(ERROR) << outcome.message();
}

}  // namespace cairn
