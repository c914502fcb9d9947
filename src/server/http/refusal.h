#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace tailrace::http {

// An error for which HTTP has a status of its own.
class Refusal : public Error {
 public:
  Refusal(int its_status, Error error) : Error(std::move(error)), status(its_status) {}

  int status;
};

int StatusOf(const Error& error);
// {"error":{"sqlstate":...,"message":...}}, on one line.
std::string ErrorJson(const Error& error);
std::string JsonString(std::string_view text);

}  // namespace tailrace::http
