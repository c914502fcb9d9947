#include "connectors/file_sink.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/folder_writer.h"
#include "connectors/partitioner.h"

namespace tailrace {
namespace {

class BorrowedOutput final : public OutputFile {
 public:
  explicit BorrowedOutput(OutputFile& file) : file_(file) {}
  void Write(std::string_view bytes) override { file_.Write(bytes); }

 private:
  OutputFile& file_;
};

class SingleFileWriter final : public SinkWriter {
 public:
  // A run that goes on from another and has no rows writes nothing at all, not even a header to a pipe.
  SingleFileWriter(FileSink sink, Schema schema, std::unique_ptr<Outlet> outlet, Parallel& workers, bool goes_on)
      : sink_(std::move(sink)), schema_(std::move(schema)), outlet_(std::move(outlet)), workers_(workers) {
    sink_.encoding.header &= !outlet_->has_start;
    if (!goes_on) Begin();
  }

  void Write(const Wave& wave) override {
    if (!rows_ && CountRows(wave) > 0) Begin();
    if (rows_) rows_->Write(wave);
  }
  void EndStep() override {
    if (rows_) rows_->EndStep();
  }
  void Release() override {
    if (rows_) rows_->Release();
  }
  void End() override {
    if (rows_) rows_->End();
  }

  std::optional<Handover> Seal() override {
    if (!outlet_->Holds()) return std::nullopt;
    Release();  // Rows that wait to be packed belong to the same steps.
    return outlet_->Seal();
  }
  SinkCut Cut(bool /*last*/) override { return outlet_->Cut(); }
  int64_t StepsWritten() const override { return outlet_->steps_written; }

 private:
  void Begin() { rows_ = sink_.Open(schema_, std::make_unique<BorrowedOutput>(*outlet_), workers_); }

  FileSink sink_;
  Schema schema_;
  std::unique_ptr<Outlet> outlet_;
  Parallel& workers_;
  std::unique_ptr<RowWriter> rows_;
};

// Whatever a descriptor leads to now, it may lead elsewhere in the next run.
bool IsPipe(const std::string& path, FileSystem& files) {
  if (path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/")) return true;
  const std::optional<FileStatus> status = files.Status(path);
  return status && !status->regular;
}

std::optional<FolderOptions> ReadFolderOptions(const Options& options, const std::string& path) {
  if (!path.ends_with('/')) {
    for (const char* name : {"partition_by", "roll_size", "roll_interval", "if_exists"}) {
      if (!options.Has(name)) continue;
      throw Error(sqlstate::kBadParameter, "the option \"{}\" is for a sink that writes to a folder", name)
          .WithHint("The path of a folder ends with a slash, as in path = 'out/'.")
          .At(options.OffsetOf(name));
    }
    return std::nullopt;
  }
  const std::optional<std::string> if_exists = options.OneOf("if_exists", {"fail", "replace", "append"});
  FolderOptions folder{.roll_size = static_cast<uint64_t>(options.Size("roll_size").value_or(128 << 20)),
                       .roll_interval = options.Duration("roll_interval").value_or(5 * kMinute),
                       .if_exists = if_exists == "replace"  ? IfExists::kReplace
                                    : if_exists == "append" ? IfExists::kAppend
                                                            : IfExists::kFail};
  if (folder.roll_interval == 0) throw options.Refuse("roll_interval", "longer than 0");
  if (const std::optional<std::string> names = options.Text("partition_by")) {
    for (const std::string_view name : Split(*names, ',')) folder.partition_by.emplace_back(Trim(name));
  }
  return folder;
}

}  // namespace

std::vector<std::string> FileSink::OptionNames() {
  return {"connector", "path",        "format",       "header",    "delimiter",     "null",     "escape_formulas",
          "guarantee", "compression", "partition_by", "roll_size", "roll_interval", "if_exists"};
}

FileSink::FileSink(const Options& options, const TimeZone& zone, bool escapes_by_default)
    : path(options.Text("path").value_or("")) {
  options.OneOf("connector", {"file"});
  if (path.empty()) throw Error(sqlstate::kBadParameter, "a sink needs the option \"path\"");
  std::string_view stem = path;
  compression = TakeCompressionEnding(stem);
  if (const auto packing = options.OneOf("compression", {"none", "gzip", "zstd"})) {
    compression = packing == "gzip" ? Compression::kGzip : packing == "zstd" ? Compression::kZstd : Compression::kNone;
  }
  const std::string name = ToLower(stem);
  const std::optional<std::string> format = options.OneOf("format", {"csv", "jsonl", "json"});
  json = format ? format != "csv" : name.ends_with(".jsonl") || name.ends_with(".json") || name.ends_with(".ndjson");
  encoding = {options.Boolean("header").value_or(true),
              options.Delimiter().value_or(name.ends_with(".tsv") ? '\t' : ','), options.Text("null").value_or(""),
              zone, options.Boolean("escape_formulas").value_or(escapes_by_default && !json)};
  if (json && encoding.escape_formulas) throw options.Refuse("escape_formulas", "false, since only CSV has formulas");
  const bool may_repeat = options.OneOf("guarantee", {"exactly_once", "at_least_once"}) == "at_least_once";
  guarantee = may_repeat ? Guarantee::kAtLeastOnce : Guarantee::kExactlyOnce;
  folder = ReadFolderOptions(options, path);
}

void FileSink::CheckColumns(const Schema& schema) const {
  if (folder) Partitioner(schema, folder->partition_by, encoding.zone).FileSchema();
}

std::unique_ptr<SinkWriter> FileSink::Start(const Schema& schema, const SinkWorld& world,
                                            const std::optional<SinkHistory>& history) const {
  if (folder) return StartFolderWriter(*this, schema, world, history);
  const bool is_pipe = !world.await_errands || IsPipe(path, world.disk);
  std::unique_ptr<Outlet> outlet = is_pipe ? OpenPipeOutlet(path, guarantee, world, history)
                                           : OpenFileOutlet(path, guarantee, {compression, !json}, world, history);
  const bool goes_on = is_pipe ? history && history->step > 0 : outlet->has_start;
  return std::make_unique<SingleFileWriter>(*this, schema, std::move(outlet), world.workers, goes_on);
}

std::unique_ptr<RowWriter> FileSink::Open(const Schema& schema, std::unique_ptr<OutputFile> file,
                                          Parallel& workers) const {
  return MakeEncodingWriter(MakeEncoder(schema), std::move(file), compression, workers);
}

std::unique_ptr<Encoder> FileSink::MakeEncoder(const Schema& schema) const {
  return json ? MakeJsonEncoder(schema, encoding) : MakeCsvEncoder(schema, encoding);
}

}  // namespace tailrace
