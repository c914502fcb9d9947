#pragma once

#include "base/error.h"
#include "base/file.h"

// What the names of files say of their order and their origin.
namespace tailrace {

// In natural order (2 before 10), with rotated logs before the log itself and oldest first.
void SortOldestFirst(std::vector<std::string>& paths);
// The files that a path or a glob names, in that order.
std::vector<std::string> ListFiles(FileSystem& files, const std::string& pattern);
// Those, and the files that are named like their rotations.
std::vector<std::string> ListWithRotations(FileSystem& files, const std::string& pattern);
Error NoFileMatches(const std::string& pattern);

// Whether it is `original` and then a number or a date, or a packed file's ending, or both: app.log-20240131.gz.
bool IsRotationOf(std::string_view path, std::string_view original);
// Whether it is a name with an extension, and then a number or a date.
bool HasRotationEnding(std::string_view path);

// Without such an ending, and that of a packed file.
std::string_view LogOf(std::string_view path);

}  // namespace tailrace
