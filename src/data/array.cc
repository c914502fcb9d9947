#include "data/array.h"

namespace tailrace {

void AppendElement(std::string& array, const Column& column, size_t row) {
  ordered::Append(array, column, row, {.nulls_first = false});
  CheckValueSize(array.size());
}

Column ArrayElements(std::string_view array, Type element) {
  Column elements(element, ArrayLength(array, element));
  const char* in = array.data();
  for (size_t row = 0; row < elements.Size(); ++row) in = ordered::Read(in, elements, row);
  return elements;
}

}  // namespace tailrace
