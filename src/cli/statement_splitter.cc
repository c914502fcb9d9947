#include "cli/statement_splitter.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace tailrace {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

void FollowParentheses(const Token& token, size_t& depth) {
  if (token.spelling == "(") ++depth;
  if (token.spelling == ")" && depth > 0) --depth;
}

bool IsCommandWord(const Token& token, std::string_view text) {
  if (token.kind != Token::Kind::kWord || (token.text != "quit" && token.text != "exit" && token.text != "help")) {
    return false;
  }
  const std::string_view rest = Trim(text.substr(EndOf(token), text.find('\n', token.offset) - EndOf(token)));
  return rest.empty() || rest == ";";
}

}  // namespace

void StatementSplitter::Add(std::string_view lines) {
  const size_t done = start_.value_or(scanned_);
  if (counted_ < done) Cut(done, done, /*is_command=*/false);
  text_.erase(0, done);
  scanned_ -= done;
  counted_ -= done;
  if (start_) start_ = 0;
  if (text_.empty() && line_ == 1 && lines.starts_with(kByteOrderMark)) lines.remove_prefix(kByteOrderMark.size());
  text_ += lines;
}

StatementSplitter::Piece StatementSplitter::Cut(size_t begin, size_t end, bool is_command) {
  line_ += std::count(text_.data() + counted_, text_.data() + begin, '\n');
  counted_ = begin;
  return {text_.substr(begin, end - begin), line_, is_command};
}

std::optional<StatementSplitter::Piece> StatementSplitter::Next() {
  while (true) {
    const Token token = ScanToken(text_, scanned_);
    in_comment_ = token.kind == Token::Kind::kUnfinished && token.spelling.starts_with("/*");
    if (token.spelling == "\\" || (!start_ && IsCommandWord(token, text_))) {
      scanned_ = std::min(text_.find('\n', token.offset), text_.size());
      Piece command = Cut(token.offset, scanned_, /*is_command=*/true);
      std::fill(text_.data() + token.offset, text_.data() + scanned_, ' ');  // The statement around it goes on.
      return command;
    }
    if (!start_ && token.kind != Token::Kind::kEnd && !in_comment_ && token.spelling != ";") {
      start_ = token.offset;
      start_line_ = Cut(token.offset, token.offset, /*is_command=*/false).line;
    }
    if (token.kind == Token::Kind::kEnd || token.kind == Token::Kind::kUnfinished) {
      scanned_ = token.offset;
      return std::nullopt;
    }
    scanned_ = EndOf(token);
    FollowParentheses(token, depth_);
    if (token.spelling == ";" && depth_ == 0 && start_) {
      const size_t start = *std::exchange(start_, std::nullopt);
      return Piece{text_.substr(start, scanned_ - start), start_line_, false};
    }
  }
}

std::optional<StatementSplitter::Piece> StatementSplitter::TakeRest() {
  std::optional<Piece> rest;
  if (start_) {
    rest = {text_.substr(*start_), start_line_, false};
  } else if (in_comment_) {
    rest = Cut(scanned_, text_.size(), /*is_command=*/false);
  }
  *this = {};
  return rest;
}

bool IsCompleteEntry(std::string_view entry) {
  StatementSplitter splitter;
  splitter.Add(entry);
  const auto last_line = static_cast<size_t>(std::ranges::count(entry, '\n')) + 1;
  while (const std::optional<StatementSplitter::Piece> piece = splitter.Next()) {
    if (piece->is_command && piece->line == last_line) return true;
  }
  return !splitter.TakeRest();
}

std::string OpenAtLineStarts(std::string_view entry) {
  std::string open;
  size_t depth = 0;
  const auto note = [&](std::string_view part, char what) { open.append(std::ranges::count(part, '\n'), what); };
  for (size_t offset = 0; offset < entry.size();) {
    const Token token = ScanToken(entry, offset);
    note(entry.substr(offset, token.offset - offset), depth > 0 ? '(' : ' ');
    offset = token.spelling == "\\" ? entry.find('\n', token.offset) : EndOf(token);
    FollowParentheses(token, depth);
    const size_t mark = token.spelling.find_first_of("'\"`$*");
    if (mark != std::string_view::npos) note(token.spelling, token.spelling[mark]);
  }
  return open;
}

}  // namespace tailrace
