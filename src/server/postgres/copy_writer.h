#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/serving/connection.h"
#include "server/postgres/copy_options.h"
#include "server/postgres/wire.h"

namespace tailrace::postgres {

// The CopyInResponse or CopyOutResponse that `letter` stands for.
void SendCopyResponse(Wire& wire, char letter, const Schema& schema, const CopyOptions& options);

// Sends rows as COPY TO STDOUT does: a CopyData message for each.
class CopyWriter final : public Receiver {
 public:
  CopyWriter(Wire& wire, const CopyOptions& options, const TimeZone& zone);

  void Notice(const std::string& text) override;
  void Columns(const Schema& schema) override;
  void Rows(const Batch& batch) override;
  // Gives the number of rows.
  int64_t Finish();

 private:
  std::string& BeginBinary();
  void WriteBinaryRow(const Batch& batch, size_t row);
  void WriteLine(const Batch& batch, size_t row);
  // These rewrite the field that is at the end of `out`, from `start` on, if it needs that.
  void Protect(std::string& out, size_t start, bool forces_quotes);
  void AppendEscaped(std::string& out, std::string_view text) const;
  void AppendQuoted(std::string& out, std::string_view text) const;

  Wire& wire_;
  const CopyOptions& options_;
  TimeZone zone_;
  std::array<bool, 256> is_special_{};
  std::vector<bool> forces_quotes_;  // For each column.
  std::string field_;
  int64_t rows_ = 0;
};

}  // namespace tailrace::postgres
