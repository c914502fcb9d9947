#pragma once

#include <string>
#include <string_view>

#include "server/context.h"

// What a service manager such as systemd gets to hear.
namespace tailrace {

// One line on standard error, whatever is in the text. From any thread.
void WriteLogLine(LogLevel level, const std::string& text);

// As sd_notify: "READY=1" or "STOPPING=1". It does nothing unless NOTIFY_SOCKET is set.
void NotifyServiceManager(std::string_view state);

}  // namespace tailrace
