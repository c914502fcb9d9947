#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/serving/connection.h"
#include "server/postgres/wire.h"

// What the server says about a statement.
namespace tailrace::postgres {

// 0 is text and 1 is binary. There is none if all are text, one for all, or one each.
using Formats = std::span<const int16_t>;
inline bool IsBinary(Formats formats, size_t index) {
  return !formats.empty() && formats[formats.size() == 1 ? 0 : index] == 1;
}

// `script` is the text that the error's offset is in, if any.
void SendError(Wire& wire, const Error& error, bool is_fatal, std::string_view script = {});
void SendNotice(Wire& wire, const std::string& text);
void SendRowDescription(Wire& wire, const Schema& schema, Formats formats);
void SendCommandComplete(Wire& wire, std::string_view command, std::optional<int64_t> rows);

// Throws if a client that was told of the first could not read rows of the second.
void CheckSameResultTypes(const std::optional<Schema>& described, const std::optional<Schema>& present);
void CheckColumnCount(const Schema& schema);

// Sends rows as DataRow messages.
class RowWriter final : public Receiver {
 public:
  // Without `described`, it sends a RowDescription first.
  RowWriter(Wire& wire, const Connection& connection, Formats formats, const std::optional<Schema>* described)
      : wire_(wire), connection_(connection), formats_(formats), described_(described) {}

  void Notice(const std::string& text) override { SendNotice(wire_, text); }
  void Columns(const Schema& schema) override;
  void Rows(const Batch& batch) override;

 private:
  Wire& wire_;
  const Connection& connection_;
  Formats formats_;
  const std::optional<Schema>* described_;
};

}  // namespace tailrace::postgres
