#include <algorithm>
#include <array>

#include "base/calendar.h"
#include "connectors/file_reader.h"
#include "connectors/follower.h"

namespace tailrace {
namespace {

constexpr size_t kSampleBytes = size_t{1} << 20;
// How long inference waits for more of a pipe's rows once it has some.
constexpr int64_t kSamplePatience = 20 * kMillisecond;

std::optional<Format> NamedFormat(const Options& options) {
  const auto name = options.OneOf("format", {"csv", "jsonl", "json", "lines", "regex", "access_log", "logfmt"});
  if (options.Has("pattern")) {
    if (name && name != "regex") throw options.Refuse("format", "'regex' when there is a pattern");
    return Format::kRegex;
  }
  if (name == "regex") throw Error(sqlstate::kBadParameter, "the regex format needs the option \"pattern\"");
  if (name == "access_log") return Format::kAccessLog;
  if (name == "logfmt") return Format::kLogfmt;
  if (name == "lines") return Format::kLines;
  return name ? std::optional(name == "csv" ? Format::kCsv : Format::kJson) : std::nullopt;
}

class FileSource final : public Connector {
 public:
  FileSource(const Options& options, const World& world, const TimeZone& zone)
      : world_(world), path_(options.Text("path").value_or("")), text_(TextOptions::From(options)) {
    if (path_.empty()) throw Error(sqlstate::kBadParameter, "a file source needs the option \"path\"");
    const std::optional<FileStatus> status = world_.files.Status(path_);
    is_pipe_ = path_ == "-" || (status && !status->regular);
    follow_ = options.Boolean("follow").value_or(false) && !is_pipe_;
    format_.format = NamedFormat(options);
    format_.delimiter = options.Delimiter();
    format_.options = {.header = options.Boolean("header"), .null = options.Text("null"), .zone = zone};
    format_.options.pattern = options.Text("pattern").value_or("");
  }

  Extent GetExtent() const override {
    if (follow_) return Extent::kEndless;
    const std::optional<FileStatus> status = world_.files.Status(path_);
    return is_pipe_ && !(status && status->regular) ? Extent::kPipe : Extent::kBounded;
  }
  bool CanReread() const override { return !is_pipe_; }
  std::string PartitionName() const override { return path_ == "-" ? "stdin" : path_; }
  bool IsAbsent() const override { return follow_ && world_.files.Match(path_).empty(); }

  std::optional<uint64_t> Bytes() const override {
    if (is_pipe_ || follow_) return std::nullopt;
    uint64_t bytes = 0;
    for (const std::string& path : world_.files.Match(path_))
      bytes += world_.files.Status(path).value_or(FileStatus()).size;
    return bytes;
  }

  bool Reads(const FileStatus& file) const override {
    return std::ranges::any_of(world_.files.Match(path_), [&](const std::string& path) {
      return world_.files.Status(path).value_or(FileStatus()).identity == file.identity;
    });
  }

  Schema InferColumns() override {
    if (follow_) AwaitRows(world_.files, world_.clock, path_, text_);
    const std::vector<std::string> paths = ListFiles(world_.files, path_);
    if (paths.empty()) throw NoFileMatches(path_);
    const auto has_content = [&](const std::string& path) {
      return world_.files.Status(path).value_or(FileStatus()).size > 0;
    };
    const auto found = std::ranges::find_if(paths, has_content);
    const std::string& path = found == paths.end() ? paths[0] : *found;
    auto stream = std::make_unique<ByteStream>(path, world_.files.Open(path), text_);
    try {
      Schema schema = Sample(*stream);
      if (is_pipe_) sampled_ = std::move(stream);
      return schema;
    } catch (const Error& error) {
      throw stream->Damage().value_or(error).In(path == "-" ? "stdin" : path);
    }
  }

  void SetPath(size_t field, const std::string& path) override {
    if (format_.format.value_or(Format::kJson) != Format::kJson) Connector::SetPath(field, path);
    format_.format = Format::kJson;
    format_.options.paths.resize(std::max(format_.options.paths.size(), field + 1));
    format_.options.paths[field] = path;
  }

  void CheckColumns(const Schema& schema) const override {
    // Only CSV needs its file to tell whether the columns fit.
    if (format_.format.value_or(Format::kCsv) == Format::kCsv) return;
    ReadLayout("", /*at_end=*/true, *format_.For(path_, "", /*at_end=*/true), schema);
  }

  std::unique_ptr<Reader> Open(const Schema& schema, DemandPtr demand) override {
    BlockSource blocks(FileList(world_.files, world_.clock, path_, text_, follow_, std::move(sampled_)), format_,
                       schema);
    return std::make_unique<FileReader>(std::move(blocks), std::move(demand), world_.workers);
  }

 private:
  Schema Sample(ByteStream& stream) {
    std::optional<int64_t> deadline;
    for (size_t wanted = kSampleBytes;;) {
      stream.Fill(wanted);
      const std::string_view head = stream.Buffered();
      std::optional<FormatOptions> options = format_.For(stream.Path(), head, stream.Ended());
      const bool whole = stream.Ended() && !stream.Damage();
      const std::optional<Schema> schema = options ? InferSchema(head, whole, *options) : std::nullopt;
      const bool enough = stream.Ended() || head.size() >= wanted;
      if (schema && !deadline) deadline = world_.clock.Now() + kSamplePatience;
      if (schema && (enough || world_.clock.Now() >= *deadline)) {
        format_.format = options->format;
        format_.options.header = options->header;
        format_.options.paths = options->paths;
        format_.options.inferred = true;
        return *schema;
      }
      if (stream.Ended() || head.size() > kMaxRecordBytes) {
        throw Error(sqlstate::kLimitExceeded,
                    "the first record is longer than 64 MiB, or has a quote that never closes");
      }
      if (enough) {
        wanted = std::min(wanted * 4, kMaxRecordBytes + 1);
      } else {
        world_.clock.Wait(std::array{stream.File()->Descriptor()}, deadline.value_or(kNever));
        ThrowIfInterrupted();
      }
    }
  }

  World world_;
  std::string path_;
  TextOptions text_;
  bool is_pipe_;
  bool follow_;
  FileFormat format_;
  std::unique_ptr<ByteStream> sampled_;  // A pipe, with the bytes that inference took from it.
};

}  // namespace

ConnectorKind FileConnector() {
  return {"file",
          {"path", "format", "header", "delimiter", "null", "encoding", "line_end", "follow", "pattern"},
          [](const Options& options, const World& world, const TimeZone& zone) -> std::unique_ptr<Connector> {
            return std::make_unique<FileSource>(options, world, zone);
          }};
}

}  // namespace tailrace
