#pragma once

#include <set>

#include "connectors/connector.h"
#include "connectors/file_format.h"
#include "formats/clues.h"

namespace tailrace {

// Works out how to read each file of a source. The start of the file is nearly always enough. Where it raises a
// question, as 01/02/2024 does, the finder reads on until the data answers it: through the other files, and through a
// pipe for as long as that keeps delivering.
class LayoutFinder {
 public:
  LayoutFinder(const World& world, std::string pattern, FileFormat format, Schema schema)
      : world_(world), pattern_(std::move(pattern)), format_(std::move(format)), schema_(std::move(schema)) {}

  // Takes nothing out of the stream. Nothing if more has to arrive first.
  std::optional<FileLayout> Find(ByteStream& stream);
  // Whether the last file has values that can be read in two ways.
  bool LeftDoubt() const { return left_doubt_; }

 private:
  // A file's values as text, and what they have shown.
  struct Survey {
    Survey(const Schema& schema, const FileLayout& layout);
    // Looks at what is buffered and has not been seen. With `consume`, lets go of it.
    void Advance(ByteStream& stream, bool consume);

    Clues clues;
    std::shared_ptr<const Decoder> decoder;  // Null if no column can raise a question.
    size_t seen;                             // Of the buffered bytes.
  };

  std::optional<FileLayout> ReadStart(ByteStream& stream) const;
  void ReadOnInPipe(ByteStream& stream, Survey& survey) const;
  void ConsultFiles(const std::string& own_path, Survey& survey);
  // Reads the file from its start, for as long as `wants_more` says. Nothing for a file that cannot be read.
  std::optional<Clues> Scan(const std::string& path, const std::function<bool(const Clues&)>& wants_more) const;

  World world_;
  std::string pattern_;
  FileFormat format_;
  Schema schema_;

  Clues::Summary others_;
  std::set<std::string> glanced_at_;  // The files whose starts are in `others_`.
  std::set<std::string> scanned_;     // And those that it has more of.
  bool left_doubt_ = false;
};

// What is buffered, and whether that is all. If a quote has stayed open for longer than any record, it is the first
// lines.
std::pair<std::string_view, bool> HeadToJudge(const ByteStream& stream);
Error FirstRecordTooLong();

}  // namespace tailrace
