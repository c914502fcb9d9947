#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

class Backend;

// What Tab does.
struct Completion {
  size_t start;                      // Of the word before the cursor.
  std::string text;                  // To put in its place: as much as the choices have in common.
  std::vector<std::string> choices;  // Sorted, as they are to be listed.
};

// Offers commands after a backslash, files in single quotes, relations where one is due, and elsewhere the columns of
// the relations and files that the statement names, functions and keywords.
Completion Complete(std::string_view entry, size_t cursor, Backend& backend);

}  // namespace tailrace
