#include "server/postgres/copy_reader.h"
#include "server/postgres/copy_writer.h"
#include "server/postgres/executor.h"

// The messages of COPY FROM STDIN and COPY TO STDOUT.
namespace tailrace::postgres {
namespace {

std::unique_ptr<CopyReader> MakeCopyReader(const CopyTarget& target) {
  if (target.options.format == CopyOptions::Format::kText) return MakeTextCopyReader(target);
  if (target.options.format == CopyOptions::Format::kBinary) return MakeBinaryCopyReader(target);
  return MakeFileCopyReader(target);
}

// What the client still sends after an error is ignored by the conversation.
void ReceiveCopyData(Wire& wire, CopyReader& reader, size_t limit) {
  size_t received = 0;
  while (true) {
    const char letter = wire.Peek();
    if (std::string_view("dcfHS").find(letter) == std::string_view::npos)
      ThrowViolation(fmt::format("unexpected message type 0x{:02X} during COPY from stdin", uint8_t(letter)));
    MessageBody body = wire.TakeMessage();
    if (letter == 'c') return;
    if (letter == 'f') throw Error(sqlstate::kInterrupted, "COPY from stdin failed: {}", body.String());
    if (letter != 'd') continue;  // A client sends Flush or Sync before it knows that its statement is a COPY.
    received += body.Rest().size();
    if (received > limit) {
      throw Error(sqlstate::kLimitExceeded, "the data of one COPY may have {} bytes", limit)
          .WithHint("Send it in parts. The server's --max-upload-size sets the limit.");
    }
    reader.Add(body.Rest());
  }
}

}  // namespace

Reply Executor::CopyIn(const ast::Statement& statement, const Request& request, Receiver& out) {
  ast::Statement settled = statement;
  auto& copy = std::get<ast::Copy>(settled.node);
  const CopyTarget target{copy.target.text, connection_.Describe(statement).copied.value(), CopyOptions(copy),
                          connection_.Zone()};
  const std::unique_ptr<CopyReader> reader = MakeCopyReader(target);
  SendCopyResponse(wire_, 'G', target.columns, target.options);
  wire_.Flush();
  ReceiveCopyData(wire_, *reader, limits_.upload_bytes);
  const auto upload = std::make_shared<Upload>(reader->Finish(copy.options));
  return connection_.Execute(settled, {.upload = upload, .more_follows = request.more_follows}, out);
}

Reply Executor::CopyOut(const ast::Statement& statement, const Request& request) {
  const CopyOptions options(std::get<ast::Copy>(statement.node));
  CopyWriter writer(wire_, options, connection_.Zone());
  const Reply reply = connection_.Execute(statement, request, writer);
  if (reply.subscriber) Follow(*reply.subscriber, writer);
  return {"COPY", writer.Finish()};
}

}  // namespace tailrace::postgres
