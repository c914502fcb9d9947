#include "connectors/encoding.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include "base/text.h"

namespace tailrace {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kJudgedBytes = 512;

bool IsOpen(iconv_t converter) { return reinterpret_cast<intptr_t>(converter) != -1; }

bool IconvKnows(const std::string& name) {
  iconv_t converter = iconv_open("UTF-8", name.c_str());
  if (IsOpen(converter)) iconv_close(converter);
  return IsOpen(converter);
}

// The size of a line end: 2 in UTF-16, 4 in UTF-32, and else 1. The first one may come with a mark.
size_t UnitBytes(const std::string& encoding) {
  iconv_t converter = iconv_open(encoding.c_str(), "UTF-8");
  if (!IsOpen(converter)) return 1;
  size_t written = 0;
  for (int round = 0; round < 2; ++round) {
    char line_end = '\n';
    std::array<char, 16> bytes{};
    char* from = &line_end;
    char* to = bytes.data();
    size_t left = 1;
    size_t room = bytes.size();
    iconv(converter, &from, &left, &to, &room);
    written = bytes.size() - room;
  }
  iconv_close(converter);
  return std::max<size_t>(written, 1);
}

bool IsTextByte(char c) { return static_cast<unsigned char>(c) >= ' ' || IsSpace(c); }

struct BinaryKind {
  std::string_view magic;
  std::string_view what;
  std::string_view hint;
  size_t offset = 0;
};

constexpr std::string_view kExportHint = "Export its rows as CSV or JSON lines.";
constexpr BinaryKind kBinaryKinds[] = {
    {"PK\x03\x04", "a zip archive or a workbook (.xlsx, .ods)",
     "Save a workbook as CSV. Read an archive with: unzip -p FILE | tailrace ..., and the path '-'."},
    {"\xD0\xCF\x11\xE0", "an Excel workbook (.xls) or another Office document", "Save it as CSV."},
    {"PAR1\x15", "a Parquet file", kExportHint},
    {"ARROW1\0"sv, "an Arrow file", kExportHint},
    {"Obj\x01", "an Avro file", kExportHint},
    {"SQLite format 3\0"sv, "an SQLite database", "Export a table with: sqlite3 -csv -header FILE 'SELECT * FROM t'"},
    {"%PDF-", "a PDF document", "Get the table as CSV from the program that made it."},
    {"1AY&SY", "packed with bzip2", "Read it with: bzip2 -dc FILE | tailrace ..., and the path '-'.", 4},
    {"\xFD\x37zXZ", "packed with xz", "Read it with: xz -dc FILE | tailrace ..., and the path '-'."},
    {"\x04\x22\x4D\x18", "packed with lz4", "Read it with: lz4 -dc FILE | tailrace ..., and the path '-'."},
    {"7z\xBC\xAF", "a 7-Zip archive", "Unpack it first."},
    {"ustar\0"sv, "a tar archive", "Unpack it first.", 257},
    {"ustar  \0"sv, "a tar archive", "Unpack it first.", 257},
    {"\x1F\x8B\x08", "packed twice", "Unpack it once first."},
};

}  // namespace

std::optional<std::string> FindEncoding(std::string_view name) {
  // iconv takes "" for the locale's encoding, and //IGNORE for leave to drop bytes.
  const auto is_name_char = [](char c) { return IsLetter(c) || IsDigit(c) || "-_.: "sv.find(c) != std::string::npos; };
  const std::string loose = LooseName(name);
  if (loose.empty() || !std::ranges::all_of(name, is_name_char)) return std::nullopt;
  // Like browsers, this takes Shift JIS for Windows' form of it, in which a backslash is no yen sign.
  constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
      {"utf8", kUtf8},     {"utf8sig", kUtf8},    {"utf8bom", kUtf8}, {"utf8mb4", kUtf8},
      {"utf16", "utf-16"}, {"shiftjis", "cp932"}, {"sjis", "cp932"},  {"macroman", "macintosh"},
  };
  for (const auto& [alias, known] : kAliases) {
    if (loose == alias) return std::string(known);
  }
  std::string dashed = ToLower(name);
  std::ranges::replace(dashed, '_', '-');
  const std::string code_page = "cp" + loose.substr(std::min(loose.find_first_of("0123456789"), loose.size()));
  for (const std::string& spelling : {ToLower(name), dashed, loose, loose.starts_with("win") ? code_page : loose}) {
    if (IconvKnows(spelling)) return spelling;
  }
  return std::nullopt;
}

bool IsTooShortToJudge(std::string_view head) {
  if (head.size() < 4 && head.find('\0') != std::string_view::npos) return true;
  return head.size() < kJudgedBytes && head.find_first_of("\r\n}") == std::string_view::npos;
}

std::optional<Error> RecogniseBinary(std::string_view head) {
  for (const BinaryKind& kind : kBinaryKinds) {
    if (!head.substr(std::min(kind.offset, head.size())).starts_with(kind.magic)) continue;
    return Error(sqlstate::kWrongObjectType, "the file is not text: it is {}", kind.what)
        .WithHint(std::string(kind.hint));
  }
  return std::nullopt;
}

std::optional<ByteOrderMark> FindMark(std::string_view head) {
  constexpr ByteOrderMark kMarks[] = {
      {"\xEF\xBB\xBF", kUtf8},  {"\xFF\xFE\0\0"sv, "utf-32le"}, {"\0\0\xFE\xFF"sv, "utf-32be"},
      {"\xFF\xFE", "utf-16le"}, {"\xFE\xFF", "utf-16be"},
  };
  for (const ByteOrderMark& mark : kMarks) {
    if (head.starts_with(mark.bytes)) return mark;
  }
  return std::nullopt;
}

std::optional<std::string_view> RecogniseUtf16(std::string_view head) {
  head = head.substr(0, kJudgedBytes);
  size_t little = 0;
  size_t big = 0;
  for (size_t i = 0; i + 1 < head.size(); i += 2) {
    little += IsTextByte(head[i]) && head[i + 1] == '\0' ? 1 : 0;
    big += head[i] == '\0' && IsTextByte(head[i + 1]) ? 1 : 0;
  }
  const size_t most = std::max(little, big);
  if (most < 2 || most < 4 * std::min(little, big)) return std::nullopt;
  // In other scripts only delimiters and digits have a zero, but then the rest makes no sense as UTF-8.
  const size_t units = head.size() / 2;
  const bool garbled = ValidUtf8Prefix(head) + 3 < head.size() ||
                       std::ranges::any_of(head, [](char c) { return c != '\0' && !IsTextByte(c); });
  if (2 * most <= units && !(garbled && 32 * most >= units)) return std::nullopt;
  return little > big ? "utf-16le" : "utf-16be";
}

Transcoder::Transcoder(const std::string& encoding)
    : iconv_(iconv_open("UTF-8", encoding.c_str())), unit_bytes_(UnitBytes(encoding)) {
  if (!IsOpen(iconv_)) throw Error(sqlstate::kIo, "could not load the C library's converter for {}", encoding);
}

Transcoder::~Transcoder() { iconv_close(iconv_); }

void Transcoder::Convert(std::string_view bytes, bool at_end, std::string& out) {
  pending_ += bytes;
  char* from = pending_.data();
  size_t left = pending_.size();
  std::array<char, 16 << 10> piece;
  // Gives the fault that stopped it, or 0. Without input, it writes what waits for a combining character.
  const auto run = [&](char** input) {
    char* to = piece.data();
    size_t room = piece.size();
    const int fault = iconv(iconv_, input, &left, &to, &room) == static_cast<size_t>(-1) ? errno : 0;
    out.append(piece.data(), to);
    return fault;
  };
  while (left > 0) {
    const int fault = run(&from);
    if (fault == EINVAL && !at_end) break;
    if (fault == 0 || fault == E2BIG) continue;
    out += '\xFF';
    const size_t step = std::min(unit_bytes_, left);
    from += step;
    left -= step;
  }
  if (at_end) run(nullptr);
  pending_.erase(0, pending_.size() - left);
}

}  // namespace tailrace
