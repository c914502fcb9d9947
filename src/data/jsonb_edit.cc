#include "data/jsonb_edit.h"

#include "base/text.h"
#include "data/number_text.h"

namespace tailrace {
namespace {

using std::optional;
using std::string_view;

class PathEditor {
 public:
  PathEditor(std::string& out, const Column& steps, JsonbEdit edit, Jsonb item)
      : out_(out), steps_(steps), edit_(edit), item_(item) {}

  void Copy(Jsonb value, size_t level) {
    if (steps_.IsNull(level)) throw Error(sqlstate::kNullNotAllowed, "path element at position {} is null", level + 1);
    if (value.IsObject()) return CopyObject(value, level);
    if (value.IsArray()) return CopyArray(value, level);
    out_ += value.bytes;
  }

 private:
  bool IsLast(size_t level) const { return level + 1 == steps_.Size(); }
  bool Adds(size_t level) const { return IsLast(level) && edit_ >= JsonbEdit::kSet; }

  void CopyObject(Jsonb value, size_t level) {
    const auto step = steps_.Get<string_view>(level);
    JsonbObjectBuilder object(out_);
    bool found = false;
    for (JsonbCursor members(value); !members.AtEnd();) {
      const string_view key = members.Next().String();
      const Jsonb member = members.Next();
      found = found || key == step;
      if (key != step) {
        object.Next(key) += member.bytes;
      } else if (!IsLast(level)) {
        object.Next(key);
        Copy(member, level + 1);
      } else if (edit_ >= JsonbEdit::kInsertBefore) {
        throw Error(sqlstate::kBadParameter, "cannot replace existing key {}", Excerpt(key)).WithHint("jsonb_set can.");
      } else if (edit_ != JsonbEdit::kDelete) {
        object.Next(key) += item_.bytes;
      }
    }
    if (!found && Adds(level)) object.Next(step) += item_.bytes;
    object.Finish();
  }

  void CopyArray(Jsonb value, size_t level) {
    const auto step = steps_.Get<string_view>(level);
    const optional<int64_t> written = ParseInteger(step);
    if (!written) {
      throw Error(sqlstate::kBadText, "path element at position {} is not an integer: {}", level + 1, Excerpt(step));
    }
    const auto size = static_cast<int64_t>(value.Size());
    const int64_t index = *written < 0 ? *written + size : *written;
    JsonbArrayBuilder array(out_);
    if (index < 0 && Adds(level)) array.Next() += item_.bytes;
    JsonbCursor elements(value);
    for (int64_t i = 0; i < size; ++i) {
      const Jsonb element = elements.Next();
      if (i != index) {
        array.Next() += element.bytes;
      } else if (!IsLast(level)) {
        array.Next();
        Copy(element, level + 1);
      } else if (edit_ != JsonbEdit::kDelete) {
        if (edit_ == JsonbEdit::kInsertAfter) array.Next() += element.bytes;
        array.Next() += item_.bytes;
        if (edit_ == JsonbEdit::kInsertBefore) array.Next() += element.bytes;
      }
    }
    if (index >= size && Adds(level)) array.Next() += item_.bytes;
    array.Finish();
  }

  std::string& out_;
  const Column& steps_;
  JsonbEdit edit_;
  Jsonb item_;
};

}  // namespace

void AppendEditedJsonb(std::string& out, Jsonb value, const Column& steps, JsonbEdit edit, Jsonb item) {
  if (steps.Size() == 0 || (value.Size() == 0 && edit < JsonbEdit::kSet)) {
    out += value.bytes;
  } else {
    PathEditor(out, steps, edit, item).Copy(value, 0);
  }
}

}  // namespace tailrace
