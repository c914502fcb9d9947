#include "connectors/layout_finder.h"

#include <algorithm>
#include <array>

#include "connectors/file_list.h"

#include "connectors/file_names.h"

namespace tailrace {
namespace {

// A pipe with values that are in doubt gets this long for each further piece, and this long in all.
constexpr int64_t kPipeLull = 20 * kMillisecond;
constexpr int64_t kPipePatience = 500 * kMillisecond;

bool IsWhole(const ByteStream& stream) { return stream.Ended() && !stream.Damage(); }

}  // namespace

std::pair<std::string_view, bool> HeadToJudge(const ByteStream& stream) {
  const std::string_view head = stream.Buffered();
  const size_t line_end = head.size() > kMaxRecordBytes ? head.rfind('\n', kSampleBytes) : std::string_view::npos;
  if (line_end == std::string_view::npos) return {head, IsWhole(stream)};
  return {head.substr(0, line_end + 1), true};
}

Error FirstRecordTooLong() { return {sqlstate::kLimitExceeded, "line 1: the first record is longer than 64 MiB"}; }

LayoutFinder::Survey::Survey(const Schema& schema, const FileLayout& layout)
    : clues(schema, layout.options.spelling, layout.options.zone), seen(layout.preamble_bytes) {
  if (std::ranges::count(clues.Wanted(), true) == 0) return;
  Schema texts = schema;
  for (Field& field : texts) field.type = TypeId::kText;
  decoder = layout.make(texts, layout.options);
}

void LayoutFinder::Survey::Advance(ByteStream& stream, bool consume) {
  if (!decoder) return;
  const Decoded texts = decoder->Decode(CopyBlock(stream.Buffered().substr(seen)), clues.Wanted(), IsWhole(stream));
  clues.See(texts.batch);
  seen += texts.consumed;
  if (consume) stream.Skip(std::exchange(seen, 0));
}

std::optional<FileLayout> LayoutFinder::ReadStart(ByteStream& stream) const {
  stream.Fill(kHeadBytes);
  for (;;) {
    const std::string_view head = stream.Buffered();
    if (const std::optional<FormatOptions> options = format_.For(stream, schema_.size())) {
      const auto [text, whole] = HeadToJudge(stream);
      if (std::optional<FileLayout> layout = ReadLayout(text, whole, *options, schema_)) return layout;
      // What is left of a damaged file may be half a header.
      if (stream.Damage()) return ReadLayout(head.substr(0, head.rfind('\n') + 1), /*at_end=*/true, *options, schema_);
    }
    if (head.size() > kMaxRecordBytes) throw FirstRecordTooLong();
    if (!stream.Fill(std::clamp(2 * head.size(), kHeadBytes, kMaxRecordBytes + 1))) return std::nullopt;
  }
}

std::optional<FileLayout> LayoutFinder::Find(ByteStream& stream) {
  std::optional<FileLayout> layout;
  try {
    layout = ReadStart(stream);
  } catch (const Error& error) {
    if (error.state == sqlstate::kInterrupted || error.state == sqlstate::kIo) throw;
    throw InFile(error, stream.Path());
  }
  if (!layout) return std::nullopt;

  Survey survey(schema_, *layout);
  survey.Advance(stream, /*consume=*/false);
  if ((survey.clues.IsSilent() || survey.clues.InDoubt({}) || survey.clues.Borrows()) && stream.Fill(kSampleBytes)) {
    survey.Advance(stream, /*consume=*/false);
  }
  const bool can_reopen = stream.Path() != "-" && stream.File()->Status().regular;
  if (survey.clues.InDoubt({})) can_reopen ? ConsultFiles(stream.Path(), survey) : ReadOnInPipe(stream, survey);
  if (can_reopen && !stream.Ended() && survey.clues.Borrows()) {
    survey.clues = Scan(stream.Path(), [](const Clues& clues) {
                     return clues.Borrows() || !clues.Summarize().marks.other;
                   }).value_or(survey.clues);
  }
  left_doubt_ = survey.clues.InDoubt(others_);
  if (survey.clues.Settle(others_, schema_, *layout)) layout->decoder = layout->make(schema_, layout->options);
  layout->make = nullptr;  // It may hold on to the head.
  return layout;
}

void LayoutFinder::ReadOnInPipe(ByteStream& stream, Survey& survey) const {
  const int64_t deadline = world_.clock.Now() + kPipePatience;
  while (survey.clues.InDoubt({}) && !stream.Ended() && stream.Buffered().size() < kMaxRecordBytes &&
         world_.clock.Now() < deadline) {
    world_.clock.Wait(std::array{stream.File()->Descriptor()}, world_.clock.Now() + kPipeLull);
    if (!stream.Fill(stream.Buffered().size() + kSampleBytes)) return;
    survey.Advance(stream, /*consume=*/false);
  }
}

// The starts of all files cost least, and show whether the files agree.
void LayoutFinder::ConsultFiles(const std::string& own_path, Survey& survey) {
  const auto in_doubt = [&](const Clues& clues) { return clues.InDoubt(others_); };
  if (!in_doubt(survey.clues)) return;
  glanced_at_.insert(own_path);
  const std::vector<std::string> paths = ListFiles(world_.files, pattern_);
  for (const std::string& path : paths) {
    if (!glanced_at_.insert(path).second) continue;
    if (const auto clues = Scan(path, [](const Clues&) { return false; })) others_.Add(clues->Summarize());
  }
  if (!in_doubt(survey.clues)) return;
  scanned_.insert(own_path);
  if (std::optional<Clues> clues = Scan(own_path, in_doubt)) survey.clues = std::move(*clues);
  others_.Add(survey.clues.Summarize());
  for (const std::string& path : paths) {
    if (!in_doubt(survey.clues) || !scanned_.insert(path).second) continue;
    if (const auto clues = Scan(path, in_doubt)) others_.Add(clues->Summarize());
  }
}

std::optional<Clues> LayoutFinder::Scan(const std::string& path,
                                        const std::function<bool(const Clues&)>& wants_more) const {
  try {
    ByteStream stream(path, world_.files.Open(path), format_.text);
    const std::optional<FileLayout> layout = ReadStart(stream);
    if (!layout) return std::nullopt;
    Survey survey(schema_, *layout);
    for (uint64_t bytes = 0;; bytes += kBlockBytes) {
      ThrowIfInterrupted();
      survey.Advance(stream, /*consume=*/true);
      const size_t rest = stream.Buffered().size();
      // A column may start with values that raise no question.
      const bool wanted = wants_more(survey.clues) || (scanned_.contains(path) && bytes < kSampleBytes);
      if (!wanted || rest > kMaxRecordBytes || !stream.Fill(2 * rest + kBlockBytes)) return std::move(survey.clues);
    }
  } catch (const Error& error) {
    if (error.state == sqlstate::kInterrupted) throw;
    return std::nullopt;  // It is reported when its turn comes.
  }
}

}  // namespace tailrace
