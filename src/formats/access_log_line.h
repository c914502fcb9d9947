#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tailrace {

// A line of a web server's log, in the common format or the combined one:
//
//   [vhost] client ident user [time] "request" status bytes ["referer" "user agent"] ["forwarded for"] [extra]
class AccessLogLine {
 public:
  enum Part : uint8_t {
    kClient,
    kIdent,
    kUser,
    kTime,
    kMethod,
    kPath,
    kProtocol,
    kStatus,
    kBytes,
    kReferer,
    kUserAgent,
    kVhost,
    kForwardedFor,
    kExtra,
    kRequest,
    kParts,
  };

  // Gives what was expected and is not there, or null for a good line. It leaves the request in one piece.
  const char* Split(std::string_view line);
  // Finds the method, the path and the protocol, if the request has them.
  void SplitRequest();

  // Still escaped. A part that is absent or "-" has null data.
  std::array<std::string_view, kParts> parts;

 private:
  bool SplitOrigin(std::string_view text);
  bool TakeQuoted(Part part);
  bool TakeNumber(Part part);
  void Set(Part part, std::string_view text) { parts[part] = text == "-" ? std::string_view() : text; }

  std::string_view rest_;
};

}  // namespace tailrace
