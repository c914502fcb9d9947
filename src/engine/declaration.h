#pragma once

#include "engine/stream_definition.h"

// The statement that declares a stream whose columns were inferred.
namespace tailrace {

// With all that was detected of its input, an item on each line.
std::string DetectedDeclaration(const StreamDefinition& stream);

// What to tell somebody whose column would have to be of a wider type.
std::string SuggestDeclaration(const StreamDefinition& stream, size_t column, Type wider);

}  // namespace tailrace
